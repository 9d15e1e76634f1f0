"""The few calls of Kaggle's API that the benchmark needs."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from medalbench.core.errors import MedalbenchError
from medalbench.core.text import excerpt
from medalbench.data.http import new_client, require_url
from medalbench.data.kaggle.credentials import NoCredentialsError, RejectedCredentialsError, find_credentials
from medalbench.data.retries import TemporaryError, raise_if_temporary, with_retries
from medalbench.data.transfer import OnProgress, download_zip

_DOWNLOAD = "competitions.CompetitionApiService/DownloadDataFiles"
_LIST_NOTEBOOKS = "kernels.KernelsApiService/ListKernels"
_GET_NOTEBOOK = "kernels.KernelsApiService/GetKernel"


class RulesNotAcceptedError(MedalbenchError):
    def __init__(self, competition_id: str) -> None:
        self.rules_page = f"https://www.kaggle.com/competitions/{competition_id}/rules"
        super().__init__(f"You have not accepted the rules of {competition_id}.", f"Accept them at {self.rules_page}")


@dataclass(frozen=True)
class Notebook:
    ref: str
    # A script's text, or a notebook's JSON.
    source: str
    language: str
    is_script: bool


class KaggleClient:
    """Raises NoCredentialsError at once, before any request."""

    def __init__(self) -> None:
        self._credentials = find_credentials()
        if not self._credentials:
            raise NoCredentialsError
        self._url = _api_url()
        self._http = new_client()

    def check_access(self, competition_id: str) -> None:
        """Raise what a download would raise for want of credentials or accepted rules, without starting it."""

        def ask() -> None:
            self._send(_DOWNLOAD, {"competitionName": competition_id}).close()

        with_retries(ask, "Asking Kaggle")

    def download(self, competition_id: str, target: Path, on_progress: OnProgress) -> None:
        @contextmanager
        def request(headers: dict[str, str]) -> Iterator[httpx.Response]:
            with closing(self._send(_DOWNLOAD, {"competitionName": competition_id}, headers)) as reply:
                if not reply.has_redirect_location:
                    yield reply
                    return
            # The storage's URL is signed, and must not get our credentials.
            url = reply.url.join(reply.headers["Location"])
            with self._http.stream("GET", url, headers=headers, follow_redirects=True) as response:
                yield response

        download_zip(request, target, on_progress)

    def top_notebooks(self, competition_id: str, count: int) -> list[str]:
        """The most voted notebooks, as `owner/slug`."""
        query = {
            "competition": competition_id,
            "sortBy": "VOTE_COUNT",
            "group": "EVERYONE",
            "pageSize": min(count, 100),
        }
        query |= {"language": "all", "kernelType": "all", "outputType": "all"}
        refs: list[str] = []
        while len(refs) < count:
            page = self._call(_LIST_NOTEBOOKS, query)
            new = [entry["ref"] for entry in page.get("kernels", []) if entry.get("ref") not in (None, *refs)]
            refs += new
            if not new or not page.get("nextPageToken"):
                break
            query["pageToken"] = page["nextPageToken"]
        return refs[:count]

    def notebook_source(self, ref: str) -> Notebook:
        owner, _, slug = ref.partition("/")
        blob = self._call(_GET_NOTEBOOK, {"userName": owner, "kernelSlug": slug}).get("blob") or {}
        is_script = blob.get("kernelType", "").lower() == "script"
        return Notebook(ref, blob.get("source", ""), blob.get("language", "").lower(), is_script)

    def _call(self, method: str, body: dict[str, Any]) -> dict[str, Any]:
        def ask() -> dict[str, Any]:
            with closing(self._send(method, body)) as response:
                if (content := _json_of(response)) is None:
                    raise TemporaryError("a reply that is not JSON")
                return content

        return with_retries(ask, "Asking Kaggle")

    def _send(self, method: str, body: dict[str, Any], headers: dict[str, str] | None = None) -> httpx.Response:
        """The open reply to the first credential that is accepted."""
        credentials = self._credentials
        for place, credential in enumerate(credentials):
            all_headers = {**(headers or {}), "Authorization": credential.authorization}
            request = self._http.build_request("POST", f"{self._url}/{method}", json=body, headers=all_headers)
            response = self._http.send(request, stream=True)
            status, message = _failure_of(response)
            if not status:
                self._credentials = credentials[place:]
                return response
            response.close()
            if status != httpx.codes.UNAUTHORIZED:
                raise_if_temporary(status, response.headers)
                raise _refusal(status, message.replace(credential.authorization.split()[-1], "..."), method, body)
        raise RejectedCredentialsError(credentials)


def _api_url() -> str:
    url = os.environ.get("KAGGLE_API_URL", "").strip().rstrip("/") or "https://api.kaggle.com"
    require_url(url, "KAGGLE_API_URL")
    return url if url.endswith("/v1") else f"{url}/v1"


def _json_of(response: httpx.Response) -> dict[str, Any] | None:
    response.read()
    try:
        content = response.json()
    except ValueError:
        return None
    return content if isinstance(content, dict) else None


def _failure_of(response: httpx.Response) -> tuple[int, str]:
    """The error's status and message, or 0. Kaggle may report an error in the body of an HTTP 200."""
    is_json = "json" in response.headers.get("Content-Type", "")
    content = (_json_of(response) if is_json or response.is_error else None) or {}
    code = content.get("code")
    status = code if isinstance(code, int) and code >= 400 else response.status_code
    return (status, str(content.get("message", ""))) if status >= 400 else (0, "")


def _refusal(status: int, message: str, method: str, body: dict[str, Any]) -> MedalbenchError:
    # The ids are ours and cannot be mistyped, which leaves the rules as the reason for a 403.
    if status == httpx.codes.FORBIDDEN and method == _DOWNLOAD:
        return RulesNotAcceptedError(body["competitionName"])
    return MedalbenchError(
        f"Kaggle answered {method.partition('/')[2]} with HTTP {status}: {excerpt(message, 200)}.",
        "Download the files in a browser instead.",
    )
