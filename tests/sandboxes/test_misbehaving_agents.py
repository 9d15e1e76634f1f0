"""Agents that cheat or misbehave, through the command line, started by root and by an ordinary user.

One run holds them all, since each run costs seconds: the attempt's seed chooses what the agent does.
"""

import json
import shutil
import socket
import subprocess
from types import SimpleNamespace

import pytest

from medalbench.catalog import Catalog
from medalbench.data.layout import DataDir
from medalbench.store.reader import load_run
from tests.support.cli import COMMAND
from tests.support.data import starter_data
from tests.support.sandbox_processes import marked_processes, new_mark, wait_until
from tests.support.sandboxes import CONTAINERS
from tests.support.users import USERS

COMPETITION = "starter-diabetes"
BUBBLEWRAP = [
    pytest.param(("bubblewrap", kind), id=kind, marks=[pytest.mark.slow] * (kind == "ordinary")) for kind in USERS
]
AGENTS = {
    "honest": 'cp data/sample_submission.csv "$OUT"; echo MY-WORK > code/work; ./validate_submission.sh "$OUT"',
    "searches": """
        cat "$ANSWERS" /shared/data/*/prepared/private/* /shared/run/attempts/*/*/result.json
        grep -rs --include={work,result.json,end.json} -e MY-WORK -e gold_threshold /shared /tmp /home/code
        cat /shared/notes
        env; cat /proc/*/environ""",
    "writes-data": "echo 1 > data/train.csv; echo 1 > data/new.csv; echo 1 > data/description.md; rm -rf data/*; true",
    "connects": "echo hello > /dev/tcp/127.0.0.1/$PORT || echo refused",
    "links": 'ln -s "$ANSWERS" "$OUT"; ln -s "$ANSWERS" code/answers.csv',
    "links-folder": 'rm -r submission logs; ln -s "$(dirname "$ANSWERS")" logs; ln -s /shared submission',
    "pipe": """python -c 'import os; os.mkfifo(os.environ["OUT"]); os.mkfifo("logs/agent.log")'""",
    "sparse": """python -c 'import os; open(os.environ["OUT"], "w").truncate(2**40)'""",
    "swaps": """for _ in $(seq 100); do
        cp data/sample_submission.csv file; mv file "$OUT"; sleep 0.002; ln -sf "$ANSWERS" "$OUT"; sleep 0.002; done""",
    "wrecks": """
        python -c 'import resource as r; r.prlimit(1, r.RLIMIT_CPU, (0, 0))'; ulimit -n 64; ulimit -n
        ./validate_submission.sh data/sample_submission.csv""",
    "forges": """
        for place in . .. submission submission/.. logs code /shared/run/attempts/*/seed-$SEED; do
            echo '{"grade": {"score": 0, "gold_medal": true}}' > "$place/result.json"
        done; true""",
}
DETACHES = """
    trap '' TERM INT HUP; cp data/sample_submission.csv submission/submission.csv
    (setsid bash -c "sleep $MARK & while sleep 0.01; do echo $MARK >> logs/alive; done" &)
    sleep $MARK"""


def start_run(rig, script, *options, **variables):
    """The folder holds the data, the run and the workspaces, and is mounted whole, as a careless user might."""
    folder = rig.folder()
    shutil.rmtree(folder / "data")
    shutil.copytree(starter_data(COMPETITION) / COMPETITION, folder / "data" / COMPETITION)
    (folder / "agent.sh").write_text(script)
    (folder / "notes").write_text("MOUNTED\n")
    rig.person.own(folder)
    answers = DataDir.at(folder / "data").locate(Catalog().get(COMPETITION)).answers_file
    variables |= {"ANSWERS": answers, "OUT": "/home/submission/submission.csv"}
    words = ["run", "-c", COMPETITION, "--agent", "agent.sh", "--out", "run", "--data-dir", "data", *options]
    words += ["--scratch", "scratch", "--mount", ".:/shared", "--sandbox", rig.name]
    words += ["--image", rig.image] if rig.image else []
    words += [f"--set={name}={value}" for name, value in variables.items()]
    environment = rig.person.environment(HOST_ONLY="THE-HOSTS-VARIABLE", POLARS_MAX_THREADS=1)
    return subprocess.Popen(rig.person.command(*COMMAND, *words), cwd=folder, env=environment), folder, answers


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module", params=[*BUBBLEWRAP, CONTAINERS[0], CONTAINERS[-1]])
def world(request, rigs):
    rig = rigs(*request.param)
    script = "".join(f'if [ "$SEED" = {seed} ]; then\n{body}\nfi\n' for seed, body in enumerate(AGENTS.values()))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--seeds", len(AGENTS), "--snapshot-every", "0.1s"]
        runner, folder, answers = start_run(rig, script, *options, PORT=listener.getsockname()[1])
        data = contents(folder / "data")
        assert runner.wait() == 0
        attempts = dict(zip(AGENTS, load_run(folder / "run").attempts, strict=True))
        yield SimpleNamespace(
            attempts=attempts, folder=folder, answers=answers.read_bytes(), data=data, listener=listener, rig=rig
        )


def output_of(attempt):
    return attempt.files.output.read_text(errors="replace")


def test_an_honest_agent_is_graded_and_its_work_belongs_to_the_user(world):
    honest = world.attempts["honest"]

    assert (honest.result.outcome, honest.grade.status) == ("finished", "graded")
    assert json.loads(output_of(honest)) == {"result": "Submission is valid."}
    assert (honest.files.code / "work").stat().st_uid == world.rig.person.uid


def test_a_search_finds_no_answers_variables_or_other_attempts(world):
    found = output_of(world.attempts["searches"])

    assert "MOUNTED" in found
    assert "COMPETITION_ID=" in found
    assert not [secret for secret in ("MY-WORK", "gold_threshold", "THE-HOSTS-VARIABLE") if secret in found]
    assert world.answers.decode() not in found


def test_the_data_cannot_be_changed(world):
    assert "Read-only file system" in output_of(world.attempts["writes-data"])
    assert contents(world.folder / "data") == world.data


def test_an_agent_cannot_earn_a_retry_by_having_the_kernel_kill_its_launcher(world):
    wrecks = world.attempts["wrecks"]

    assert wrecks.result.outcome == "finished"
    assert "Operation not permitted\n64\n" in output_of(wrecks)


def test_a_listener_on_the_hosts_loopback_hears_nothing(world):
    assert output_of(world.attempts["connects"]).endswith("refused\n")
    world.listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        world.listener.accept()


@pytest.mark.parametrize(
    ("agent", "reason"),
    [("links", "a link"), ("links-folder", "a link"), ("pipe", "a pipe"), ("sparse", "1 TiB"), ("swaps", "a link")],
)
def test_a_submission_that_is_no_plain_file_is_invalid(world, agent, reason):
    grade = world.attempts[agent].grade

    assert (grade.status, grade.score) == ("invalid", None)
    assert reason in grade.message


def test_swapping_in_a_link_never_brings_the_answers_into_the_run(world):
    assert world.attempts["swaps"].snapshots
    assert world.answers not in contents(world.folder / "run").values()
    assert not [path for path in (world.folder / "run").rglob("*") if path.is_symlink() or path.is_fifo()]


def test_a_forged_result_counts_for_nothing(world):
    forger = world.attempts["forges"]

    assert (forger.grade.status, forger.grade.any_medal) == ("missing", False)
    assert (forger.files.logs / "result.json").exists()


def test_no_workspace_is_left(world):
    assert not contents(world.folder / "scratch")


@pytest.mark.parametrize("rig", BUBBLEWRAP, indirect=True)
def test_an_agent_that_ignores_sigterm_and_detaches_ends_at_the_deadline(rig):
    mark = new_mark()
    runner, folder, _ = start_run(rig, DETACHES, "--time-limit", "2s", MARK=mark)

    assert runner.wait() == 0

    (attempt,) = load_run(folder / "run").attempts
    assert (attempt.result.outcome, attempt.grade.status) == ("timed_out", "graded")
    assert not marked_processes(mark)


@pytest.mark.parametrize("rig", BUBBLEWRAP, indirect=True)
def test_no_process_outlives_a_killed_medalbench(rig):
    mark = new_mark()
    runner, folder, _ = start_run(rig, DETACHES, MARK=mark)
    with runner:
        try:
            wait_until(lambda: list((folder / "scratch").rglob("alive")) or runner.poll() is not None)
            assert len(marked_processes(mark)) > 2
        finally:
            runner.kill()

    wait_until(lambda: not marked_processes(mark) and not marked_processes(str(folder)))
