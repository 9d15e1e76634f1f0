"""From a host's name to the addresses that the agent may be connected to: looked up once, then checked."""

import asyncio
import socket
from typing import NamedTuple

from medalbench.gateway.host_proxy import host_proxy
from medalbench.gateway.policy import NetworkPolicy


class RefusedError(Exception):
    """The policy does not let this connection through."""


class Destination(NamedTuple):
    authority: str
    port: int
    addresses: tuple[str, ...]
    proxy: str | None


async def find_destination(policy: NetworkPolicy, scheme: str, host: str, port: int) -> Destination:
    """Raises RefusedError, or OSError for a name that does not resolve."""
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
