"""Downloading a zip file so that an interruption loses nothing, within one command or between two."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import httpx
import msgspec

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import write_record
from medalbench.data.retries import TemporaryError, raise_if_temporary, with_retries
from medalbench.data.space import require_space

# Sends the request for the file with these further headers. It is called anew for each try, since signed URLs expire.
Request = Callable[[dict[str, str]], AbstractContextManager[httpx.Response]]
OnProgress = Callable[[int, int | None], None]


class _Origin(msgspec.Struct):
    """Which version of the file the partial download is a part of."""

    validator: str | None
    size: int | None


def download_zip(request: Request, target: Path, on_progress: OnProgress = lambda done, total: None) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    transfer = _Transfer(request, target, on_progress)
    with_retries(transfer.go_on, f"Downloading {target.name}")
    transfer.partial.replace(target)
    transfer.marker.unlink(missing_ok=True)


class _Transfer:
    def __init__(self, request: Request, target: Path, on_progress: OnProgress) -> None:
        self.partial = target.with_name(f"{target.name}.partial")
        self.marker = target.with_name(f"{target.name}.partial.json")
        self._request = request
        self._on_progress = on_progress
        self._furthest = self._size()

    def go_on(self) -> None:
        origin = self._stored_origin()
        have = self._size() if origin.validator else 0
        headers = {"Range": f"bytes={have}-", "If-Range": origin.validator} if have and origin.validator else {}
        if have and have == origin.size:
            return
        try:
            with self._request({"Accept-Encoding": "identity", **headers}) as response:
                _check_status(response, self._discard)
                if response.status_code == httpx.codes.PARTIAL_CONTENT:
                    self._check_continues(response, origin, have)
                else:
                    have, origin = 0, _origin_of(response)
                self._receive(response, origin, have)
        except httpx.RequestError as error:
            raise self._cut_off(type(error).__name__) from error
        if origin.size is not None and self._size() != origin.size:
            raise self._cut_off("a reply of the wrong length")

    def _receive(self, response: httpx.Response, origin: _Origin, have: int) -> None:
        chunks = response.iter_bytes()
        start = b""
        while not have and len(start) < 2 and (chunk := next(chunks, None)) is not None:
            start += chunk
        # An error page must not replace the good bytes that are there.
        if not have and not start.startswith(b"PK"):
            raise TemporaryError("a reply that is not a zip file")
        require_space(self.partial.parent, (origin.size or 0) - self._size(), f"Downloading {self.partial.stem}")
        with self.partial.open("ab" if have else "wb") as file:
            write_record(self.marker, origin)
            file.write(start)
            for chunk in chunks:
                file.write(chunk)
                self._on_progress(file.tell(), origin.size)

    def _check_continues(self, response: httpx.Response, origin: _Origin, have: int) -> None:
        """Not every server honours If-Range."""
        span = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
        same_file = _origin_of(response).validator in (None, origin.validator)
        if not (span and int(span[1]) == have and origin.size in (None, int(span[2])) and same_file):
            self._discard()
            raise TemporaryError("a part of another file")
        origin.size = int(span[2])

    def _cut_off(self, reason: str) -> TemporaryError:
        # Only bytes that were never had count, so that a server which always starts anew is given up on.
        made_progress = self._size() > self._furthest
        self._furthest = max(self._furthest, self._size())
        return TemporaryError(reason, made_progress=made_progress)

    def _stored_origin(self) -> _Origin:
        try:
            return msgspec.json.decode(self.marker.read_bytes(), type=_Origin)
        except (OSError, msgspec.DecodeError):
            return _Origin(None, None)

    def _size(self) -> int:
        return self.partial.stat().st_size if self.partial.exists() else 0

    def _discard(self) -> None:
        self.marker.unlink(missing_ok=True)
        self.partial.unlink(missing_ok=True)


def _check_status(response: httpx.Response, discard: Callable[[], None]) -> None:
    status = response.status_code
    raise_if_temporary(status, response.headers)
    if status == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
        discard()
        raise TemporaryError("HTTP 416")
    if status == httpx.codes.FORBIDDEN:
        raise TemporaryError("HTTP 403, an expired link")
    if status not in (httpx.codes.OK, httpx.codes.PARTIAL_CONTENT):
        raise MedalbenchError(f"{response.url.host} answered the download with HTTP {status}.", "Use --source instead.")


def _origin_of(response: httpx.Response) -> _Origin:
    length = response.headers.get("Content-Length", "")
    exact = length.isdigit() and response.headers.get("Content-Encoding", "identity") == "identity"
    return _Origin(
        response.headers.get("ETag") or response.headers.get("Last-Modified"), int(length) if exact else None
    )
