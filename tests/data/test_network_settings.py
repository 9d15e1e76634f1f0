"""Addresses and proxies from the environment, which may be mistyped or hold a password."""

import pytest

from tests.support.cli import call
from tests.support.downloads import SPACESHIP, write_downloads

BAD_SETTINGS = [("ALL_PROXY", "unknown://me:hunter2@127.0.0.1"), ("SSL_CERT_FILE", "absent.pem")]
BAD_ADDRESSES = ["http://me:hunter2@127.0.0.1:port", "me:hunter2@127.0.0.1", "http://"]


@pytest.fixture
def prepare(kaggle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("all_proxy", raising=False)
    write_downloads(tmp_path / "zips", SPACESHIP)
    return lambda *flags: call("prepare", "-c", SPACESHIP, "--skip-verification", "--data-dir", "data", *flags)


@pytest.mark.parametrize(("name", "value"), [*BAD_SETTINGS, *(("KAGGLE_API_URL", url) for url in BAD_ADDRESSES)])
def test_a_bad_setting_for_kaggle_is_named_without_its_password(prepare, monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    done = prepare()

    assert done.returncode == 1 and name in done.stderr and "hunter2" not in done.stderr


@pytest.mark.parametrize(("name", "value"), [*BAD_SETTINGS, ("MEDALBENCH_REFERENCE_URL", BAD_ADDRESSES[0])])
def test_a_bad_setting_for_the_texts_is_one_warning(prepare, monkeypatch, name, value):
    monkeypatch.setenv(name, value)

    done = prepare("--source", "zips")

    assert done.returncode == 0 and done.stderr.count(name) == 1 and "hunter2" not in done.stderr


def test_a_mirror_gets_its_password_and_no_message_shows_it(kaggle, prepare, monkeypatch):
    monkeypatch.setenv("MEDALBENCH_REFERENCE_URL", kaggle.url.replace("//", "//me:hunter2@"))

    done = prepare("--source", "zips")

    assert "HTTP 404" in done.stderr and "hunter2" not in done.stderr
    assert kaggle.requests[0][1]["Authorization"].startswith("Basic ")


def test_a_long_pause_is_announced_and_an_endless_one_ignored(kaggle, prepare, pauses):
    kaggle.storage_faults = [
        lambda handler, wait=wait: handler.reply(429, headers={"Retry-After": wait}) for wait in ("inf", "300")
    ]

    assert "HTTP 429; the server asks to wait 5m" in prepare().stderr
    assert pauses == [0.5, 300]
