"""The host's own calls to a model: the judge's, familiarity's and the probe's."""

import re

import httpx
import tenacity

from medalbench.core.errors import MedalbenchError
from medalbench.core.text import excerpt
from medalbench.gateway.apis import Json
from medalbench.gateway.faults import fault_kind
from medalbench.gateway.host_proxy import host_proxy
from medalbench.gateway.routes import ModelRoute, parse_models

_TRIES = 4
_LONGEST_PAUSE = 60.0
_TOO_LONG = re.compile(r"context.(length|size|window)|too (long|large|many tokens)|maximum.{0,40}(length|tokens)", re.I)


class RequestRefusedError(MedalbenchError):
    """The server works, and will not take this one request."""


class TooLongError(RequestRefusedError):
    """The text does not fit the model's window."""


class ModelClient:
    def __init__(self, route: ModelRoute) -> None:
        self.route = route
        self._key = route.key()
        self._certificates = httpx.create_ssl_context()

    @classmethod
    def named(cls, model: str, url: str | None, key_variable: str | None) -> "ModelClient":
        """From the flags, with the providers and keys that `run` knows."""
        return cls(parse_models([model], [url] if url else [], [key_variable] if key_variable else [])[0])

    def send(self, api: str, body: Json, timeout: float = 600) -> httpx.Response:
        """Make one request, and return whatever is answered."""
        url = self.route.endpoint(api)
        headers = self.route.headers(api) | ({"anthropic-version": "2023-06-01"} if api == "messages" else {})
        # With a transport of its own, the client takes no proxy from the variables, as it would for loopback too.
        transport = httpx.HTTPTransport(proxy=host_proxy(url), verify=self._certificates)
        with httpx.Client(transport=transport, timeout=httpx.Timeout(timeout, connect=20)) as client:
            return client.post(url, json=body, headers=headers)

    def post(self, api: str, body: Json) -> bytes:
        """The body of a successful reply. Outages and rate limits are tried again a few times."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(httpx.HTTPError) | tenacity.retry_if_result(_is_passing),
            wait=_pause,
            stop=tenacity.stop_after_attempt(_TRIES),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        server = f"{self.route.name} at {self.route.url}"
        try:
            response = retrying(self.send, api, {"model": self.route.name, **body})
        except httpx.HTTPError as error:
            raise MedalbenchError(
                f"{server} could not be reached ({error}).", "Check --model-url, or try later."
            ) from None
        if response.is_success:
            return response.content
        cause, status = f"{server} {self.describe(response)}", response.status_code
        if _is_passing(response):
            raise MedalbenchError(cause, "Check --model-url, or try later.")
        if status in (400, 413, 422, 429, 500) and fault_kind(status, response.text) is None:
            too_long = status == 413 or _TOO_LONG.search(response.text)
            raise (TooLongError if too_long else RequestRefusedError)(cause, "Check the model's name and its server.")
        raise MedalbenchError(cause, f"Check the model's name, --model-url and your account. {self.route.key_advice}")

    def describe(self, response: httpx.Response) -> str:
        """The end of a sentence that says what the server answered, without the key."""
        text = response.text.replace(self._key, "[key]") if self._key else response.text
        return f"answered {response.status_code}: {excerpt(text, 200)}."


def _is_passing(response: httpx.Response) -> bool:
    return fault_kind(response.status_code, response.text) in ("outage", "rate_limit")


def _pause(state: tenacity.RetryCallState) -> float:
    outcome = state.outcome
    asked = outcome.result().headers.get("Retry-After", "") if outcome and not outcome.failed else ""
    return min(float(asked), _LONGEST_PAUSE) if asked.isdecimal() else 0.5 * 4.0 ** (state.attempt_number - 1)
