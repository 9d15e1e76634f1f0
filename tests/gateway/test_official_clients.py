"""The real openai and anthropic clients, set up only by the variables that an agent gets."""

import anthropic
import openai
import pytest

from tests.support.gateway import KEY, serve, settings_for, wait_until
from tests.support.model_server import Fail, ModelServer, Say

QUESTION = [{"role": "user", "content": "What next?"}]
ANSWER = Say("Look first.", "bash", {"command": "ls"}, input_tokens=1000, output_tokens=50, cached_tokens=400)


@pytest.fixture
def provider():
    with ModelServer([ANSWER]) as server:
        yield server


@pytest.fixture
def served(provider, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serve(tmp_path, settings_for(provider, prices=["2/10/0.5"])) as served:
        yield served


def openai_client(served):
    variables = served.settings.variables(served.url)
    return openai.OpenAI(base_url=variables["OPENAI_BASE_URL"], api_key=variables["OPENAI_API_KEY"], max_retries=0)


def anthropic_client(served):
    variables = served.settings.variables(served.url)
    return anthropic.Anthropic(base_url=variables["ANTHROPIC_BASE_URL"], api_key=variables["ANTHROPIC_API_KEY"])


def chat(served):
    return openai_client(served).chat.completions.create(model="tiny", messages=QUESTION).choices[0].message.content


def chat_stream(served):
    stream = openai_client(served).chat.completions.create(model="tiny", messages=QUESTION, stream=True)
    return "".join(chunk.choices[0].delta.content or "" for chunk in stream)


def responses(served):
    return openai_client(served).responses.create(model="tiny", input="What next?").output_text


def responses_stream(served):
    stream = openai_client(served).responses.create(model="tiny", input=QUESTION, stream=True)
    return "".join(event.delta for event in stream if event.type == "response.output_text.delta")


def messages(served):
    return anthropic_client(served).messages.create(model="tiny", max_tokens=9, messages=QUESTION).content[0].text


def messages_stream(served):
    with anthropic_client(served).messages.stream(model="tiny", max_tokens=9, messages=QUESTION) as stream:
        return "".join(stream.text_stream)


@pytest.mark.parametrize("ask", [chat, chat_stream, responses, responses_stream, messages, messages_stream])
def test_a_call_is_answered_counted_priced_and_logged(ask, served, provider):
    assert ask(served) == "Look first."

    wait_until(served.events)
    [call] = served.events()
    assert (call.input_tokens, call.output_tokens, call.cached_tokens, call.estimated) == (1000, 50, 400, False)
    assert call.cost == pytest.approx((600 * 2 + 400 * 0.5 + 50 * 10) / 1e6)
    assert call.request == "[user]\nWhat next?"
    assert call.reply == 'Look first.\nbash\n{"command": "ls"}'
    headers = provider.requests[0].headers
    sent = {name: headers[name] for name in ("authorization", "x-api-key") if name in headers}
    assert sent == ({"x-api-key": KEY} if "messages" in ask.__name__ else {"authorization": f"Bearer {KEY}"})


def test_embeddings(served):
    assert openai_client(served).embeddings.create(model="tiny", input=["a"]).data[0].embedding == [0.25, 0.5]
    assert (served.gateway.usage.input_tokens, served.gateway.usage.output_tokens) == (1000, 0)


def test_a_client_that_asks_for_a_streams_usage_gets_it(served):
    create = openai_client(served).chat.completions.create
    chunks = list(create(model="tiny", messages=QUESTION, stream=True, stream_options={"include_usage": True}))
    assert chunks[-1].usage.total_tokens == 1050


def test_the_list_of_models_is_the_runs_own(served, provider):
    assert [model.id for model in openai_client(served).models.list()] == ["tiny"]
    assert not provider.requests


def test_a_providers_error_and_retry_after_pass_through(served, provider):
    provider.script = [Fail(429, "Slow down.", {"Retry-After": "7", "Set-Cookie": "account=1"})]
    with pytest.raises(openai.RateLimitError, match="Slow down") as raised:
        chat(served)
    assert raised.value.response.headers["retry-after"] == "7"
    assert "set-cookie" not in raised.value.response.headers


def test_both_clients_show_our_refusals(served):
    with pytest.raises(openai.NotFoundError, match="This run offers tiny"):
        openai_client(served).chat.completions.create(model="huge", messages=QUESTION)
    with pytest.raises(anthropic.NotFoundError, match="This run offers tiny"):
        anthropic_client(served).messages.create(model="huge", max_tokens=9, messages=QUESTION)
