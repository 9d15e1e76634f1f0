import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from medalbench.gateway import model_proxy
from medalbench.gateway.events import Usage
from medalbench.gateway.routes import parse_models
from medalbench.gateway.settings import GatewaySettings
from tests.support.gateway import KEY, serve, settings_for, usage_of, wait_until
from tests.support.model_server import Fail, ModelServer, Say

STREAM = {"model": "tiny", "stream": True, "messages": [{"role": "user", "content": "x" * 400}]}


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def hang_up_early(served):
    with served.client() as client, client.stream("POST", "/v1/chat/completions", json=STREAM) as response:
        assert next(response.iter_lines()).startswith("data:")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "echo",
    [
        Fail(401, f"Wrong key: {KEY}", {"X-Request-Id": KEY}),
        Fail(500, f"GET /?key={KEY.replace('/', '%2F')}"),
        Say(f"{KEY} is your key, and {'so on ' * 10}"),
    ],
)
def test_a_key_that_the_provider_echoes_reaches_neither_agent_nor_log(tmp_path, echo, stream):
    with ModelServer([echo]) as provider, serve(tmp_path, settings_for(provider)) as served:
        response = served.chat(stream=stream)
    assert "[key]" in response.text
    secret = KEY.partition("/")[2]
    stored = [path.read_text() for path in tmp_path.glob("*.jsonl")]
    assert secret not in f"{response.text} {response.headers} {stored} {served.gateway.provider_fault()}"


def test_each_model_has_its_own_server_and_key(tmp_path, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "other-key")
    with ModelServer() as first, ModelServer() as second:
        routes = parse_models(
            ["tiny", "org/big"], [first.url, f"org/big={second.url}"], ["OPENAI_API_KEY", "org/big=OTHER_KEY"]
        )
        with serve(tmp_path, GatewaySettings(routes)) as served:
            served.chat()
            served.post("/v1/responses", json={"model": "org/big"}, headers={"OpenAI-Organization": "another"})
    assert [request.headers["authorization"] for request in first.requests] == [f"Bearer {KEY}"]
    assert [request.headers["authorization"] for request in second.requests] == ["Bearer other-key"]
    assert "openai-organization" not in second.requests[0].headers


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/v1/files", {}, 404),
        ("/v1/chat/completions/%2e%2e/%2e%2e/fine_tuning/jobs", {}, 404),
        ("/v1/chat/completions", {"model": "huge"}, 404),
        ("/v1/chat/completions", {"model": ["tiny"]}, 404),
        ("/v1/chat/completions", {"models": ["huge"]}, 403),
        ("/v1/responses", {"background": True}, 403),
        ("/v1/responses", {"service_tier": "priority"}, 403),
        ("/v1/responses", {"tools": [{"type": "web_search"}]}, 403),
        ("/v1/chat/completions", {"web_search_options": {}}, 403),
        ("/v1/messages", {"messages": [{"content": [{"source": {"url": "https://labels.test/a.pdf"}}]}]}, 403),
        ("/v1/chat/completions", {"messages": json.loads("[" * 99 + "]" * 99)}, 400),
    ],
)
def test_the_key_serves_only_the_runs_models_and_apis(tmp_path, path, body, status):
    with ModelServer() as provider, serve(tmp_path, settings_for(provider)) as served:
        assert served.post(path, json={"model": "tiny", **body}).status_code == status
    assert not provider.requests
    assert served.gateway.provider_fault() is None


def test_an_unlisted_model_is_logged_by_name(tmp_path):
    with serve(tmp_path) as served:
        assert "--model" in served.chat(model="huge").text
    assert [(call.model, call.status) for call in served.events()] == [("huge", 404)]


def test_an_open_network_allows_the_providers_own_tools(tmp_path):
    with ModelServer() as provider, serve(tmp_path, settings_for(provider, network="open")) as served:
        assert served.chat(web_search_options={}).status_code == 200


def test_a_redirect_is_not_followed(tmp_path):
    with ModelServer() as other, ModelServer([Fail(307, "", {"Location": f"{other.url}/chat/completions"})]) as first:
        with serve(tmp_path, settings_for(first)) as served:
            assert served.chat().status_code == 502
        assert not other.requests


def test_a_stream_is_counted_after_the_agent_hangs_up(tmp_path):
    gone = threading.Event()
    with ModelServer([Say("Hello", pause=gone.wait)]) as provider, serve(tmp_path, settings_for(provider)) as served:
        hang_up_early(served)
        gone.set()
    [call] = served.events()
    assert (call.input_tokens, call.output_tokens, call.estimated) == (100, 20, False)


def test_a_call_that_outlasts_the_attempt_is_estimated(tmp_path, monkeypatch):
    monkeypatch.setattr(model_proxy, "DRAIN_SECONDS", 0)
    over = threading.Event()
    with ModelServer([Say("Hello", pause=over.wait)]) as provider, serve(tmp_path, settings_for(provider)) as served:
        hang_up_early(served)
    over.set()
    [call] = served.events()
    assert (call.input_tokens, call.estimated) == (101, True)


def test_a_stream_that_breaks_off_does_not_look_whole(tmp_path):
    with (
        ModelServer([Say("Hello", pause=lambda: 1 / 0)]) as provider,
        serve(tmp_path, settings_for(provider)) as served,
    ):
        with pytest.raises(httpx.RemoteProtocolError):
            served.chat(stream=True)
        assert "broke off" in served.gateway.provider_fault().message


def test_a_server_that_counts_nothing_still_spends_the_budget(tmp_path):
    with (
        ModelServer([Say("y" * 80, reports_usage=False)]) as provider,
        serve(tmp_path, settings_for(provider, max_tokens=100)) as served,
    ):
        assert [served.chat("x" * 400).status_code for _ in range(2)] == [200, 402]
    assert (served.gateway.usage.tokens, served.gateway.usage.cost) == (121, None)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("budget", [{"max_tokens": 300}, {"max_cost": 0.0005}])
def test_a_budget_refuses_the_first_call_after_it_is_spent(tmp_path, budget, stream):
    with ModelServer() as provider, serve(tmp_path, settings_for(provider, prices=["1/5"], **budget)) as served:
        assert [served.chat(stream=stream).status_code for _ in range(3)] == [200] * 3
        assert not served.gateway.over_budget
        assert served.chat().status_code == 402
        assert served.gateway.over_budget
    assert served.gateway.usage == usage_of(served.events())
    assert (served.gateway.usage.tokens, served.gateway.usage.cost) == (360, 0.0006)


def test_a_budget_holds_under_parallel_calls_to_within_those_under_way(tmp_path):
    release, limit = threading.Event(), model_proxy.MAX_PARALLEL_CALLS
    with (
        ModelServer([Say("Hello", pause=release.wait)]) as provider,
        serve(tmp_path, settings_for(provider, max_tokens=1)) as served,
        ThreadPoolExecutor(2 * limit) as pool,
    ):
        replies = pool.map(lambda _: served.chat().status_code, range(2 * limit))
        wait_until(lambda: len(provider.requests) >= limit)
        release.set()
        assert sorted(replies) == [200] * limit + [402] * limit
    assert served.gateway.usage.tokens == 120 * len(provider.requests) == 120 * limit


@pytest.mark.parametrize(
    ("variable", "path"),
    [
        ("GEMINI_API_BASE", "/models/tiny:generateContent?key=placeholder"),
        ("GOOGLE_GEMINI_BASE_URL", "/v1beta/models/tiny:streamGenerateContent"),
        ("GOOGLE_GEMINI_BASE_URL", "/v1beta/openai/chat/completions"),
        ("OPENROUTER_API_BASE", "/chat/completions"),
    ],
)
def test_other_clients_find_the_gateway_by_their_variables(tmp_path, variable, path):
    with ModelServer() as provider, serve(tmp_path, settings_for(provider)) as served:
        response = served.post(served.settings.variables(served.url)[variable] + path, json={"model": "tiny"})
    assert (response.status_code, served.gateway.usage.tokens, provider.requests[0].query) == (200, 120, "")


def test_the_headers_that_clients_need_are_passed_on_with_the_attempts_id(tmp_path):
    needed = {"x-openai-internal-codex-responses-lite": "true", "x-codex-beta-features": "a", "anthropic-beta": "b"}
    with ModelServer() as provider, serve(tmp_path, settings_for(provider), attempt_id="own/seed-3") as served:
        served.post("/v1/messages?beta=true", json={"model": "tiny"}, headers={**needed, "X-Medalbench-Attempt": "x"})
    [request] = provider.requests
    assert {**needed, "x-medalbench-attempt": "own/seed-3"}.items() <= request.headers.items()
    assert request.query == "beta=true"


def test_earlier_tries_count_towards_the_budget(tmp_path):
    with ModelServer() as provider:
        for budget in ({"max_tokens": 300}, {"max_cost": 0.0005}):
            before = Usage(model_calls=2, input_tokens=200, output_tokens=40, cost=0.0004)
            with serve(tmp_path, settings_for(provider, prices=["1/5"], **budget), spent_before=before) as served:
                assert [served.chat().status_code for _ in range(2)] == [200, 402]
            assert (served.gateway.over_budget, served.gateway.usage.cost) == (True, 0.0002)


def test_the_run_is_asked_before_each_call_and_told_the_cost_after_it(tmp_path):
    costs = []
    hooks = {"may_spend": lambda: len(costs) < 2, "on_cost": costs.append}
    with ModelServer() as provider, serve(tmp_path, settings_for(provider, prices=["1/5"]), **hooks) as served:
        assert [served.chat().status_code for _ in range(3)] == [200, 200, 402]
    assert costs == [0.0002, 0.0004]
    assert (served.gateway.run_budget_spent, served.gateway.over_budget) == (True, False)
    assert served.gateway.provider_fault() is None


def test_calls_that_the_agent_gave_up_free_their_slots_and_are_still_counted(tmp_path):
    release, limit = threading.Event(), model_proxy.MAX_PARALLEL_CALLS
    with (
        ModelServer([*[Say("Late.", pause=release.wait)] * limit, "Hi"]) as provider,
        serve(tmp_path, settings_for(provider)) as served,
    ):
        with ExitStack() as calls:
            for _ in range(limit):
                calls.enter_context(served.begin_chat())
            wait_until(lambda: len(provider.requests) == limit)
        assert served.chat().status_code == 200
        release.set()
    assert served.gateway.usage.tokens == 120 * (limit + 1)
    assert not any(call.estimated for call in served.events())


def test_calls_that_the_agent_gave_up_cannot_pile_up(tmp_path, monkeypatch):
    monkeypatch.setattr(model_proxy, "MAX_ABANDONED_CALLS", 1)
    release = threading.Event()
    with ModelServer([Say("Late.", pause=release.wait)]) as provider, serve(tmp_path, settings_for(provider)) as served:
        with served.begin_chat(), served.begin_chat():
            wait_until(lambda: len(provider.requests) == 2)
        wait_until(served.events)
        release.set()
    assert [call.estimated for call in served.events()] == [True, False]


def test_a_server_that_rejects_the_request_for_a_count_still_streams(tmp_path):
    def script(request):
        strict = Fail(422, "stream_options: extra inputs are not permitted")
        return strict if "stream_options" in request.body else Say("Hello there.", reports_usage=False)

    with ModelServer(script) as provider, serve(tmp_path, settings_for(provider)) as served:
        response = served.chat(stream=True)
    [call] = served.events()
    assert (response.status_code, call.status, call.output_tokens, call.estimated) == (200, 200, 3, True)


def test_a_full_disk_costs_the_agent_no_answer_and_the_run_no_count(tmp_path):
    for name in ("events.jsonl", "trajectory.jsonl"):
        (tmp_path / name).symlink_to("/dev/full")
    with ModelServer() as provider, serve(tmp_path, settings_for(provider)) as served:
        assert [served.chat().status_code for _ in range(2)] == [200, 200]
    assert served.gateway.usage.tokens == 240
