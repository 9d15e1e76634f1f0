"""Takes the agent's connections, and hands each request to the part that serves it."""

import asyncio
import logging
import socket
from contextlib import suppress

from aiohttp import web

from medalbench.gateway.model_proxy import ModelProxy
from medalbench.gateway.network_proxy import NetworkProxy
from medalbench.gateway.validation import Validator

# Further connections wait, so that an agent cannot use up the host's file descriptors.
MAX_CONNECTIONS = 256
_OWN_ORIGINS = ("http://localhost:5000/", "http://127.0.0.1:5000/")
_CONNECT = b"CONNECT "

# A malformed request is the agent's business, and must not print on the user's terminal.
_SILENT = logging.Logger("medalbench.gateway", logging.CRITICAL + 1)


class App:
    def __init__(self, validator: Validator, models: ModelProxy, network: NetworkProxy) -> None:
        self._validator = validator
        self._models = models
        self._network = network
        self._connections: set[asyncio.Task[None]] = set()

    async def run(self, listener: socket.socket, stopped: socket.socket) -> None:
        """Serve until `stopped` closes, or sends a byte to say hurry. `asyncio.run` then cancels whatever is left."""
        server = web.Server(self._handle, access_log=None, logger=_SILENT, auto_decompress=False, keepalive_timeout=75)
        accepting = asyncio.create_task(self._accept(listener, server))
        stopped.setblocking(False)
        hurry = await asyncio.get_running_loop().sock_recv(stopped, 1)
        accepting.cancel()
        await self._models.close(hurry=bool(hurry))
        for connection in server.connections:
            if connection.transport:
                connection.transport.abort()

    async def _accept(self, listener: socket.socket, server: web.Server) -> None:
        while True:
            if len(self._connections) + len(server.connections) >= MAX_CONNECTIONS:
                await asyncio.sleep(0.05)
                continue
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:
                await asyncio.sleep(0.05)
                continue
            task = asyncio.create_task(self._dispatch(client, server))
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)

    async def _dispatch(self, client: socket.socket, server: web.Server) -> None:
        """A tunnel is not HTTP after its first lines, so it is told apart before aiohttp reads from it."""
        with client, suppress(OSError):
            is_tunnel = await _first_bytes(client) == _CONNECT
            handed_on = socket.socket(fileno=client.detach())
            if is_tunnel:
                await self._network.tunnel(*await asyncio.open_unix_connection(sock=handed_on))
            else:
                await asyncio.get_running_loop().connect_accepted_socket(server, handed_on)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        if not request.raw_path.startswith(("/", *_OWN_ORIGINS)):
            return await self._network.forward(request)
        path = request.path.strip("/")
        if path == "health":
            return web.json_response({"status": "running"})
        if path in ("validate", "score"):
            return await self._validator.handle(request, scored=path == "score")
        return await self._models.handle(request, path)


async def _first_bytes(client: socket.socket) -> bytes:
    """Enough of the request to tell whether it is a CONNECT, left in the socket for its next reader."""
    loop = asyncio.get_running_loop()
    start = b""
    for _ in range(100):
        readable = asyncio.Event()
        loop.add_reader(client, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(client)
        start = client.recv(len(_CONNECT), socket.MSG_PEEK)
        if not start or start == _CONNECT or not _CONNECT.startswith(start):
            break
        await asyncio.sleep(0.05)
    return start
