"""A gateway as an agent meets it: on a loopback port, through a relay like the sandbox's."""

import contextlib
import os
import socket
import threading
import time
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import httpx

from medalbench.core.records import Verdict
from medalbench.gateway.conversations import StepReader
from medalbench.gateway.events import Usage, read_events
from medalbench.gateway.policy import parse_network
from medalbench.gateway.routes import parse_models
from medalbench.gateway.server import Gateway
from medalbench.gateway.settings import Budget, GatewaySettings

KEY = "sk-test/5f0c1d9e77b24a63"


@dataclass
class Served:
    gateway: Gateway
    settings: GatewaySettings
    port: int
    events_path: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def events(self):
        return list(read_events(self.events_path))

    def steps(self):
        return list(StepReader(self.events_path).steps())

    def client(self, **options):
        return httpx.Client(base_url=self.url, trust_env=False, verify=False, timeout=60, **options)

    def post(self, path, **request):
        with self.client() as client:
            return client.post(path, **request)

    def chat(self, text="Hi", **body):
        messages = [{"role": "user", "content": text}]
        return self.post("/v1/chat/completions", json={"model": "tiny", "messages": messages, **body})

    def begin_chat(self):
        """A call whose answer nobody reads. Closing the socket gives it up."""
        body = b'{"model": "tiny", "messages": [{"role": "user", "content": "Hi"}]}'
        connection = socket.create_connection(("127.0.0.1", self.port))
        head = b"POST /v1/chat/completions HTTP/1.1\r\nHost: gateway\r\nContent-Length: %d\r\n\r\n" % len(body)
        connection.sendall(head + body)
        return connection


def settings_for(server=None, models=("tiny",), prices=(), network="none", **budget):
    keys = ["OPENAI_API_KEY"] if os.environ.get("OPENAI_API_KEY") == KEY else []
    routes = parse_models(models, [server.url], keys, prices) if server else ()
    return GatewaySettings(routes, parse_network(network), Budget(**budget))


@contextlib.contextmanager
def serve(folder, settings=None, validate=lambda path: Verdict(True, "fine"), **options):
    settings = settings or GatewaySettings()
    socket_path, events_path = folder / "g.sock", folder / "events.jsonl"
    gateway = Gateway(settings, socket_path, events_path, validate, **options)
    with gateway, socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        threading.Thread(target=_relay, args=(listener, socket_path), daemon=True).start()
        try:
            yield Served(gateway, settings, listener.getsockname()[1], events_path)
        finally:
            listener.shutdown(socket.SHUT_RDWR)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def connect(socket_path):
    connection = socket.socket(socket.AF_UNIX)
    folder = os.open(socket_path.parent, os.O_RDONLY)
    try:
        connection.connect(f"/proc/self/fd/{folder}/{socket_path.name}")
    finally:
        os.close(folder)
    return connection


def join(near, far):
    """Copy both ways until both ends have finished."""
    with near, far:
        back = threading.Thread(target=_copy, args=(far, near), daemon=True)
        back.start()
        _copy(near, far)
        back.join()


def _relay(listener, socket_path):
    with contextlib.suppress(OSError):
        while True:
            threading.Thread(target=join, args=(listener.accept()[0], connect(socket_path)), daemon=True).start()


def _copy(source, target):
    with contextlib.suppress(OSError):
        while chunk := source.recv(2**16):
            target.sendall(chunk)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def usage_of(events):
    return reduce(Usage.plus, events, Usage())
