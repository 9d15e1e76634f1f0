"""The HTTP proxy: plain requests are forwarded and CONNECT opens a tunnel, if the policy allows the host."""

import asyncio
import base64
import socket
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import NamedTuple

import aiohttp
from aiohttp import web
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from medalbench.gateway.events import Connection, EventLog
from medalbench.gateway.host_proxy import host_proxy
from medalbench.gateway.policy import NetworkPolicy, split_host

_CHUNK = 2**18
_CONNECT_SECONDS = 30
_HOP_HEADERS = {"connection", "expect", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"}

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class RefusedError(Exception):
    """The policy does not let this connection through."""


class Destination(NamedTuple):
    authority: str
    port: int
    addresses: tuple[str, ...]
    proxy: str | None


async def find_destination(policy: NetworkPolicy, scheme: str, host: str, port: int) -> Destination:
    """The addresses that the agent may be connected to: looked up once, then checked.

    Raises RefusedError, or OSError for a name that does not resolve.
    """
    # Even a look-up carries data out, so a refused name gets none.
    if not policy.allows_host(host, port):
        raise RefusedError("this run's network policy does not allow that host")
    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    proxy = host_proxy(f"{scheme}://{authority}")
    try:
        found = await resolve(host, port)
    except socket.gaierror:
        # Behind a proxy, outside names often resolve nowhere else. A name without a dot is never an outside one.
        if proxy and ("." in host or policy.names(host, port)):
            return Destination(authority, port, (), proxy)
        raise
    own = _own_addresses()
    allowed = tuple(address for address in found if policy.allows_address(host, port, address, own))
    # The host's proxy picks among the addresses by itself, so all must pass.
    if not allowed or (proxy and len(allowed) < len(found)):
        raise RefusedError("its address is private or the host's own, which only naming it in --network allows")
    return Destination(authority, port, allowed, proxy)


async def resolve(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def _own_addresses() -> set[str]:
    import psutil

    return {address.address for interface in psutil.net_if_addrs().values() for address in interface}


class NetworkProxy:
    def __init__(self, policy: NetworkPolicy, log: EventLog) -> None:
        self._policy = policy
        self._log = log

    async def tunnel(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            try:
                head = await reader.readuntil(b"\r\n\r\n")
                host, port = _host_and_port(head.split()[1].decode(), 443)
            except (ValueError, IndexError, EOFError, asyncio.LimitOverrunError):
                writer.write(_answer("400 Bad Request", "CONNECT takes HOST:PORT."))
                return
            try:
                far_reader, far_writer = await _connect(await find_destination(self._policy, "https", host, port))
            except (RefusedError, OSError) as error:
                status, message = self._failed(host, port, error)
                writer.write(_answer("403 Forbidden" if status == 403 else "502 Bad Gateway", message))
                return
            self._log.add(Connection(host=host, port=port, allowed=True))
            with closing(far_writer):
                writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                await asyncio.gather(_pump(reader, far_writer), _pump(far_reader, writer))

    async def forward(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            url = URL(request.raw_path, encoded=True).with_user(None)
            host, port = _host_and_port(url.raw_authority, 443 if url.scheme == "https" else 80)
            if url.scheme not in ("http", "https"):
                raise ValueError(url.scheme)
        except ValueError:
            return web.Response(status=400, text="The proxy takes http URLs, and CONNECT on a new connection.\n")
        response = web.StreamResponse()
        try:
            destination = await find_destination(self._policy, url.scheme, host, port)
            async with _session(destination) as session, await _send(session, request, url, destination) as reply:
                self._log.add(Connection(host=host, port=port, allowed=True))
                response = web.StreamResponse(status=reply.status, headers=_end_to_end(reply.headers))
                await response.prepare(request)
                async for chunk in reply.content.iter_any():
                    await response.write(chunk)
        except (RefusedError, OSError, aiohttp.ClientError) as error:
            if not response.prepared:
                status, message = self._failed(host, port, error)
                return web.Response(status=status, text=f"{message}\n")
            # A download that was cut must not look whole.
            if request.transport:
                request.transport.abort()
        return response

    def _failed(self, host: str, port: int, error: Exception) -> tuple[int, str]:
        refused = isinstance(error, RefusedError)
        # Other errors may quote the login of the host's proxy.
        reason = str(error) if refused else f"it could not be reached ({type(error).__name__})"
        self._log.add(Connection(host=host, port=port, allowed=not refused, reason=reason))
        return 403 if refused else 502, f"No connection to {host}:{port}: {reason}."


def _host_and_port(authority: str, default_port: int) -> tuple[str, int]:
    host, port = split_host(authority)
    if "*" in host:
        raise ValueError(host)
    return host, port or default_port


async def _connect(destination: Destination) -> Streams:
    if destination.proxy:
        return await asyncio.wait_for(_through_proxy(destination, URL(destination.proxy)), _CONNECT_SECONDS)
    for address in destination.addresses[:-1]:
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, destination.port), _CONNECT_SECONDS / 6)
    last = destination.addresses[-1]
    return await asyncio.wait_for(asyncio.open_connection(last, destination.port), _CONNECT_SECONDS)


async def _through_proxy(destination: Destination, proxy: URL) -> Streams:
    lines = [f"CONNECT {destination.authority} HTTP/1.1", f"Host: {destination.authority}"]
    if proxy.user:
        login = base64.b64encode(f"{proxy.user}:{proxy.password or ''}".encode()).decode()
        lines.append(f"Proxy-Authorization: Basic {login}")
    reader, writer = await asyncio.open_connection(proxy.host, proxy.port, ssl=proxy.scheme == "https" or None)
    writer.write("\r\n".join([*lines, "", ""]).encode())
    with suppress(EOFError, asyncio.LimitOverrunError):
        if (await reader.readuntil(b"\r\n\r\n")).split()[1:2] == [b"200"]:
            return reader, writer
    writer.close()
    raise ConnectionRefusedError


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while chunk := await reader.read(_CHUNK):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()
    except (OSError, NotImplementedError):
        writer.close()


class _Checked(AbstractResolver):
    """Gives the addresses that were checked, where a second look-up might give others."""

    def __init__(self, addresses: tuple[str, ...]) -> None:
        self._addresses = addresses

    async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        pass


def _session(destination: Destination) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(resolver=None if destination.proxy else _Checked(destination.addresses)),
        timeout=aiohttp.ClientTimeout(connect=_CONNECT_SECONDS),
        auto_decompress=False,
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
    )


async def _send(
    session: aiohttp.ClientSession, request: web.BaseRequest, url: URL, destination: Destination
) -> aiohttp.ClientResponse:
    return await session.request(
        request.method,
        url,
        headers=_end_to_end(request.headers),
        data=request.content if request.body_exists else None,
        proxy=destination.proxy,
        allow_redirects=False,
    )


def _end_to_end(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [
        (name, value)
        for name, value in headers.items()
        if name.lower() not in _HOP_HEADERS and not name.lower().startswith("proxy-")
    ]


def _answer(status: str, message: str) -> bytes:
    body = f"{message}\n"
    return f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n{body}".encode()
