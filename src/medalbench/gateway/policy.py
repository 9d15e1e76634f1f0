"""Which hosts and addresses an agent may reach. Pure rules: nothing here opens a socket."""

import ipaddress
import re
from collections.abc import Container, Iterable

import msgspec

from medalbench.core.errors import UsageError, unknown_name

_NAME = r"[a-z0-9_](?:[a-z0-9_-]{0,62})(?:\.[a-z0-9_-]{1,63}){0,20}"
_ENTRY = re.compile(rf"(?P<host>(?:\*\.)?{_NAME}|\[[0-9a-f:.]+\])\.?(?::(?P<port>\d{{1,5}}))?", re.ASCII)
# IPv6 ranges that carry an IPv4 address, which a router may then deliver to.
_IPV4_IN_IPV6 = tuple(map(ipaddress.ip_network, ("::/96", "::ffff:0:0/96", "64:ff9b::/96")))


class NetworkPolicy(msgspec.Struct, frozen=True):
    """`open` lets public addresses through. Each of `hosts` is NAME or *.NAME, with an optional :PORT."""

    open: bool = False
    hosts: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ",".join(("open", *self.hosts) if self.open else self.hosts) or "none"

    def names(self, host: str, port: int) -> bool:
        """Whether the user wrote this very host, and so means it wherever it lies."""
        return any(split_host(entry) in ((host, None), (host, port)) for entry in self.hosts)

    def allows_host(self, host: str, port: int) -> bool:
        domains = [name[1:] for name, only in map(split_host, self.hosts) if name[0] == "*" and only in (None, port)]
        return self.open or self.names(host, port) or host.endswith(tuple(domains))

    def allows_address(self, host: str, port: int, address: str, own_addresses: Container[str] = ()) -> bool:
        """The machine's own public address leads to its services from behind its firewall, as loopback does."""
        elsewhere = is_public(address) and address.removeprefix("::ffff:") not in own_addresses
        return self.names(host, port) or (self.allows_host(host, port) and elsewhere)

    def allowing(self, hosts: Iterable[str]) -> str:
        """The value of --network that would also let these hosts through."""
        entries = (f"[{host}]" if ":" in host else host for host in hosts)
        return str(NetworkPolicy(self.open, tuple(dict.fromkeys([*self.hosts, *filter(_ENTRY.fullmatch, entries)]))))


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in carrier for carrier in _IPV4_IN_IPV6):
            ip = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)
        elif ip.is_site_local or ip.sixtofour or ip.teredo:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def split_host(text: str) -> tuple[str, int | None]:
    """The host, in lower case and without brackets or a closing dot, and the port. Raises ValueError."""
    match = _ENTRY.fullmatch(text.lower())
    if not match or (match["port"] and not 0 < int(match["port"]) < 65536):
        raise ValueError(text)
    host = match["host"]
    if host.startswith("["):
        host = str(ipaddress.IPv6Address(host[1:-1]))
    return host, int(match["port"]) if match["port"] else None


def parse_network(text: str) -> NetworkPolicy:
    """`none`, `open`, or hosts between commas. A URL stands for its host."""
    entries = [re.sub(r"^https?://([^/]*).*", r"\1", entry) for entry in re.split(r"[,\s]+", text.lower()) if entry]
    if entries == ["none"]:
        return NetworkPolicy()
    if not entries or "none" in entries:
        raise UsageError(f"--network {text!r} is not a policy.", "Write none, open, or hosts such as a.org,*.b.org.")
    hosts = tuple(dict.fromkeys(entry for entry in entries if entry != "open"))
    for entry in hosts:
        try:
            host, port = split_host(entry)
        except ValueError:
            raise UsageError(
                f"{entry!r} in --network is not a host.", "Write hosts like a.org, *.b.org or mirror:8080."
            ) from None
        if port is None and host != "localhost" and not re.search("[.:]", host):
            raise unknown_name(
                "network policy", entry, ["none", "open"], f"Write none or open; or, for a host, {entry}:PORT."
            )
    return NetworkPolicy("open" in entries, hosts)
