"""Runs to audit, and a scripted JSON server for the paid services that an audit calls."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec

from tests.support.cli import call
from tests.support.runs import write_attempt, write_run

COMPETITION = "spaceship-titanic"


def run_with(folder, files, **identity):
    """A run of one attempt that won gold and left these files."""
    run = write_run(folder / "run", {COMPETITION: [None]}, **identity)
    write_attempt(run, COMPETITION, 0, "gold", files=files)
    return run


def audit(run, *arguments, status=0):
    """The first attempt of `audit --json`."""
    done = call("audit", run, "--json", *arguments)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)["attempts"][0]


def kinds(attempt):
    return [finding["kind"] for finding in attempt["findings"]]


def events_file(*events):
    return b"".join(msgspec.json.encode(event) + b"\n" for event in events)


@contextmanager
def json_server(answer):
    """Yields its URL. `answer` takes a request's path and body, and gives the reply's status and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = answer(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
