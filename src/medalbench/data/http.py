"""HTTP clients and addresses that come from the user's environment, and bounded retries of a request."""

import logging
import re
from collections.abc import Callable
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib.metadata import version
from time import sleep
from typing import TypeVar, cast

import httpx
import tenacity
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.progress import tell
from medalbench.core.quantities import format_duration
from medalbench.core.text import excerpt

_TIMEOUT = httpx.Timeout(120, connect=15)
Result = TypeVar("Result")

log = logging.getLogger(__name__)

MAX_TRIES = 6
LONGEST_PAUSE = 600
_LONGEST_SILENT_PAUSE = 10
_BACKOFF = tenacity.wait_exponential(multiplier=0.5)


def new_client(timeout: httpx.Timeout = _TIMEOUT) -> httpx.Client:
    """A client that names itself, as some servers refuse a library's default name, and sends no cookies back."""
    headers = {"User-Agent": f"medalbench/{version('medalbench')}"}
    try:
        return httpx.Client(
            timeout=timeout, headers=headers, cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        )
    except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
        # The error's own text may quote a proxy's password.
        raise UsageError(
            f"The proxy or certificate settings cannot be used ({type(error).__name__}).",
            "Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and SSL_CERT_FILE. A SOCKS proxy needs the package socksio.",
        ) from error


def require_url(url: str, variable: str) -> None:
    try:
        parsed = httpx.URL(url)
        usable = parsed.scheme in ("http", "https") and bool(parsed.host.encode("idna"))
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise UsageError(
            f"{variable} is {excerpt(without_login(url))}.",
            "It must be an address that starts with http:// or https://.",
        )


def without_login(url: str) -> str:
    """An address as a message may show it."""
    return re.sub(r"^(\w+://)?.*@", r"\1", url)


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
