"""Whose fault a failed call is, and whether a provider is back."""

import socket
import threading

import msgspec
import pytest

from medalbench.gateway import exchange, faults, model_proxy
from medalbench.gateway.faults import ProviderFault
from medalbench.gateway.probe import probe
from tests.support.gateway import KEY, serve, settings_for, wait_until
from tests.support.model_server import Fail, ModelServer, Say

NO_CREDIT = "Your credit balance is too low to access the Anthropic API."
SOON = {"Retry-After": "0.01"}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(exchange, "THROTTLE_SECONDS", 0)
    monkeypatch.setattr(model_proxy, "DRAIN_SECONDS", 0)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


@pytest.fixture
def hang():
    over = threading.Event()
    yield Say(pause=over.wait)
    over.set()


def fault_after(folder, script, text="Hi"):
    with ModelServer(script) as provider, serve(folder, settings_for(provider)) as served:
        for _ in script:
            served.chat(text)
    return served.gateway.provider_fault()


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        ([Fail(500)], "outage"),
        (["Hi", Fail(503)], "outage"),
        (["Hi", Fail(529), Fail(400)], "outage"),
        ([Fail(429)], "rate_limit"),
        (["Hi", Fail(400, NO_CREDIT)], "account"),
        (["Hi", Fail(429, "insufficient_quota")], "account"),
        (["Hi", Fail(402)], "account"),
        (["Hi", Fail(401)], "account"),
        (["Hi", Fail(400, "API key expired. Please renew the API key.")], "account"),
        ([Fail(404, "no such model")], "account"),
        ([Fail(503), "Back."], None),
        (["Hi", Fail(429)], None),
        ([Fail(429, "Request too large for this model on tokens per min")], None),
        ([Fail(400), Fail(413), Fail(422), Fail(501)], None),
        ([Fail(500, "the request exceeds the available context size")], None),
        (["Hi", Fail(403), Fail(404)], None),
    ],
)
def test_whose_fault_an_error_is(tmp_path, script, kind):
    fault = fault_after(tmp_path, script)
    assert (fault and fault.kind) == kind


def test_an_agent_cannot_have_its_own_words_quoted_as_the_providers(tmp_path):
    assert fault_after(tmp_path, ["Hi", Fail(400, f"Unknown role: {NO_CREDIT}")], NO_CREDIT) is None


@pytest.mark.parametrize(("limit", "kind"), [(50, None), (5000, "rate_limit")])
def test_a_prompt_over_the_whole_limit_is_the_agents_own(tmp_path, limit, kind):
    fault = fault_after(tmp_path, [Fail(429, headers={"anthropic-ratelimit-input-tokens-limit": limit})], "x" * 400)
    assert (fault and fault.kind) == kind


def test_a_fault_can_be_stored_and_its_clock_stops_with_the_attempt(tmp_path):
    with ModelServer([Fail(503, "down")]) as provider, serve(tmp_path, settings_for(provider)) as served:
        served.chat()
        served.chat()
    fault = served.gateway.provider_fault()
    assert (fault.model, fault.calls, "down" in fault.message) == ("tiny", 2, True)
    assert fault.seconds > fault.idle_seconds
    assert msgspec.json.decode(msgspec.json.encode(fault), type=ProviderFault) == served.gateway.provider_fault()


def test_a_limit_that_outlasts_the_attempts_own_traffic_is_the_providers(tmp_path, monkeypatch):
    monkeypatch.setattr(faults, "RATE_WINDOW_SECONDS", 0)
    assert fault_after(tmp_path, ["Hi", Fail(429)]).kind == "rate_limit"


def test_a_flood_of_refused_calls_is_the_agents_own_traffic(tmp_path, monkeypatch):
    monkeypatch.setattr(faults, "_FLOOD_CALLS", 3)
    assert fault_after(tmp_path, [Fail(400), Fail(400), Fail(429)]) is None


def test_a_throttled_call_is_tried_again_and_counted_once(tmp_path, monkeypatch):
    monkeypatch.setattr(exchange, "THROTTLE_SECONDS", 60)
    script = [Fail(429, headers=SOON), Fail(429, headers=SOON), "Hi", Fail(429, "insufficient_quota", SOON)]
    with ModelServer(script) as provider, serve(tmp_path, settings_for(provider)) as served:
        assert served.chat(stream=True).status_code == 200
        assert (served.gateway.provider_fault(), served.gateway.usage.tokens) == (None, 120)
        assert served.chat().status_code == 429
    assert len(provider.requests) == 4


def test_a_provider_that_never_answers_is_down_and_bills_nothing(tmp_path, hang):
    with (
        ModelServer([hang]) as provider,
        serve(tmp_path, settings_for(provider), fair_wait=0.2) as served,
        served.begin_chat(),
    ):
        wait_until(served.gateway.provider_fault)
    assert (served.gateway.provider_fault().kind, served.gateway.usage.tokens) == ("outage", 0)


def test_the_end_of_an_attempt_waits_to_tell_a_hang_from_a_slow_answer(tmp_path, hang, monkeypatch):
    monkeypatch.setattr(faults, "_LEAST_PATIENCE", 0)
    for fair_wait, pause, is_down in ((0.3, hang.pause, True), (30, lambda: threading.Event().wait(0.3), False)):
        with (
            ModelServer([Say("Hi", pause=pause)]) as provider,
            serve(tmp_path, settings_for(provider), fair_wait=fair_wait) as served,
            served.begin_chat(),
        ):
            wait_until(lambda: provider.requests)
        assert bool(served.gateway.provider_fault()) == is_down


def test_a_later_success_outweighs_a_call_that_hangs(tmp_path, hang):
    with ModelServer([hang, "Hi"]) as provider, serve(tmp_path, settings_for(provider), fair_wait=0.2) as served:
        with served.begin_chat():
            wait_until(served.gateway.provider_fault)
        served.chat()
    assert served.gateway.provider_fault() is None


def test_hanging_up_at_once_blames_nobody(tmp_path, hang, monkeypatch):
    monkeypatch.setattr(faults, "_LEAST_PATIENCE", 100)
    with ModelServer([hang]) as provider, serve(tmp_path, settings_for(provider), fair_wait=0.2) as served:
        with served.begin_chat():
            wait_until(lambda: provider.requests)
        threading.Event().wait(0.3)
    assert served.gateway.provider_fault() is None


@pytest.mark.parametrize(("status", "confirmed"), [(500, False), (404, False), (503, True), (429, True)])
def test_a_doubtful_fault_is_not_confirmed_while_a_plain_request_is_answered(tmp_path, status, confirmed):
    with ModelServer(lambda request: Fail(status) if "poison" in request.text else "Hi") as provider:
        with serve(tmp_path, settings_for(provider)) as served:
            served.chat("poison")
        assert served.gateway.confirms(served.gateway.provider_fault()) == confirmed


def test_a_provider_that_is_gone_and_then_back(tmp_path):
    with ModelServer() as provider:
        settings = settings_for(provider)
    with serve(tmp_path, settings) as served:
        assert served.chat().status_code == 502
    assert (served.gateway.provider_fault().kind, served.gateway.usage.tokens) == ("outage", 0)
    [route] = settings.models
    assert "does not answer" in probe(route).message
    with ModelServer([Fail(429), Fail(400, NO_CREDIT), "Hi"], port=provider.port):
        assert [probe(route).kind, probe(route).kind, probe(route)] == ["rate_limit", "account", None]


@pytest.mark.parametrize(("otherwise", "kind"), [(Fail(503), "outage"), (Fail(400), "outage"), ("Hi", None)])
def test_only_an_answer_proves_that_a_model_which_refuses_max_tokens_is_up(otherwise, kind):
    with ModelServer(lambda request: Fail(400) if "max_tokens" in request.body else otherwise) as provider:
        fault = probe(settings_for(provider).models[0])
    assert (fault and fault.kind) == kind


@pytest.mark.parametrize("api", ["responses", "messages", "generateContent"])
def test_the_probe_finds_the_one_api_that_a_server_has(api):
    with ModelServer(lambda request: "Hi" if request.path.endswith(api) else Fail(404)) as provider:
        assert probe(settings_for(provider).models[0]) is None


def test_after_a_rate_limit_the_probe_is_as_long_as_a_real_prompt(tmp_path):
    with ModelServer(lambda request: Fail(429) if len(request.text) > 1000 else "Hi") as provider:
        with serve(tmp_path, settings_for(provider)) as served:
            served.chat("x" * 2000)
        assert probe(served.settings.models[0], served.gateway.provider_fault()).kind == "rate_limit"


def test_a_refused_key_is_named_by_its_variable(monkeypatch):
    with ModelServer([Fail(401, KEY)]) as provider:
        assert "--model-key" in probe(settings_for(provider).models[0]).message
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        message = probe(settings_for(provider).models[0]).message
    assert "Check the key in OPENAI_API_KEY" in message
    assert KEY not in message


def test_the_hosts_own_call_to_loopback_goes_past_its_proxy(monkeypatch):
    with socket.socket() as deaf, ModelServer() as provider:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert probe(settings_for(provider).models[0]) is None
