"""HTTP clients and addresses that come from the user's environment."""

import re
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib.metadata import version

import httpx

from medalbench.core.errors import UsageError
from medalbench.core.text import excerpt

_TIMEOUT = httpx.Timeout(120, connect=15)


def new_client(timeout: httpx.Timeout = _TIMEOUT) -> httpx.Client:
    """A client that names itself, as some servers refuse a library's default name, and sends no cookies back."""
    headers = {"User-Agent": f"medalbench/{version('medalbench')}"}
    try:
        return httpx.Client(
            timeout=timeout, headers=headers, cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        )
    except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
        # The error's own text may quote a proxy's password.
        raise UsageError(
            f"The proxy or certificate settings cannot be used ({type(error).__name__}).",
            "Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and SSL_CERT_FILE. A SOCKS proxy needs the package socksio.",
        ) from error


def require_url(url: str, variable: str) -> None:
    try:
        parsed = httpx.URL(url)
        usable = parsed.scheme in ("http", "https") and bool(parsed.host.encode("idna"))
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        raise UsageError(
            f"{variable} is {excerpt(without_login(url))}.",
            "It must be an address that starts with http:// or https://.",
        )


def without_login(url: str) -> str:
    """An address as a message may show it."""
    return re.sub(r"^(\w+://)?.*@", r"\1", url)
