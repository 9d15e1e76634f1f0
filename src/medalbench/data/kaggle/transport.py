"""Sends the requests of Kaggle's official SDK.

The SDK's own transport has no time-out, no retries and no other address than Kaggle's, and tries one credential only.
"""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from types import SimpleNamespace
from typing import Any

import httpx

from medalbench.core.errors import MedalbenchError
from medalbench.core.text import excerpt
from medalbench.data.http import (
    LONGEST_PAUSE,
    GaveUpError,
    TemporaryError,
    new_client,
    raise_if_temporary,
    require_url,
    retry_after,
    with_retries,
)
from medalbench.data.kaggle.credentials import Credential, RejectedCredentialsError

log = logging.getLogger(__name__)

_DOWNLOAD = "DownloadDataFiles"


class RefusedError(MedalbenchError):
    def __init__(self, method: str, status: int, message: str) -> None:
        self.status = status
        self.answer = f"HTTP {status}: {excerpt(message, 200)}" if message else f"HTTP {status}"
        super().__init__(f"Kaggle answered {method} with {self.answer}.", "Check the name on Kaggle's site.")


class QuotaError(GaveUpError):
    pass


class Transport:
    """What the SDK's service clients call. With no credentials, it is anonymous."""

    def __init__(self, credentials: list[Credential], http: httpx.Client | None = None) -> None:
        self._credentials = credentials
        self._url = _api_url()
        self.http = http or new_client()
        self._refreshing = threading.Lock()

    def call(self, service: str, method: str, request: Any, response_type: Any) -> Any:
        """The SDK's response object; for a download, the address of the file."""

        def attempt() -> Any:
            with closing(self._send(service, method, request.to_dict())) as response:
                if method == _DOWNLOAD:
                    if not response.has_redirect_location:
                        raise TemporaryError("a reply that does not lead to the file")
                    return str(response.url.join(response.headers["Location"]))
                try:
                    response.read()
                    return response_type.prepare_from(response)
                except (ValueError, TypeError, KeyError, AttributeError) as error:
                    raise TemporaryError("a reply that is not Kaggle's JSON") from error

        return with_retries(attempt, "Asking Kaggle")

    def _send(self, service: str, method: str, body: dict[str, Any]) -> httpx.Response:
        """The open reply to the first credential that is accepted."""
        credentials = self._credentials
        for authorization, untried in self._authorizations(credentials):
            headers = {"Authorization": authorization} if authorization else {}
            request = self.http.build_request("POST", f"{self._url}/{service}/{method}", json=body, headers=headers)
            response = self.http.send(request, stream=True)
            status, message = _failure_of(response)
            log.info("Kaggle answered %s with HTTP %d", method, status or response.status_code)
            if not status:
                self._credentials = untried
                return response
            response.close()
            if status == httpx.codes.TOO_MANY_REQUESTS and method == _DOWNLOAD:
                _raise_if_locked_out(retry_after(response.headers))
            raise_if_temporary(status, response.headers)
            if status != httpx.codes.UNAUTHORIZED:
                secret = authorization.partition(" ")[2] or body.get("refreshToken")
                raise RefusedError(method, status, message.replace(secret, "...") if secret else message)
        raise RejectedCredentialsError(credentials)

    def _authorizations(self, credentials: list[Credential]) -> Iterator[tuple[str, list[Credential]]]:
        """Each header to try, with the credentials from its own on. A login is tried again after a refresh."""
        if not credentials:
            yield "", []
        for place, credential in enumerate(credentials):
            if credential.authorization and not credential.has_expired():
                yield credential.authorization, credentials[place:]
            if credential.is_refreshable and self._refresh(credential):
                yield credential.authorization, credentials[place:]

    def _refresh(self, credential: Credential) -> bool:
        """Get a new access token for the login, which the SDK also stores for Kaggle's own command."""
        import kagglesdk

        services = SimpleNamespace(users=kagglesdk.KaggleClient.Users(Transport([], self.http)))
        with self._refreshing:
            try:
                login = kagglesdk.KaggleCredentials.load(services, credential.place)
                with suppress(OSError):  # A home that is read-only: the token then lasts for this command.
                    login.refresh_access_token()
                credential.authorization, credential.expires = f"Bearer {login.get_access_token()}", None
            except (RefusedError, RejectedCredentialsError, OSError, ValueError, TypeError, AttributeError):
                return False
        return True


def _raise_if_locked_out(seconds: float | None) -> None:
    """The download quota stays locked for far longer than retries last, and each retry may count against it."""
    if seconds is None or seconds > LONGEST_PAUSE:
        wait = f"Kaggle asks to wait {seconds / 60:.0f} minutes" if seconds else "It can take an hour to come back"
        raise QuotaError(
            "Your account's download quota at Kaggle is used up (HTTP 429), so no further download was asked for.",
            f"{wait}. Repeat the command then: it keeps what is done. Or save ID.zip in a browser, and use --source.",
        )


def _api_url() -> str:
    url = os.environ.get("KAGGLE_API_URL", "").strip().rstrip("/") or "https://api.kaggle.com"
    require_url(url, "KAGGLE_API_URL")
    return url if url.endswith("/v1") else f"{url}/v1"


def _failure_of(response: httpx.Response) -> tuple[int, str]:
    """The error's status and message, or 0. Kaggle nests them under `error` or not, and may send them with HTTP 200."""
    content: Any = None
    if response.is_error or "json" in response.headers.get("Content-Type", ""):
        response.read()
        with suppress(ValueError):
            content = response.json()
    if not isinstance(content, dict):
        content = {}
    if isinstance(content.get("error"), dict):
        content = content["error"]
    code = content.get("code")
    status = code if isinstance(code, int) and code >= 400 else response.status_code
    return (status, str(content.get("message") or "")) if status >= 400 else (0, "")
