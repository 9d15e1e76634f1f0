"""Where a job's function is called: in a local worker process, a Ray actor or a Slurm job."""

import os
import pkgutil
import queue
import signal
import sys
import threading
from contextlib import nullcontext
from pathlib import Path

import msgspec

from medalbench.core.errors import MedalbenchError
from medalbench.core.logs import logs_shown
from medalbench.episode.spec import Limits, Share
from medalbench.runner.executors.protocol import Job, JobEnd
from medalbench.runner.machine import claimed_on_node


def job_command(job: Job, limits: Limits) -> list[str]:
    """A command that runs the job on a node with this Python and the shared disk. SIGTERM stops it cleanly."""
    words = [msgspec.json.encode(job).decode(), str(limits.cores or 1), str(limits.gpus)]
    return [sys.executable, "-P", "-m", __name__, *words]


def run_on_node(encoded: bytes, cpus: int, gpus: int, stop: threading.Event) -> None:
    """Run a job on a cluster's node."""
    job = msgspec.json.decode(encoded, type=Job)
    if not Path(job.folder).is_dir():
        raise MedalbenchError(f"The node does not see {job.folder}.", "Put it on a shared file system.")
    with claimed_on_node(cpus, gpus, job.label, stop) as share:
        _call(job, share, stop)


def run_until_signalled(encoded: bytes, cpus: int, gpus: int) -> None:
    with logs_shown():  # A cluster keeps each job's output in a file of its own.
        run_on_node(encoded, cpus, gpus, _stopped_by_signals())


def _call(job: Job, share: Share, stop: threading.Event) -> None:
    pkgutil.resolve_name(job.function)(job.argument, share, stop)


def _stopped_by_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        # The handler interrupts the main thread, which may hold the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def serve() -> None:
    """Run the jobs that arrive on standard input, and answer each with a line. Its end abandons the one under way."""
    replies = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A user's metric may print.
    stop = _stopped_by_signals()
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(jobs, stop), daemon=True).start()
    while line := jobs.get():
        if stop.is_set():
            return
        try:
            _call(*msgspec.json.decode(line, type=tuple[Job, Share]), stop)
            reply = JobEnd()
        except (MedalbenchError, OSError) as error:
            reply = JobEnd("raised", str(error))
        if stop.is_set():
            return
        try:
            os.write(replies, msgspec.json.encode(reply) + b"\n")
        except BrokenPipeError:
            return


def _listen(jobs: "queue.SimpleQueue[bytes]", stop: threading.Event) -> None:
    with os.fdopen(os.dup(0), "rb", buffering=0) as pipe:
        for line in pipe:
            jobs.put(line)
    stop.set()
    jobs.put(b"")


if __name__ == "__main__":
    if sys.argv[2:]:
        run_until_signalled(sys.argv[1].encode(), int(sys.argv[2]), int(sys.argv[3]))
    else:
        with logs_shown() if "--verbose" in sys.argv else nullcontext():
            serve()
