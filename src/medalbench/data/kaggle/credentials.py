"""Kaggle credentials, sought where Kaggle's own client seeks them and in its order."""

import base64
import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from medalbench.core.errors import MedalbenchError
from medalbench.core.text import decode_lossy

_GET_A_TOKEN = (
    "Run `kaggle auth login`, or create a token at https://www.kaggle.com/settings and set KAGGLE_API_TOKEN. "
    "--source needs neither."
)


@dataclass
class Credential:
    # Where it was found, for messages.
    place: str
    authorization: str = field(repr=False)
    # A login's access token lasts 12 hours, and its refresh token gets another.
    is_refreshable: bool = False
    expires: datetime | None = None

    def has_expired(self) -> bool:
        return self.is_refreshable and self.expires is not None and self.expires <= datetime.now(UTC)


class NoCredentialsError(MedalbenchError):
    def __init__(self) -> None:
        files = [*_token_files(), _kaggle_json(), _login_file()]
        places = [f"{file}{' (which holds none that can be read)' if file.exists() else ''}" for file in files]
        places = ["KAGGLE_API_TOKEN", "KAGGLE_USERNAME with KAGGLE_KEY", *places]
        super().__init__(f"No Kaggle credentials were found in {', '.join(places)}.", _GET_A_TOKEN)


class RejectedCredentialsError(MedalbenchError):
    def __init__(self, tried: list[Credential]) -> None:
        places = " and in ".join(credential.place for credential in tried)
        cause = f"Kaggle rejected the credentials in {places} (HTTP 401)."
        if any(credential.place == str(_login_file()) for credential in tried):
            cause += " The login has expired, and could not be refreshed."
        super().__init__(cause, _GET_A_TOKEN)


def find_credentials() -> list[Credential]:
    variable = os.environ.get("KAGGLE_API_TOKEN", "").strip()
    tokens = {"KAGGLE_API_TOKEN": (variable and _read(Path(variable))) or variable}
    tokens |= {str(file): _read(file) for file in _token_files()}
    found = [_bearer(place, token) for place, token in tokens.items()]
    found += [_basic(), _login()]
    return [credential for credential in found if credential]


def _bearer(place: str, token: str) -> Credential | None:
    # The HTTP library would quote a header that it cannot send.
    sendable = token and token.isascii() and token.isprintable()
    return Credential(place, f"Bearer {token}") if sendable else None


def _login() -> Credential | None:
    place, stored = str(_login_file()), _read_json(_login_file())
    login = _bearer(place, stored.get("access_token", ""))
    if stored.get("refresh_token"):
        login = Credential(place, login.authorization if login else "", is_refreshable=True)
        with suppress(ValueError):
            login.expires = datetime.fromisoformat(stored.get("access_token_expiration", "")).astimezone(UTC)
    return login


def _basic() -> Credential | None:
    stored = _read_json(_kaggle_json())
    username = os.environ.get("KAGGLE_USERNAME") or stored.get("username")
    key = os.environ.get("KAGGLE_KEY") or stored.get("key")
    if not username or not key:
        return None
    place = "KAGGLE_KEY" if os.environ.get("KAGGLE_KEY") else str(_kaggle_json())
    return Credential(place, f"Basic {base64.b64encode(f'{username.strip()}:{key.strip()}'.encode()).decode()}")


def _token_files() -> list[Path]:
    return [Path.home() / ".kaggle" / name for name in ("access_token", "access_token.txt")]


def _login_file() -> Path:
    return Path.home() / ".kaggle" / "credentials.json"


def _kaggle_json() -> Path:
    if folder := os.environ.get("KAGGLE_CONFIG_DIR"):
        return Path(folder) / "kaggle.json"
    usual = Path.home() / ".kaggle" / "kaggle.json"
    xdg = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "kaggle" / "kaggle.json"
    return xdg if not usual.parent.exists() and xdg.parent.exists() else usual


def _read(path: Path) -> str:
    try:
        return decode_lossy(path.read_bytes()).strip()
    except (OSError, ValueError):
        return ""


def _read_json(path: Path) -> dict[str, str]:
    try:
        return {name: value for name, value in json.loads(_read(path)).items() if isinstance(value, str)}
    except (ValueError, AttributeError):
        return {}
