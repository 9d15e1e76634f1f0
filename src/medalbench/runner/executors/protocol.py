"""What the scheduler asks of an executor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import msgspec

from medalbench.episode.spec import GIB, Limits, Placement

# What a cluster job gets beyond the agent's memory, for the gateway and the grader.
HARNESS_MEMORY_BYTES = 2 * GIB


class Job(msgspec.Struct, frozen=True, kw_only=True):
    """A call to make on some machine: `function(argument, share, stop)`. It leaves its result on a shared disk."""

    # Unique, and the same for any runner.
    name: str
    # For people.
    label: str
    # As `module:name`.
    function: str
    argument: str
    # A folder for the executor's own logs, and a file that appears when the work is done.
    folder: str
    done: str


@dataclass(frozen=True)
class JobEnd:
    """Why an executor no longer has a job. Whether the job has a result is for its files to say.

    `out_of_memory` is final, so it is only for a job that passed a limit of its own.
    """

    kind: Literal["returned", "raised", "lost", "out_of_memory"] = "returned"
    reason: str = ""


class Executor(Protocol):
    def __init__(self, placement: Placement, limits: Limits, secrets: Mapping[str, str]) -> None:
        """`limits` are what each job needs, and `secrets` the variables that it must find."""

    @property
    def capacity(self) -> int:
        """How many jobs it takes at once."""

    def check(self) -> None:
        """Raise UsageError if a job with these limits could never start."""

    def submit(self, job: Job) -> None: ...

    def poll(self, jobs: Sequence[Job], timeout: float) -> dict[str, JobEnd]:
        """The jobs that are neither queued nor running, by name, after waiting at most about `timeout` seconds.

        It finds jobs by name alone, so it also knows those of an earlier runner.
        """

    def cancel(self, jobs: Sequence[Job]) -> None: ...

    def close(self) -> None:
        """Disconnect. A cluster's jobs carry on, and local ones end."""
