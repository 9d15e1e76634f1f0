import pytest


@pytest.fixture(autouse=True)
def apart_from_the_users_agents(tmp_path, monkeypatch):
    monkeypatch.setenv("MEDALBENCH_AGENTS_DIR", str(tmp_path / "installed"))
