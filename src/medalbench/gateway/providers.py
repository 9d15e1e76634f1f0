"""Whether a provider that failed is back."""

from medalbench.gateway.host_proxy import host_proxy
from medalbench.gateway.meter import is_providers_fault
from medalbench.gateway.routes import ModelRoute


def provider_trouble(route: ModelRoute, timeout: float = 60) -> str | None:
    """None if the provider answers, or else the reason.

    It asks for one token: a provider's list of models still loads while its quota is spent or its servers are down.
    """
    import httpx

    api = "embeddings" if "embed" in route.name else "chat/completions"
    question = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
    body = {"model": route.name, **({"input": "Hi"} if api == "embeddings" else question)}
    url = route.endpoint(api)
    try:
        with httpx.Client(proxy=host_proxy(url), timeout=timeout) as client:
            status = client.post(url, json=body, headers=route.headers(api)).status_code
    except httpx.HTTPError as error:
        return f"{route.url} does not answer ({type(error).__name__})."
    # A server with only the messages or the responses API is up when it says "not found".
    return f"{route.url} answers HTTP {status}." if is_providers_fault(status, has_answered=True) else None
