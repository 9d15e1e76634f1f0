"""What the loop asks of an executor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from medalbench.episode.spec import GIB
from medalbench.runner.job import Job

# What a cluster job gets beyond the agent's memory, for the gateway and the grader.
HARNESS_MEMORY_BYTES = 2 * GIB


@dataclass(frozen=True)
class Gone:
    """Why an executor no longer has a job. Whether the try has a result is for the run directory to say."""

    kind: Literal["returned", "raised", "lost", "out_of_memory"] = "returned"
    reason: str = ""


class Executor(Protocol):
    @property
    def capacity(self) -> int:
        """How many jobs it takes at once."""

    def check(self) -> None:
        """Raise UsageError if an attempt with the run's limits could never start."""

    def submit(self, job: Job) -> None: ...

    def poll(self, jobs: Sequence[Job], timeout: float) -> dict[str, Gone]:
        """The jobs that are neither queued nor running, by name, after waiting at most about `timeout` seconds.

        It finds jobs by name alone, so it also knows those of an earlier runner.
        """

    def cancel(self, jobs: Sequence[Job]) -> None: ...

    def close(self) -> None:
        """Let go. A cluster's jobs carry on, and local ones end."""
