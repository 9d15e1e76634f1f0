"""Trying a request again, a bounded number of times."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from time import sleep
from typing import TypeVar

import httpx

from medalbench.core.errors import MedalbenchError
from medalbench.core.progress import tell
from medalbench.core.quantities import format_duration

Result = TypeVar("Result")

MAX_TRIES = 6
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 600
_LONGEST_SILENT_PAUSE = 10


class PassingError(Exception):
    """A failure that may be gone at the next try. One that `made_progress` does not use a try up."""

    def __init__(self, reason: str, retry_after: float | None = None, *, made_progress: bool = False) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.made_progress = made_progress


class GaveUpError(MedalbenchError):
    pass


def with_retries(attempt: Callable[[], Result], what: str) -> Result:
    failures = 0
    while True:
        try:
            return attempt()
        except httpx.RequestError as error:
            failure = PassingError(type(error).__name__)
        except PassingError as error:
            failure = error
        failures = 1 if failure.made_progress else failures + 1
        pause = FIRST_PAUSE * 2 ** (failures - 1) if failure.retry_after is None else failure.retry_after
        if pause > LONGEST_PAUSE:
            raise GaveUpError(
                f"{what} failed: {failure}.",
                f"The server asks to wait {format_duration(pause)}; repeat the command then.",
            )
        if failures >= MAX_TRIES:
            raise GaveUpError(
                f"{what} failed {MAX_TRIES} times, last with {failure}.",
                "Check the network and repeat the command, which goes on where it stopped.",
            )
        if pause > _LONGEST_SILENT_PAUSE:
            tell(f"{what}: {failure}; the server asks to wait {format_duration(pause)}")
        sleep(pause)


def raise_if_passing(status: int, headers: httpx.Headers) -> None:
    if status in (408, 429) or status >= 500:
        raise PassingError(f"HTTP {status}", _seconds(headers.get("Retry-After")))


def _seconds(retry_after: str | None) -> float | None:
    """Retry-After is a number of seconds or a date."""
    if retry_after is None:
        return None
    try:
        return max(0.0, seconds) if math.isfinite(seconds := float(retry_after)) else None
    except ValueError:
        pass
    try:
        moment = parsedate_to_datetime(retry_after)
    except ValueError:
        return None
    return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
