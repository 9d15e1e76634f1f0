"""Requests to an OpenAI-compatible server, for the judge and for familiarity."""

import re
from typing import Any

from medalbench.core.errors import MedalbenchError
from medalbench.core.extras import import_extra
from medalbench.core.text import excerpt
from medalbench.gateway.routes import PLACEHOLDER_KEY, parse_models

_LATER = "Check the model's name and --model-url, or try later."
_TOO_LONG = re.compile(r"context.(length|size|window)|too (long|large|many tokens)|maximum.{0,40}(length|tokens)", re.I)


class RequestRefusedError(MedalbenchError):
    """The server works, and will not take this one request."""


class TooLongError(RequestRefusedError):
    """The text does not fit the model's window."""


class ModelClient:
    def __init__(self, model: str, url: str | None, key_variable: str | None) -> None:
        """From the flags, with the providers and keys that `run` knows."""
        self.route = parse_models([model], [url] if url else [], [key_variable] if key_variable else [])[0]
        self._openai, self._key = import_extra("openai", "audit"), self.route.key()
        # Without a key of ours, the library would send OPENAI_API_KEY to any server.
        self._client = self._openai.OpenAI(base_url=self.route.url, api_key=self._key or PLACEHOLDER_KEY, max_retries=4)

    def post(self, api: str, body: dict[str, Any]) -> bytes:
        """The reply's body. Outages and rate limits are retried a few times."""
        server = f"{self.route.name} at {self.route.url}"
        try:
            return bytes(self._client.post(api, cast_to=bytes, body={"model": self.route.name, **body}))
        except self._openai.APIConnectionError as error:
            raise MedalbenchError(f"{server} could not be reached ({error.__cause__}).", _LATER) from error
        except self._openai.APIStatusError as error:
            status, text = error.status_code, error.response.text
        cause = f"{server} answered {status}: {excerpt(text.replace(self._key, '[key]') if self._key else text, 200)}."
        if status in (400, 413, 422):
            too_long = status == 413 or _TOO_LONG.search(text)
            raise (TooLongError if too_long else RequestRefusedError)(cause, "Check the model's name and its server.")
        raise MedalbenchError(cause, self.route.key_advice if status in (401, 403) else _LATER)
