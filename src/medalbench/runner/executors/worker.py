"""Where a job meets `run_job`: in a local worker process, a Ray actor or a Slurm job."""

import errno
import os
import queue
import signal
import sys
import threading
from pathlib import Path

import msgspec

from medalbench.core.errors import MedalbenchError
from medalbench.runner.attempt import run_job
from medalbench.runner.executors.protocol import Gone
from medalbench.runner.job import Job
from medalbench.runner.machine import claimed_cores

_FULL_DISK_PAUSE_SECONDS = 30.0


def work_on_node(encoded: bytes, cpus: int, gpus: int, stop: threading.Event) -> None:
    """Run a job on a cluster's node, which names the job's GPUs in a variable."""
    devices = tuple(filter(None, os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")))[:gpus]
    if len(devices) < gpus:
        raise MedalbenchError(f"The job asked for {gpus} GPUs, and the cluster gave it {len(devices)}.")
    job = msgspec.json.decode(encoded, type=Job)
    if not Path(job.run).is_dir():
        raise MedalbenchError(f"The node does not see {job.run}.", "Put --out on a shared file system.")
    with claimed_cores(cpus) as cores:
        job = msgspec.structs.replace(job, cores=cores, gpus=devices)
        while True:
            try:
                return run_job(job, stop)
            except OSError as error:
                # The agent's work lies on this node alone, so it waits here until the shared disk has room.
                full = error.errno in (errno.ENOSPC, errno.EDQUOT)
                if not (full and job.files.pending.exists()) or stop.wait(_FULL_DISK_PAUSE_SECONDS):
                    raise


def work_in_slurm(encoded: bytes, cpus: int, gpus: int) -> None:
    work_on_node(encoded, cpus, gpus, _stopped_by_signals())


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
            run_job(msgspec.json.decode(line, type=Job), stop)
            reply = Gone()
        except (MedalbenchError, OSError) as error:
            reply = Gone("raised", str(error))
        if stop.is_set():
            return
        try:
            os.write(replies, msgspec.json.encode(reply) + b"\n")
        except BrokenPipeError:
            return


def _listen(jobs: "queue.SimpleQueue[bytes]", stop: threading.Event) -> None:
    with os.fdopen(os.dup(0), "rb", buffering=0) as orders:
        for line in orders:
            jobs.put(line)
    stop.set()
    jobs.put(b"")


if __name__ == "__main__":
    serve()
