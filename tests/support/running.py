"""Real runs on the starter suite, with agents that are a line of shell."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

from medalbench.store.reader import load_run
from medalbench.store.status import status_of
from tests.support.cli import COMMAND, call
from tests.support.data import starter_data
from tests.support.needs import need_program
from tests.support.sandbox_processes import wait_until

ID = "starter-diabetes"
HAND_IN = 'cp "$DATA_DIR/sample_submission.csv" "$SUBMISSION_DIR/submission.csv"'
ASK_MODEL = (
    'curl -sf "$OPENAI_BASE_URL/chat/completions" -H "Content-Type: application/json" '
    """-d '{"model": "'$MODEL'", "messages": [{"role": "user", "content": "hi"}]}'"""
)


def predict(value):
    """A command that hands in one value for every row."""
    sample = '"$DATA_DIR/sample_submission.csv"'
    draft = f'awk -F, -v v="{value}" \'NR == 1 {{print; next}} {{print $1 "," v}}\' {sample} > draft.csv'
    return f'{draft} && mv draft.csv "$SUBMISSION_DIR/submission.csv"'


def arguments(out, command, *flags):
    need_program("bwrap")
    agent = ["--command", command] if command else []
    return ["run", "-c", ID, "--data-dir", starter_data(ID), "--out", out, *agent, *flags]


def run(out, command, *flags):
    """The attempts of a run that must succeed."""
    done = call(*arguments(out, command, *flags))
    assert done.returncode == 0, done.stderr
    return load_run(out).attempts


@contextmanager
def in_background(*words, prefix=(), env=None):
    """The command in a process of its own, whose `said()` is its output so far."""
    with tempfile.TemporaryFile("a+") as output:
        # Under nohup the tests would hand on an ignored SIGHUP.
        command = [*prefix, "env", "--default-signal", *COMMAND, *map(str, words)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env)
        process.said = lambda: os.pread(output.fileno(), 2**20, 0).decode()
        try:
            yield process
        finally:
            process.kill()
            process.wait()
            print(process.said())


def states(out):
    return [row.state for row in status_of(load_run(out)).attempts] if (out / "run.json").exists() else []


def output_of(out, seed=0):
    files = load_run(out).attempts[seed].files if (out / "run.json").exists() else None
    return files.output.read_text() if files and files.output.exists() else ""


class Gate:
    """Holds agents back until the test lets them go. They say `waiting` when they reach it."""

    wait = "echo waiting; until [ -e /gate/all ] || [ -e /gate/$SEED ]; do sleep 0.1; done"

    def __init__(self, tmp_path):
        self.folder = tmp_path / "gate"
        self.folder.mkdir()
        self.flags = ("--mount", f"{self.folder}:/gate")

    def open(self, seed="all"):
        (self.folder / str(seed)).touch()

    def await_agents(self, out, *seeds):
        wait_until(lambda: all("waiting" in output_of(out, seed) for seed in seeds))


def marked_environment():
    """Variables for a runner, and a function that lists the live processes which inherited them."""
    mark = os.urandom(8).hex()

    def alive():
        return [p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get("TEST_MARK") == mark]

    return {**os.environ, "TEST_MARK": mark}, alive


@contextmanager
def small_disk(tmp_path):
    """A 32 MiB disk in a mount namespace: its path there, the words that enter it, and its path from here."""
    (disk := tmp_path / "disk").mkdir()
    user = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
    script = f"mount -t tmpfs -o size=32m tmpfs {disk} && echo up && cat"
    command = [need_program("unshare"), *user, "--mount", "bash", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "up\n"
        enter = ["nsenter", f"--target={holder.pid}", "--mount", *(user and ["--user", "--preserve-credentials"])]
        yield disk, enter, Path(f"/proc/{holder.pid}/root{disk}")
