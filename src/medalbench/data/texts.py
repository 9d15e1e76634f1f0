"""The official texts: descriptions and notebook lists. They are not ours, so they are fetched."""

import hashlib
import os
from pathlib import Path

from medalbench.competitions.facts import REFERENCE_COMMIT
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import write_atomically
from medalbench.data.layout import Prepared

_FOLDER = "mlebench/competitions"
_CONSEQUENCES = {
    "description.md": "Agents get a brief in its place.",
    "description_obfuscated.md": "--description obfuscated needs it.",
}


class Texts:
    """Takes each text from a checkout of the reference if there is one, and else from its repository."""

    def __init__(self, reference_dir: Path | None, *, offline: bool) -> None:
        if reference_dir and not (reference_dir / _FOLDER).is_dir():
            raise UsageError(f"{reference_dir} has no folder {_FOLDER}.", "Give a checkout of openai/mle-bench.")
        self._reference_dir = reference_dir
        self._online = not offline

    def fetch(self, prepared: Prepared) -> list[str]:
        """Store the texts that are not there yet, and return warnings. No text is worth failing for."""
        warnings = []
        for name, sha256 in prepared.competition.facts.texts.items():
            target = prepared.texts / name
            try:
                if not target.is_file() or _sha256(target.read_bytes()) != sha256:
                    content = self._find(f"{_FOLDER}/{prepared.competition.id}/{name}", sha256)
                    if content is not None:
                        write_atomically(target, content)
            except (MedalbenchError, OSError) as error:
                warnings.append(f"{error} {_CONSEQUENCES.get(name, '')}".strip())
        return warnings

    def _find(self, path: str, sha256: str) -> bytes | None:
        problems = []
        sources = [self._copy] if self._reference_dir else []
        for source in [*sources, self._download] if self._online else sources:
            try:
                return source(path, sha256)
            except MedalbenchError as error:
                problems.append(error)
        if problems:
            raise problems[0]
        return None

    def _copy(self, path: str, sha256: str) -> bytes:
        file = Path(self._reference_dir or "", path)
        if not file.is_file():
            raise MedalbenchError(f"There is no {file}.", f"The checkout must be of commit {REFERENCE_COMMIT}.")
        return _checked(file.read_bytes(), sha256, str(file))

    def _download(self, path: str, sha256: str) -> bytes:
        import httpx

        from medalbench.data.http import new_client, require_url, without_login

        address = _url_of(path)
        url = without_login(address)
        try:
            require_url(address, "MEDALBENCH_REFERENCE_URL")
            with new_client(httpx.Timeout(60, connect=10)) as http:
                response = http.get(address, follow_redirects=True)
        except UsageError:
            self._online = False
            raise
        except httpx.RequestError as error:
            # One time-out is enough: there are three texts for each competition.
            self._online = False
            raise MedalbenchError(
                f"The official texts cannot be fetched from {url} ({type(error).__name__}).",
                "Repeat the command online, or with --reference-dir.",
            ) from error
        if response.is_error:
            raise MedalbenchError(f"{url} gave HTTP {response.status_code}.", "Repeat the command to try again.")
        return _checked(response.content, sha256, url)


def _url_of(path: str) -> str:
    if mirror := os.environ.get("MEDALBENCH_REFERENCE_URL"):
        return f"{mirror.rstrip('/')}/{path}"
    return f"https://raw.githubusercontent.com/openai/mle-bench/{REFERENCE_COMMIT}/{path}"


def _checked(content: bytes, sha256: str, place: str) -> bytes:
    # Git on Windows checks text out with CRLF.
    for form in (content, content.replace(b"\r\n", b"\n")):
        if _sha256(form) == sha256:
            return form
    raise MedalbenchError(
        f"{place} does not have the recorded SHA-256, so it is not used.", f"It must be of commit {REFERENCE_COMMIT}."
    )


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
