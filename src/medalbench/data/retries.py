"""Retrying a request a bounded number of times."""

import logging
from collections.abc import Callable
from time import sleep
from typing import TypeVar, cast

import httpx
import tenacity
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from medalbench.core.errors import MedalbenchError
from medalbench.core.progress import tell
from medalbench.core.quantities import format_duration

Result = TypeVar("Result")

log = logging.getLogger(__name__)

MAX_TRIES = 6
LONGEST_PAUSE = 600
_LONGEST_SILENT_PAUSE = 10
_BACKOFF = tenacity.wait_exponential(multiplier=0.5)


class TemporaryError(Exception):
    """A failure that may be gone at the next try. One that `made_progress` does not use a try up."""

    def __init__(self, reason: str, retry_after: float | None = None, *, made_progress: bool = False) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.made_progress = made_progress


class GaveUpError(MedalbenchError):
    pass


def with_retries(attempt: Callable[[], Result], what: str) -> Result:
    def pause(state: tenacity.RetryCallState) -> float:
        error = cast(tenacity.Future, state.outcome).exception()
        failure = error if isinstance(error, TemporaryError) else TemporaryError(type(error).__name__)
        if failure.made_progress:
            state.attempt_number = 1
        seconds = _BACKOFF(state) if failure.retry_after is None else failure.retry_after
        wait = f"server asks to wait {format_duration(seconds)}"
        if seconds > LONGEST_PAUSE:
            raise GaveUpError(f"{what} failed: {failure}.", f"The {wait}; repeat the command then.") from error
        if state.attempt_number >= MAX_TRIES:
            next_step = "Check the network and repeat the command, which goes on where it stopped."
            raise GaveUpError(f"{what} failed {MAX_TRIES} times, last with {failure}.", next_step) from error
        if seconds > _LONGEST_SILENT_PAUSE:
            tell(f"{what}: {failure}; the {wait}")
        log.info("%s: %s; retrying in %.1f s", what, failure, seconds)
        return seconds

    temporary = tenacity.retry_if_exception_type((TemporaryError, httpx.RequestError))
    return tenacity.Retrying(retry=temporary, wait=pause, sleep=sleep)(attempt)


def raise_if_temporary(status: int, headers: httpx.Headers) -> None:
    if status in (408, 429) or status >= 500:
        raise TemporaryError(f"HTTP {status}", retry_after(headers))


def retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that the server asks to wait, if it says."""
    try:
        return Retry().parse_retry_after(headers.get("Retry-After", ""))
    except (InvalidHeader, ValueError, OverflowError):
        return None
