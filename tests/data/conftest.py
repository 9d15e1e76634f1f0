import pytest

from medalbench.data import http
from tests.support.downloads import PATENTS, SPACESHIP, SPOOKY, small_download
from tests.support.kaggle_server import TOKEN, KaggleServer


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between tries, recorded instead of slept."""
    recorded = []
    monkeypatch.setattr(http, "sleep", recorded.append)
    return recorded


@pytest.fixture
def kaggle(monkeypatch, tmp_path, pauses):
    with KaggleServer() as server:
        server.archives = {name: small_download(name) for name in (SPACESHIP, SPOOKY, PATENTS)}
        monkeypatch.delenv("MEDALBENCH_OFFLINE")
        monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("KAGGLE_API_URL", server.url)
        monkeypatch.setenv("KAGGLE_API_TOKEN", TOKEN)
        monkeypatch.setenv("MEDALBENCH_REFERENCE_URL", f"{server.url}/reference")
        yield server
