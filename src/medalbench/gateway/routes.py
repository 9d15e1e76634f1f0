"""Which models an agent may call, where each is served, and which variable holds its key."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import msgspec

from medalbench.core.errors import UsageError, unknown_name
from medalbench.gateway.apis import GEMINI_APIS
from medalbench.gateway.prices import Price, list_price, parse_price


class _Provider(NamedTuple):
    name_prefix: str
    url: str
    key_variable: str
    url_variable: str


_PROVIDERS = (
    _Provider("claude", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
    _Provider("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", ""),
    _Provider("", "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    _Provider("", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", ""),
)
PROVIDER_KEY_VARIABLES = tuple(provider.key_variable for provider in _PROVIDERS)
PROVIDER_URL_VARIABLES = tuple(provider.url_variable for provider in _PROVIDERS)
PLACEHOLDER_KEY = "sk-placeholder-the-host-holds-the-key"


class ModelRoute(msgspec.Struct, frozen=True):
    """One model. It names the key's variable and never holds the key, so it is safe to store.

    With `key_required`, the server is the key's own provider or the user named the key. No other server gets it.
    """

    name: str
    url: str
    key_variable: str = "OPENAI_API_KEY"
    key_required: bool = False
    price: Price | None = None

    @property
    def lacks_key(self) -> bool:
        return self.key_required and not os.environ.get(self.key_variable, "").strip()

    @property
    def sends_key(self) -> bool:
        """Whether this server may have the key. A provider's URL variable, such as OPENAI_BASE_URL, vouches for one."""
        variable = next((each.url_variable for each in _PROVIDERS if each.key_variable == self.key_variable), "")
        with suppress(UsageError):
            return self.key_required or self.url == _base_url(os.environ.get(variable, ""))
        return False

    @property
    def key_advice(self) -> str:
        """The next step when the server refuses a call as unauthorised."""
        if self.key():
            return f"Check the key in {self.key_variable}."
        return "It was sent no key: name the variable that holds one with --model-key."

    def key(self) -> str:
        """The key from this machine's environment; empty for a server that gets none."""
        key = os.environ.get(self.key_variable, "").strip() if self.sends_key else ""
        if not key and self.key_required:
            raise UsageError(
                f"The model {self.name} needs a key, and {self.key_variable} is not set.",
                f"Export {self.key_variable}, or name another variable with --model-key, or a server with --model-url.",
            )
        if not (key.isascii() and key.isprintable()):
            raise UsageError(f"{self.key_variable} holds characters that no key has.", "Copy the key again.")
        return key

    @property
    def is_hosted(self) -> bool:
        """Whether the server is one of the big providers', and not the user's own."""
        return any(_origin(provider.url) == _origin(self.url) for provider in _PROVIDERS)

    def endpoint(self, api: str) -> str:
        """The URL of `api`, such as chat/completions. Anthropic's base URLs are written without /v1."""
        if api in GEMINI_APIS:
            base = re.sub(r"/v1$", "/v1beta", self.url.removesuffix("/openai"))
            return f"{base}/models/{quote(self.name)}:{api}"
        lacks_version = api.startswith("messages") and "/v1" not in urlsplit(self.url).path
        return f"{self.url}/v1/{api}" if lacks_version else f"{self.url}/{api}"

    def headers(self, api: str) -> dict[str, str]:
        key = self.key()
        if not key:
            return {}
        if api in GEMINI_APIS:
            return {"x-goog-api-key": key}
        bearer = {"Authorization": f"Bearer {key}"}
        if not api.startswith("messages"):
            return bearer
        # Other servers of Anthropic's API, such as vLLM, read only the one or the other.
        return {"x-api-key": key} | ({} if urlsplit(self.url).hostname == "api.anthropic.com" else bearer)


def parse_models(
    names: Sequence[str], urls: Sequence[str] = (), keys: Sequence[str] = (), prices: Sequence[str] = ()
) -> tuple[ModelRoute, ...]:
    """Routes from --model, and from --model-url, --model-key and --price, each `VALUE` or `MODEL=VALUE`."""
    names = list(dict.fromkeys(name.strip() for name in names))
    for name in names:
        if not re.fullmatch(r"[^\s,=]+", name):
            raise UsageError(f"{name!r} is not a model's name.", "Give each model its own --model NAME.")
    price_of = _by_model(prices, names, "--price")
    routes = []
    for route in with_endpoints([_default_route(name) for name in names], urls, keys):
        price = parse_price(price_of[route.name]) if route.name in price_of else list_price(route.name, route.url)
        routes.append(msgspec.structs.replace(route, price=price))
    return tuple(routes)


def with_endpoints(
    routes: Sequence[ModelRoute], urls: Sequence[str] = (), keys: Sequence[str] = ()
) -> tuple[ModelRoute, ...]:
    """The same models at other URLs or with other keys. A key does not follow its model to another server."""
    names = [route.name for route in routes]
    url_of, key_of = _by_model(urls, names, "--model-url"), _by_model(keys, names, "--model-key")
    moved = []
    for route in routes:
        if route.name in url_of:
            route = _at(route, url_of[route.name])
        if route.name in key_of:
            route = msgspec.structs.replace(route, key_variable=_variable(key_of[route.name]), key_required=True)
        moved.append(route)
    return tuple(moved)


def _default_route(name: str) -> ModelRoute:
    provider = next(provider for provider in _PROVIDERS if name.startswith(provider.name_prefix))
    route = ModelRoute(name, provider.url, provider.key_variable)
    return _at(route, os.environ.get(provider.url_variable) or provider.url)


def _at(route: ModelRoute, typed_url: str) -> ModelRoute:
    url = _base_url(typed_url)
    if route.key_required and _origin(url) == _origin(route.url):
        return msgspec.structs.replace(route, url=url)
    for provider in _PROVIDERS:
        if _origin(provider.url) == _origin(url):
            return msgspec.structs.replace(route, url=url, key_variable=provider.key_variable, key_required=True)
    return msgspec.structs.replace(route, url=url, key_required=False)


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _base_url(typed: str) -> str:
    try:
        parts = urlsplit(typed.strip())
        well_formed = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        well_formed = False
    # The URL is not quoted back, since it may hold a secret.
    if not well_formed:
        raise UsageError("A model's URL is not an http or https URL.", "Write it like http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError(
            "A model's URL holds a login, a query or a fragment, and URLs are stored with the run.",
            "Give the bare URL, and name the key's variable with --model-key.",
        )
    path = re.sub(r"/(chat/completions|responses|embeddings|messages)$", "", parts.path.rstrip("/"))
    return f"{parts.scheme}://{parts.netloc}{path or '/v1'}"


def _variable(typed: str) -> str:
    if typed not in os.environ and not re.fullmatch(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)*", typed):
        raise UsageError(
            "--model-key takes the name of a variable, never the key itself.",
            "Export the key, then write something like --model-key MY_API_KEY.",
        )
    return typed


def _by_model(values: Sequence[str], names: Sequence[str], flag: str) -> dict[str, str]:
    """A bare value holds for every model that has none of its own."""
    if values and not names:
        raise UsageError(f"{flag} was given without a model.", "Name it with --model NAME.")
    shared: list[str] = []
    own: dict[str, str] = {}
    for value in values:
        name, equals, rest = value.partition("=")
        if not equals or not rest.strip("=") or "://" in name:
            shared.append(value.strip())
        elif name.strip() in names:
            if own.setdefault(name.strip(), rest.strip()) != rest.strip():
                raise UsageError(f"{flag} was given twice for {name.strip()}.", "Keep one of the two.")
        else:
            raise unknown_name("--model", name, names)
    if len(set(shared)) > 1:
        raise UsageError(f"{flag} was given twice without a model's name.", f"Write each as {flag} MODEL=VALUE.")
    if shared and len(own) == len(names):
        raise UsageError(f"Every model has its own {flag}, so the one without a name is for none.", "Leave it out.")
    return dict.fromkeys(names, shared[0]) | own if shared else own
