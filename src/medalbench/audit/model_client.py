"""Requests to an OpenAI-compatible server, for the judge and for familiarity."""

import re
import time
from typing import Any

import httpx

from medalbench.core.errors import MedalbenchError
from medalbench.core.text import excerpt
from medalbench.gateway.routes import ModelRoute, parse_models

_PAUSES = (0.5, 2.0, 8.0)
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

    def post(self, api: str, body: dict[str, Any]) -> bytes:
        """The reply's body. Outages and rate limits are tried again a few times."""
        for pause in (*_PAUSES, None):
            try:
                response = httpx.post(
                    self.route.endpoint(api),
                    json={"model": self.route.name, **body},
                    headers=self.route.headers(api),
                    timeout=httpx.Timeout(600, connect=20),
                    verify=self._certificates,
                )
            except httpx.HTTPError as error:
                trouble, asked = f"could not be reached ({error})", ""
            else:
                if response.status_code != 429 and response.status_code < 500:
                    return self._accept(response)
                trouble, asked = self._describe(response), response.headers.get("Retry-After", "")
            if pause is not None:
                time.sleep(min(float(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause)
        raise MedalbenchError(f"{self.route.name} at {self.route.url} {trouble}.", "Check --model-url, or try later.")

    def _accept(self, response: httpx.Response) -> bytes:
        if response.is_success:
            return response.content
        cause = f"{self.route.name} at {self.route.url} {self._describe(response)}."
        if response.status_code in (400, 413, 422):
            too_long = response.status_code == 413 or _TOO_LONG.search(response.text)
            raise (TooLongError if too_long else RequestRefusedError)(cause, "Check the model's name and its server.")
        raise MedalbenchError(cause, f"Check the model's name and --model-url. {self.route.key_advice}")

    def _describe(self, response: httpx.Response) -> str:
        text = response.text.replace(self._key, "[key]") if self._key else response.text
        return f"answered {response.status_code}: {excerpt(text, 200)}"
