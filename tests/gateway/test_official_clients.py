"""The real openai, anthropic and google-genai clients, set up only by the variables that an agent gets."""

import anthropic
import openai
import pytest
from google import genai

from medalbench.gateway.messages import Message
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


def google_client(served):
    variables = served.settings.variables(served.url)
    options = {"base_url": variables["GOOGLE_GEMINI_BASE_URL"]}
    return genai.Client(api_key=variables["GEMINI_API_KEY"], http_options=options)


def gemini(served):
    with google_client(served) as client:
        return client.models.generate_content(model="tiny", contents="What next?").parts[0].text


def gemini_stream(served):
    with google_client(served) as client:
        chunks = client.models.generate_content_stream(model="tiny", contents="What next?")
        return "".join(chunk.parts[0].text or "" for chunk in chunks)


@pytest.mark.parametrize(
    "ask", [chat, chat_stream, responses, responses_stream, messages, messages_stream, gemini, gemini_stream]
)
def test_a_call_is_answered_counted_priced_and_logged(ask, served, provider):
    assert ask(served) == "Look first."

    wait_until(served.steps)
    [call] = served.events()
    assert (call.input_tokens, call.output_tokens, call.cached_tokens, call.estimated) == (1000, 50, 400, False)
    assert call.cost == pytest.approx((600 * 2 + 400 * 0.5 + 50 * 10) / 1e6)
    [step] = served.steps()
    assert step.messages == (Message("user", "What next?"),)
    [asked] = step.reply.tool_calls
    assert (step.reply.content, asked.name, asked.arguments) == ("Look first.", "bash", {"command": "ls"})
    headers = provider.requests[0].headers
    sent = {name: headers[name] for name in ("authorization", "x-api-key", "x-goog-api-key") if name in headers}
    bearer = {"authorization": f"Bearer {KEY}"}
    expected = {"messages": {"x-api-key": KEY, **bearer}, "gemini": {"x-goog-api-key": KEY}}
    assert sent == expected.get(ask.__name__.removesuffix("_stream"), bearer)


@pytest.mark.filterwarnings("ignore:deprecated")
def test_openais_other_routes_are_counted_where_they_are_billed(served):
    client = openai_client(served)
    assert client.responses.input_tokens.count(model="tiny", input="x" * 40).input_tokens == 11
    assert client.models.retrieve("tiny").id == "tiny"
    assert served.gateway.usage.tokens == 0
    assert client.responses.compact(model="tiny", input=QUESTION).output[0].type == "compaction"
    assert client.completions.create(model="tiny", prompt="Next").choices[0].text == "Look first."
    stream = client.completions.create(model="tiny", prompt="Next", stream=True)
    assert "".join(chunk.choices[0].text for chunk in stream) == "Look first."
    wait_until(lambda: served.gateway.usage.model_calls == 3)
    assert served.gateway.usage.tokens == 3 * 1050


def test_counting_and_listing_in_anthropics_and_geminis_apis(served):
    assert anthropic_client(served).messages.count_tokens(model="tiny", messages=QUESTION).input_tokens
    assert [model.id for model in anthropic_client(served).models.list()] == ["tiny"]
    with google_client(served) as client:
        assert client.models.count_tokens(model="tiny", contents="Hi").total_tokens
        assert [model.name for model in client.models.list()] == ["models/tiny"]
        assert client.models.get(model="tiny").name == "models/tiny"
    assert served.gateway.usage.tokens == 0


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
    provider.script = [Fail(429, "Slow down.", {"Retry-After": "700", "Set-Cookie": "account=1"})]
    with pytest.raises(openai.RateLimitError, match="Slow down") as raised:
        chat(served)
    assert raised.value.response.headers["retry-after"] == "700"
    assert "set-cookie" not in raised.value.response.headers


def test_all_clients_show_our_refusals(served):
    with pytest.raises(openai.NotFoundError, match="This run offers tiny"):
        openai_client(served).chat.completions.create(model="huge", messages=QUESTION)
    with pytest.raises(anthropic.NotFoundError, match="This run offers tiny"):
        anthropic_client(served).messages.create(model="huge", max_tokens=9, messages=QUESTION)
    with google_client(served) as client, pytest.raises(genai.errors.ClientError, match="This run offers tiny"):
        client.models.generate_content(model="huge", contents="Hi")
