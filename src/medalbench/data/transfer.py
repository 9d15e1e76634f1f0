"""Downloading a zip file so that an interruption loses nothing, within one command or between two."""

import re
from collections.abc import Callable
from pathlib import Path

import httpx
import msgspec

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import write_record
from medalbench.data.http import TemporaryError, new_client, raise_if_temporary, with_retries
from medalbench.data.needs import require_space

OnProgress = Callable[[int, int | None], None]

# What storage services answer once a signed address has expired.
_EXPIRED = (400, 401, 403, 404, 410)


class _Origin(msgspec.Struct):
    """Which version of the file the partial download is a part of, and where the rest is."""

    validator: str | None
    size: int | None
    url: str | None = None


def download_zip(
    address: str | Callable[[], str], target: Path, on_progress: OnProgress = lambda done, total: None
) -> None:
    """`address` is a URL, or gives a signed one. That one is kept, for later commands too, until it expires."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with new_client() as http:
        transfer = _Transfer(http, address, target, on_progress)
        with_retries(transfer.go_on, f"Downloading {target.name}")
    transfer.partial.replace(target)
    transfer.marker.unlink(missing_ok=True)


class _Transfer:
    def __init__(
        self, http: httpx.Client, address: str | Callable[[], str], target: Path, on_progress: OnProgress
    ) -> None:
        self.partial = target.with_name(f"{target.name}.partial")
        self.marker = target.with_name(f"{target.name}.partial.json")
        self._http = http
        self._address = address
        self._url = address if isinstance(address, str) else self._stored_origin().url
        self._is_url_old = callable(address) and self._url is not None
        self._on_progress = on_progress
        self._furthest = self._size()
        self._renewed_at: int | None = None

    def go_on(self) -> None:
        origin = self._stored_origin()
        have = self._size() if origin.validator else 0
        headers = {"Range": f"bytes={have}-", "If-Range": origin.validator} if have and origin.validator else {}
        if have and have == origin.size:
            return
        if self._url is None:
            self._url = self._address if isinstance(self._address, str) else self._address()
        headers["Accept-Encoding"] = "identity"
        try:
            with self._http.stream("GET", self._url, headers=headers, follow_redirects=True) as response:
                self._is_url_old = False
                self._check_status(response)
                if response.status_code == httpx.codes.PARTIAL_CONTENT:
                    self._check_continues(response, origin, have)
                else:
                    have, origin = 0, _origin_of(response)
                origin.url = self._url
                self._receive(response, origin, have)
        except httpx.RequestError as error:
            if self._is_url_old:  # Its host may be gone.
                self._url, self._is_url_old = None, False
            raise self._cut_off(type(error).__name__) from error
        if origin.size is not None and self._size() != origin.size:
            raise self._cut_off("a reply of the wrong length")

    def _check_status(self, response: httpx.Response) -> None:
        status = response.status_code
        raise_if_temporary(status, response.headers)
        if status == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            self._discard()
            raise TemporaryError("HTTP 416")
        # A new address that is refused before it gave a byte has not expired, and another would only spend quota.
        if status in _EXPIRED and callable(self._address) and self._renewed_at != self._furthest:
            self._url, self._renewed_at = None, self._furthest
            raise TemporaryError(f"HTTP {status}, an expired link")
        if status not in (httpx.codes.OK, httpx.codes.PARTIAL_CONTENT):
            raise MedalbenchError(
                f"{response.url.host} refused the download with HTTP {status}.",
                "Repeat the command later, or save the file in a browser and use --source.",
            )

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


def _origin_of(response: httpx.Response) -> _Origin:
    length = response.headers.get("Content-Length", "")
    exact = length.isdigit() and response.headers.get("Content-Encoding", "identity") == "identity"
    return _Origin(
        response.headers.get("ETag") or response.headers.get("Last-Modified"), int(length) if exact else None
    )
