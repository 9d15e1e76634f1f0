"""The proxy through which the host itself reaches the network."""

import ipaddress
import urllib.request
from urllib.parse import urlsplit


def host_proxy(url: str) -> str | None:
    """The proxy that the host's variables give for `url`. Loopback is never sent to one."""
    parts = urlsplit(url)
    proxies = urllib.request.getproxies_environment()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or is_loopback(parts.hostname or "") or urllib.request.proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
