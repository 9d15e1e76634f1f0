"""Jobs on Slurm. submitit submits them; `squeue` tells their state, as `sacct` needs a database."""

import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from medalbench.core.errors import MedalbenchError, UsageError, unknown_name
from medalbench.core.extras import import_extra
from medalbench.core.quantities import format_duration, parse_duration
from medalbench.episode.spec import Limits, Placement
from medalbench.runner.executors.protocol import HARNESS_MEMORY_BYTES, Job, JobEnd
from medalbench.runner.executors.worker import run_until_signalled

_OURS = {"job-name", "time", "cpus-per-task", "nodes", "ntasks", "array", "requeue", "output", "error", "wrap"}
_ENDED = {"BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "PREEMPTED", "REVOKED", "TIMEOUT"}
# What we set or rely on in every job, by the name of its SBATCH_ variable.
_OUR_VARIABLES = ("TIMELIMIT", "JOB_NAME", "OUTPUT", "ERROR", "ARRAY_INX", "REQUEUE", "SIGNAL", "WAIT", "EXPORT")
# Options that rule each other out.
_FAMILIES = (("MEM_PER",), ("GRES", "GPUS"))
# The controller serves a whole lab, so it is asked seldom, unless a job has just written its result.
_ASK_EVERY_SECONDS = 10.0


class SlurmExecutor:
    def __init__(self, placement: Placement, limits: Limits, secrets: Mapping[str, str]) -> None:
        self._submitit = import_extra("submitit", "slurm")
        if missing := [name for name in ("sbatch", "squeue", "scancel", "scontrol", "srun") if not shutil.which(name)]:
            raise UsageError(f"Slurm's {missing[0]} is not on PATH.", "Run this on a login node of the cluster.")
        self._limits = limits
        self._options = sbatch_options(self._limits, placement.slurm_options)
        self._asked = -math.inf
        self.capacity = placement.workers

    def check(self) -> None:
        _check_partitions(self._options)
        flags = [f"--{key}" if value is True else f"--{key}={value}" for key, value in self._options.items()]
        with _without_variables(overriding_variables(self._options)):
            _slurm("sbatch", "--test-only", *flags, "--wrap=true", advice="Lower the limits, or change --slurm.")

    def submit(self, job: Job) -> None:
        # With `exec` and no `srun`, Slurm's SIGTERM finds us, and submitit's signal to requeue is never sent.
        executor = self._submitit.SlurmExecutor(
            Path(job.folder, "slurm"), python=f"exec {shlex.quote(sys.executable)} -P"
        )
        executor.update_parameters(
            job_name=job.name,
            comment=job.label,
            stderr_to_stdout=True,
            use_srun=False,
            time=self._options["time"],
            additional_parameters=self._options,
        )
        try:
            with _without_variables(overriding_variables(self._options)):
                executor.submit(
                    run_until_signalled, msgspec.json.encode(job), self._limits.cores or 1, self._limits.gpus
                )
        except RuntimeError as error:
            raise MedalbenchError(f"Slurm refused the job of {job.label}: {str(error).strip()}") from error

    def poll(self, jobs: Sequence[Job], timeout: float) -> dict[str, JobEnd]:
        time.sleep(timeout)
        due = time.monotonic() - self._asked >= _ASK_EVERY_SECONDS
        if not jobs or not (due or any(Path(job.done).exists() for job in jobs)):
            return {}
        self._asked = time.monotonic()
        try:
            known = _queue()
        except UsageError:
            return {}  # A controller that is restarting has lost no job.
        ended = {job.name: _end_of(job, *known[job.name]) if job.name in known else JobEnd() for job in jobs}
        return {name: why for name, why in ended.items() if why}

    def cancel(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            with suppress(UsageError):
                _slurm("scancel", f"--user={os.getuid()}", f"--name={job.name}")

    def close(self) -> None:
        pass


def sbatch_options(limits: Limits, typed: dict[str, str]) -> dict[str, str | int | bool]:
    """What each job asks for. Beyond the agent's time, it needs some to set up, collect and grade."""
    given = {key.replace("_", "-"): value for key, value in typed.items()}
    for key, value in given.items():
        if key in _OURS or not re.fullmatch(r"[a-z][a-z-]+", key) or not value.isprintable():
            raise UsageError(
                f"--slurm cannot set {key!r} to {value!r}.",
                "It takes sbatch's long options, as in partition=gpu. Time and cores follow --time-limit and --cpus.",
            )
    setup = min(3600.0, max(300.0, limits.time_seconds / 24))
    options: dict[str, str | int | bool] = {
        "time": math.ceil((limits.time_seconds + limits.grace_seconds + setup) / 60),
        "cpus-per-task": limits.cores or 1,
        "no-requeue": True,
    }
    if limits.memory and not any(key.startswith("mem-per") for key in given):
        options["mem"] = f"{math.ceil((limits.memory + HARNESS_MEMORY_BYTES) / 2**20)}M"
    if limits.gpus and not any(key.startswith("gpus") for key in given):
        options["gres"] = f"gpu:{limits.gpus}"
    return options | {key: value or True for key, value in given.items()}


def overriding_variables(options: Iterable[str]) -> list[str]:
    """The SBATCH_ variables that would win over a job's own options. The others, such as an account, stay in force."""
    ours = {*_OUR_VARIABLES, *("MEM_PER_NODE" if key == "mem" else key.upper().replace("-", "_") for key in options)}
    families = tuple(start for family in _FAMILIES if any(name.startswith(family) for name in ours) for start in family)
    found = (name.removeprefix("SBATCH_") for name in os.environ if name.startswith("SBATCH_"))
    return [f"SBATCH_{name}" for name in found if name in ours or name.startswith(families)]


@contextmanager
def _without_variables(names: list[str]) -> Iterator[None]:
    """submitit gives `sbatch` this process's variables, and takes no others."""
    removed = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(removed)


def _check_partitions(options: dict[str, str | int | bool]) -> None:
    """By default Slurm accepts a job that is too long for its partition, and leaves it pending for ever."""
    listed = _slurm("scontrol", "--oneliner", "--all", "show", "partition", advice="Check the cluster with: sinfo")
    rows = [dict(re.findall(r"(\w+)=(\S+)", line)) for line in listed.splitlines()]
    partitions = {row["PartitionName"]: row for row in rows if "PartitionName" in row}
    chosen = str(options.get("partition") or os.environ.get("SBATCH_PARTITION", ""))
    names = chosen.split(",") if chosen else [name for name, row in partitions.items() if row.get("Default") == "YES"]
    needed = int(options["time"]) * 60
    for name in names:
        if name not in partitions:
            raise unknown_name("partition", name, partitions)
        longest = partitions[name].get("MaxTime", "UNLIMITED")
        if longest[0].isdigit() and parse_duration(longest) < needed:
            raise UsageError(
                f"The partition {name} ends jobs after {format_duration(parse_duration(longest))}, and an attempt "
                f"needs {format_duration(needed)}: its time limit, and time to set up and grade.",
                "Choose another with --slurm partition=NAME, or lower --time-limit.",
            )


def _queue() -> dict[str, tuple[str, str]]:
    """The id and state of each of the user's jobs, by name."""
    listed = _slurm("squeue", "--noheader", "--all", "--states=all", f"--user={os.getuid()}", "--format=%i %T %j")
    rows = (line.split(maxsplit=2) for line in listed.splitlines())
    return {row[2].strip(): (row[0], row[1]) for row in rows if len(row) == 3}


def _end_of(job: Job, job_id: str, state: str) -> JobEnd | None:
    if state == "COMPLETED":
        return JobEnd()
    reason = f"Slurm job {job_id} ended as {state}."
    if state == "OUT_OF_MEMORY":
        return JobEnd("out_of_memory", reason)
    log = f" Its log is in {Path(job.folder, 'slurm')}." if state == "FAILED" else ""
    return JobEnd("lost", reason + log) if state in _ENDED else None


def _slurm(*command: str, advice: str = "") -> str:
    # SQUEUE_PARTITION and its like would hide jobs, and a hidden job looks lost.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment, timeout=120)
    except subprocess.TimeoutExpired as error:
        raise UsageError(f"{command[0]} did not answer in two minutes.", advice) from error
    if done.returncode:
        raise UsageError(f"{command[0]} says: {' '.join(done.stderr.split())}", advice)
    return done.stdout
