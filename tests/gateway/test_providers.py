"""Servers plainer than the big providers', and telling an outage from an error that the agent provoked."""

import socket

import pytest

from medalbench.gateway.providers import provider_trouble
from tests.support.gateway import KEY, serve, settings_for
from tests.support.model_server import Fail, ModelServer, Say

GREETING = {"model": "tiny", "messages": [{"role": "user", "content": "Hi"}]}


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("status", [500, 429, 404])
def test_an_error_that_only_the_agents_request_gets_is_no_outage(tmp_path, status):
    with ModelServer(lambda request: Fail(status) if "poison" in request.text else "Hi") as provider:
        with serve(tmp_path, settings_for(provider)) as served:
            served.chat("poison")
        assert not served.gateway.confirms(served.gateway.outage)


def test_an_api_that_the_server_lacks_is_no_outage_once_another_has_worked(tmp_path):
    with ModelServer(lambda request: "Hi" if request.path.endswith("/messages") else Fail(501)) as provider:
        with serve(tmp_path, settings_for(provider)) as served:
            served.post("/v1/messages", json=GREETING)
            served.chat()
        assert not served.gateway.confirms(served.gateway.outage)
    assert "anthropic-version" in provider.requests[-1].headers


@pytest.mark.parametrize("script", [["Hi", Fail(503)], [Fail(404, "no such model")], [Fail(401)]])
def test_a_provider_that_fails_the_host_too_is_down(tmp_path, script):
    with ModelServer(script) as provider:
        with serve(tmp_path, settings_for(provider)) as served:
            for _ in script:
                served.chat()
        assert served.gateway.confirms(served.gateway.outage)


def test_a_refused_key_is_named_by_its_variable(monkeypatch):
    with ModelServer([Fail(401)]) as provider:
        assert "--model-key" in provider_trouble(settings_for(provider).models[0]).reason
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        assert "Check the key in OPENAI_API_KEY" in provider_trouble(settings_for(provider).models[0]).reason


def test_the_hosts_own_call_to_loopback_goes_past_its_proxy(monkeypatch):
    with socket.socket() as deaf, ModelServer() as provider:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert provider_trouble(settings_for(provider).models[0]) is None


def test_a_server_that_rejects_the_request_for_a_count_still_streams(tmp_path):
    def script(request):
        strict = Fail(422, "stream_options: extra inputs are not permitted")
        return strict if "stream_options" in request.body else Say("Hello there.", reports_usage=False)

    with ModelServer(script) as provider, serve(tmp_path, settings_for(provider)) as served:
        response = served.chat(stream=True)
    [call] = served.events()
    assert (response.status_code, call.status, call.reply, call.estimated) == (200, 200, "Hello there.", True)
