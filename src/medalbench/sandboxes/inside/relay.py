"""Joins a port on the sandbox's loopback to the gateway's Unix socket."""

from __future__ import annotations

import socket
import threading
import time
from contextlib import suppress


def relay(listener: socket.socket, gateway: str) -> None:
    while True:
        try:
            client, _ = listener.accept()
            threading.Thread(target=_serve, args=(client, gateway), daemon=True).start()
        except (OSError, RuntimeError):
            time.sleep(0.1)  # Out of descriptors or threads, until the agent closes some connections.


def _serve(client: socket.socket, gateway: str) -> None:
    with suppress(OSError, RuntimeError), client, socket.socket(socket.AF_UNIX) as server:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.connect(gateway)
        upward = threading.Thread(target=_pump, args=(client, server), daemon=True)
        upward.start()
        _pump(server, client)
        upward.join()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while block := source.recv(2**16):
            sink.sendall(block)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
