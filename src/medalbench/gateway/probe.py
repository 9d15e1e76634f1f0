"""Asks a provider whether it is back, for a run that is paused."""

import httpx

from medalbench.core.text import excerpt
from medalbench.gateway.apis import GEMINI_APIS, Json
from medalbench.gateway.faults import ProviderFault, fault_kind
from medalbench.gateway.host_proxy import host_proxy
from medalbench.gateway.replies import Reply
from medalbench.gateway.routes import ModelRoute

TIMEOUT_SECONDS = 30.0
# A limit on tokens lets a greeting through, so after one the probe is as long as the throttled prompt, up to this.
_MOST_TOKENS = 8000


def probe(route: ModelRoute, fault: ProviderFault | None = None) -> ProviderFault | None:
    """None if the model answers a real request now. `fault` is what paused the run, if it is known.

    Only an answer proves that a provider is up: it may check a request, and list its models, while it is down. So
    when a request is refused for its form, the next form is tried.
    """
    tokens = min(fault.tokens, _MOST_TOKENS) if fault and fault.kind == "rate_limit" else 0
    requests = _requests(route.name, "Say hi." + " Hi." * tokens)
    if fault:
        requests.sort(key=lambda request: request[0] != fault.api.replace("streamGenerate", "generate"))
    refusals = []
    for api, body in requests:
        try:
            response = _send(route, api, body)
        except httpx.HTTPError as error:
            message = f"{route.url} does not answer ({type(error).__name__})."
            return ProviderFault(kind="outage", model=route.name, message=message)
        reply = Reply()
        reply.read_whole(response.content)
        if response.status_code == 200 and not reply.error:
            return None
        text = response.text.replace(route.key(), "[key]") if route.key() else response.text
        message = f"{route.url} answered {response.status_code}: {excerpt(text, 200)}."
        kind = fault_kind(response.status_code, response.text)
        if kind:
            advice = f" {route.key_advice}" if response.status_code == 401 else ""
            return ProviderFault(kind=kind, model=route.name, message=message + advice)
        refusals.append((response.status_code, message))
    unknown_model = all(status in (403, 404) for status, _ in refusals)
    return ProviderFault(kind="account" if unknown_model else "outage", model=route.name, message=refusals[0][1])


def _send(route: ModelRoute, api: str, body: Json) -> httpx.Response:
    url = route.endpoint(api)
    headers = route.headers(api) | ({"anthropic-version": "2023-06-01"} if api == "messages" else {})
    # With a transport of its own, the client takes no proxy from the variables, as it would for loopback too.
    with httpx.Client(transport=httpx.HTTPTransport(proxy=host_proxy(url)), timeout=TIMEOUT_SECONDS) as client:
        return client.post(url, json=body, headers=headers)


def _requests(model: str, text: str) -> list[tuple[str, Json]]:
    """The cheapest request of each API."""
    messages = [{"role": "user", "content": text}]
    forms: list[tuple[str, Json]] = [
        ("chat/completions", {"messages": messages, "max_tokens": 1}),
        # OpenAI's reasoning models refuse `max_tokens`, and fail when they reach the limit before they answer.
        ("chat/completions", {"messages": messages, "max_completion_tokens": 1000}),
        ("responses", {"input": text, "max_output_tokens": 16}),
        ("messages", {"messages": messages, "max_tokens": 1}),
        ("generateContent", {"contents": [{"parts": [{"text": text}]}], "generationConfig": {"maxOutputTokens": 1}}),
        ("completions", {"prompt": text, "max_tokens": 1}),
    ]
    if "embed" in model:
        forms.insert(0, ("embeddings", {"input": text}))
    return [(api, body if api in GEMINI_APIS else {"model": model, **body}) for api, body in forms]
