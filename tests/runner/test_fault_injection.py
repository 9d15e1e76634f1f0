"""A run under seeded faults: a killed runner, killed workers, a full disk, and a provider that fails in every way."""

import ctypes
import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import psutil
import pytest

from medalbench.store.reader import load_run, read_if_whole
from medalbench.store.records import Result
from medalbench.store.status import status_of
from tests.support.cli import COMMAND
from tests.support.clusters import RAY_ADDRESS, island, ray_cluster
from tests.support.model_server import Fail, ModelServer, Say
from tests.support.running import ASK_MODEL, HAND_IN, arguments
from tests.support.sandbox_processes import wait_until

# Every fifth agent fails by itself. The others fail at the first error of the provider or the disk.
AGENT = f"""set -e; [ $((SEED % 5)) != 4 ]
    for call in 1 2; do {ASK_MODEL} -m 10 > /dev/null; echo step >> code/train.py; sleep 0.2; done
    {HAND_IN}; echo handed in"""
_CLONE_NEWNET = 0x40000000


class Provider:
    """Serves calls at a dollar each, unless a fault is set."""

    def __init__(self):
        self.fault, self.served, self.open = None, 0, threading.Event()
        self._lock = threading.Lock()
        self.open.set()

    def __call__(self, request):
        if not self.open.is_set():
            self.open.wait()
            return Fail(503)
        if self.fault:
            return self.fault
        with self._lock:
            self.served += request.text.endswith("\nhi")  # The runner's probes are no part of an attempt.
        return Say("ok", input_tokens=1_000_000, output_tokens=0)


class Chaos:
    def __init__(self, place, provider, disk):
        self.place, self.provider, self.disk = place, provider, disk
        self.out = Path(f"/proc/{place.holder.pid}/root{disk}/run")
        self.runner, self.disk_was_full = None, []

    def results(self):
        return len(list(self.out.glob("attempts/*/*/result.json")))

    def keep_running(self):
        """As a user would, who resumes a run that has stopped. False once it has ended well."""
        if self.runner.poll():
            assert "Traceback" not in (self.place.folder / "daemons.log").read_text()
            self.runner = self.place.start(*COMMAND, "resume", self.disk / "run")
        return self.runner.poll() != 0

    def kill_runner(self):
        self._kill(lambda line: "-m medalbench r" in line)

    def kill_workers(self):
        self._kill(lambda line: "executors.worker" in line or line.startswith("ray::JobActor"))

    def kill_both(self):
        self._kill(lambda line: "-m medalbench" in line or line.startswith("ray::JobActor"))

    def fill_disk(self):
        began, filler = time.time(), self.out.with_name("filler")
        with filler.open("wb", buffering=0) as file:
            while time.time() < began + 2:
                with suppress(OSError):
                    while file.write(bytes(2**20)):
                        pass
                time.sleep(0.01)
        filler.unlink()
        self.disk_was_full.append((began, time.time()))
        time.sleep(1.5)  # Until what waited in memory is written: a kill before that would be two faults at once.

    def fail(self):
        self._provider_gives(Fail(503))

    def throttle(self):
        self._provider_gives(Fail(429, "requests per minute", {"Retry-After": "1"}))

    def hang(self):
        self.provider.open.clear()
        wait_until(lambda: any(row.state == "harness_error" and row.outage for row in self._rows()), 300)
        self.provider.open.set()

    def _rows(self):
        self.keep_running()
        time.sleep(1)
        return status_of(load_run(self.out)).attempts

    def _provider_gives(self, fault):
        self.provider.fault = fault
        time.sleep(2)
        self.provider.fault = None

    def _kill(self, matches):
        # No harness can count an answer that is on its way to a killed process, so none is on its way.
        self.provider.open.clear()
        time.sleep(1)
        for process in self._processes():
            with suppress(psutil.Error):
                if matches(" ".join(process.cmdline())):
                    process.kill()
        self.provider.open.set()

    def _processes(self):
        started = [psutil.Process(each.pid) for each in self.place._started if each.poll() is None]
        return [child for parent in (self.place.holder, *started) for child in parent.children(recursive=True)]


def server_on(place, provider):
    """A server on the island's own loopback, bound by a thread that enters it."""

    def bind():
        with Path(f"/proc/{place.holder.pid}/ns/net").open() as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), _CLONE_NEWNET) == 0
        return ModelServer(provider)

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(bind).result()


SHORT = ["kill_runner", "kill_workers", "fill_disk", "fail", "throttle"]
LONG = [*SHORT * 4, "kill_both", "kill_both", "hang"]


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    ("executor", "attempts", "faults"),
    [
        pytest.param("local", 20, SHORT, marks=pytest.mark.slow, id="local-short"),
        pytest.param("ray", 10, SHORT, marks=pytest.mark.system, id="ray-short"),
        pytest.param("local", 200, LONG, marks=pytest.mark.extended, id="local"),
        pytest.param("ray", 200, LONG, marks=pytest.mark.extended, id="ray"),
    ],
)
def test_no_fault_loses_work_or_money_or_is_charged_to_an_agent(executor, attempts, faults):
    provider, order = Provider(), random.Random(15).sample(faults, len(faults))
    where = ["--executor", "ray", "--ray-address", RAY_ADDRESS] if executor == "ray" else []
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        (ray_cluster if executor == "ray" else island)(Path(folder)) as place,
        server_on(place, provider) as server,
    ):
        (disk := Path(folder, "disk")).mkdir()
        assert place.run("mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk).returncode == 0
        flags = ["--seeds", attempts, "--workers", 2, "--scratch", disk / "scratch", *where]
        model = ["--model", "m", "--model-url", server.url, "--price", "1/1"]
        chaos = Chaos(place, provider, disk)
        chaos.runner = place.start(*COMMAND, *arguments(disk / "run", AGENT, *flags, *model))
        try:
            for number, fault in enumerate(order):
                due = 1 + number * (attempts - 4) // len(order)
                wait_until(lambda due=due: not chaos.keep_running() or chaos.results() >= due, 600)
                getattr(chaos, fault)()
            wait_until(lambda: not chaos.keep_running(), 600)
        finally:
            provider.open.set()
            print((Path(folder) / "daemons.log").read_text()[-5000:])

        check(chaos, load_run(chaos.out))


def check(chaos, run):
    assert chaos.results() == len(run.attempts)
    assert sum(attempt.tries for attempt in run.attempts) > len(run.attempts)
    assert status_of(run).cost == chaos.provider.served
    assert list(chaos.out.with_name("scratch").glob("*/*")) == []
    for attempt in run.attempts:
        fails_by_itself = attempt.seed % 5 == 4
        expected = ("failed", "missing") if fails_by_itself else ("finished", "graded")
        assert (attempt.result.outcome, attempt.grade.status) == expected, attempt.result
        for files in map(attempt.directory.try_dir, range(1, attempt.tries)):
            if files.output.exists() and "handed in" in files.output.read_text():
                assert files.submission.is_file() and (files.code / "train.py").is_file()
            if ended := read_if_whole(files.end, Result):
                assert ended.outcome == "harness_error"
                # An agent that fails by itself is excused only if its disk really was full, or it never got to run.
                assert not fails_by_itself or ended.evidence.fault.kind == "harness" or met_a_full_disk(chaos, ended)


def met_a_full_disk(chaos, result):
    start, end = (datetime.fromisoformat(moment).timestamp() for moment in (result.started_at, result.ended_at))
    return any(start <= until and since <= end for since, until in chaos.disk_was_full)
