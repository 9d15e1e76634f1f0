"""The server of `medalbench view`. It listens on loopback, answers only GET, and only with its token."""

import errno
import gzip
import hmac
import logging
import re
import secrets
import socket
import socketserver
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import msgspec

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.text import printable
from medalbench.results.viewer.folder import Folder, NotFoundError
from medalbench.results.viewer.page import page, policy

logger = logging.getLogger(__name__)

DEFAULT_PORT = 8417
# Any port, since a tunnel may end on another. A name that merely resolves to this machine is another site's.
_OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_NUMBERS = ("try", "after", "start", "end")
_WORTH_COMPRESSING = 2**14
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Viewer(socketserver.ThreadingTCPServer):
    """The token stays in the address. A cookie would also go to every other server on this machine."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, path: Path, port: int | None = None) -> None:
        self.folder, self.token = Folder(path), secrets.token_urlsafe(24)
        try:
            super().__init__(("127.0.0.1", DEFAULT_PORT if port is None else port), _Handler)
        except OSError as error:
            if port is not None or error.errno != errno.EADDRINUSE:
                raise UsageError(
                    f"Port {port or DEFAULT_PORT} cannot be used: {error.strerror}.", "Give another --port."
                ) from error
            super().__init__(("127.0.0.1", 0), _Handler)

    @property
    def port(self) -> int:
        return int(self.server_address[1])

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.port}/?token={self.token}"


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def handle(self) -> None:
        with suppress(ConnectionError, socket.timeout):
            super().handle()

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = parse_qs(url.query)
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the viewer as localhost or 127.0.0.1.")
        elif not hmac.compare_digest(query.get("token", [""])[0].encode(), self.server.token.encode()):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the address that `medalbench view` printed, with its token.")
        elif url.path == "/":
            self._send(HTTPStatus.OK, "text/html", page(live=True))
        elif url.path == "/data":
            self._answer(query)
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def _answer(self, query: dict[str, list[str]]) -> None:
        numbers = {name: query[name][0] for name in _NUMBERS if name in query}
        if not all(re.fullmatch(r"[0-9]{1,15}", text) for text in numbers.values()):
            self._refuse(HTTPStatus.BAD_REQUEST, "This address has text where a number belongs.")
            return
        options = numbers | {name: query[name][0] for name in ("find",) if name in query}
        try:
            content = msgspec.json.encode(self.server.folder.answer(query.get("at", []), options))
        except NotFoundError as error:
            self._refuse(HTTPStatus.NOT_FOUND, error.cause)
        except (MedalbenchError, OSError) as error:
            self._refuse(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
        except Exception as error:
            logger.exception("The viewer could not answer %s", query.get("at"))
            self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, f"medalbench failed: {error!r}")
        else:
            self._send(HTTPStatus.OK, "application/json", content)

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(status, "text/plain", printable(reason).encode())

    def _send(self, status: HTTPStatus, kind: str, content: bytes) -> None:
        headers = _HEADERS | {
            "Content-Security-Policy": f"{policy(live=True)}; frame-ancestors 'none'",
            "Content-Type": f"{kind}; charset=utf-8",
        }
        # For a slow tunnel.
        if len(content) > _WORTH_COMPRESSING and "gzip" in self.headers.get("Accept-Encoding", ""):
            content, headers["Content-Encoding"] = gzip.compress(content, 1), "gzip"
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        logger.debug("%s", printable((format % args).replace(self.server.token, "TOKEN")))
