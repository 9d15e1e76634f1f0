"""Whether a provider is down, by a call of the host's own that no agent has a say in."""

from typing import Any, NamedTuple

from medalbench.gateway.host_proxy import host_proxy
from medalbench.gateway.meter import Outage, is_providers_fault
from medalbench.gateway.replies import Reply
from medalbench.gateway.routes import ModelRoute

_GREETING = [{"role": "user", "content": "Hi"}]
# The smallest request that each API takes.
_QUESTIONS: dict[str, dict[str, Any]] = {
    "chat/completions": {"messages": _GREETING, "max_tokens": 1},
    "messages": {"messages": _GREETING, "max_tokens": 1},
    "messages/count_tokens": {"messages": _GREETING},
    "responses": {"input": "Hi", "max_output_tokens": 16},
    "embeddings": {"input": "Hi"},
}
_ANTHROPIC_VERSION = {"anthropic-version": "2023-06-01"}


class Trouble(NamedTuple):
    """With `key_refused`, waiting is unlikely to help."""

    reason: str
    key_refused: bool = False

    def __str__(self) -> str:
        return self.reason


def provider_trouble(route: ModelRoute) -> Trouble | None:
    """None if the provider answers.

    It asks for one token: a provider's list of models still loads while its quota is spent or its servers are down.
    """
    # A server with only the messages or the responses API is up when it says "not found".
    return _ask(route, "embeddings" if "embed" in route.name else "chat/completions", has_answered=True)


def is_confirmed(outage: Outage, route: ModelRoute) -> bool:
    """An agent can provoke an error with its request, so an outage is believed only if a plain request fails too."""
    return _ask(route, outage.api, has_answered=outage.has_answered) is not None


def _ask(route: ModelRoute, api: str, *, has_answered: bool) -> Trouble | None:
    import httpx

    url = route.endpoint(api)
    headers = route.headers(api) | (_ANTHROPIC_VERSION if api.startswith("messages") else {})
    try:
        # With a transport of its own, the client takes no proxy from the variables, as it would for loopback too.
        with httpx.Client(transport=httpx.HTTPTransport(proxy=host_proxy(url)), timeout=60) as client:
            answer = client.post(url, json={"model": route.name, **_QUESTIONS[api]}, headers=headers)
    except httpx.HTTPError as error:
        return Trouble(f"{route.url} does not answer ({type(error).__name__}).")
    reply = Reply()
    reply.read(answer.content)
    status = reply.status if answer.status_code == 200 else answer.status_code
    if status == 401:
        return Trouble(f"{route.url} refuses the call (HTTP 401). {route.key_advice}", key_refused=True)
    down = is_providers_fault(status, has_answered=has_answered)
    return Trouble(f"{route.url} answers HTTP {status}.") if down else None
