"""Every request and reply can be rebuilt, and reads as the same conversation in every API."""

import json
import random
from pathlib import Path

import pytest

from medalbench.core.files import DamagedFileError, NewerFormatError
from medalbench.gateway import trajectory
from medalbench.gateway.conversations import StepReader, read_conversations
from medalbench.gateway.events import ModelCall, Omitted
from medalbench.gateway.messages import Message, Tool
from medalbench.gateway.trajectory import RecordedCall, TrajectoryReader, TrajectoryWriter
from tests.support.gateway import serve, settings_for
from tests.support.model_server import Fail, ModelServer, Say

SCHEMA = {"type": "object", "properties": {"command": {"$ref": "#/$defs/text"}, "$line": {"type": "integer"}}}
BASH = {"name": "bash", "description": "Runs a command."}
TEXTS = ["exit 0", "exit 0", "", 'привет\n\u2028"😀\\', "half \ud83d a pair", '{"$line": 2}', "long line\n" * 40]


class Chat:
    """A client of one API: it makes requests, and adds replies and results to its history as a real one does."""

    def request(self, history, stream):
        body = {"messages": [{"role": "system", "content": "Be brief."}, *history], "stream": stream}
        return "/v1/chat/completions", {
            **body,
            "tools": [{"type": "function", "function": {**BASH, "parameters": SCHEMA}}],
        }

    def user(self, text):
        return {"role": "user", "content": text}

    def turn(self, reply, result):
        message = reply["choices"][0]["message"]
        calls = message.get("tool_calls", [])
        return [message, *({"role": "tool", "tool_call_id": call["id"], "content": result} for call in calls)]


class Responses(Chat):
    def request(self, history, stream):
        tools = [{"type": "function", **BASH, "parameters": SCHEMA}]
        return "/v1/responses", {"instructions": "Be brief.", "input": history, "tools": tools, "stream": stream}

    def turn(self, reply, result):
        ids = [item["call_id"] for item in reply["output"] if "call_id" in item]
        return [
            *reply["output"],
            *({"type": "function_call_output", "call_id": each, "output": result} for each in ids),
        ]


class Messages(Chat):
    def request(self, history, stream):
        body = {"system": [{"type": "text", "text": "Be brief."}], "messages": history, "stream": stream}
        return "/v1/messages", {**body, "tools": [{**BASH, "input_schema": SCHEMA}]}

    def turn(self, reply, result):
        ids = [block["id"] for block in reply["content"] if block["type"] == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": each, "content": result} for each in ids]
        return [{"role": "assistant", "content": reply["content"]}, *([self.user(results)] if results else [])]


class Gemini:
    def request(self, history, stream):
        api = "streamGenerateContent?alt=sse" if stream else "generateContent"
        body = {"systemInstruction": {"parts": [{"text": "Be brief."}]}, "contents": history}
        tools = [{"functionDeclarations": [{**BASH, "parametersJsonSchema": SCHEMA}]}]
        return f"/v1beta/models/tiny:{api}", {**body, "tools": tools}

    def user(self, text):
        return {"role": "user", "parts": [{"text": text}]}

    def turn(self, reply, result):
        content = reply["candidates"][0]["content"]
        names = [part["functionCall"]["name"] for part in content["parts"] if "functionCall" in part]
        results = [{"functionResponse": {"name": name, "response": {"output": result}}} for name in names]
        return [content, *([{"role": "user", "parts": results}] if results else [])]


CLIENTS = [Chat(), Responses(), Messages(), Gemini()]
each_client = pytest.mark.parametrize("client", CLIENTS, ids=lambda client: type(client).__name__)


def ask(http, provider, client, history, stream=False, **fields):
    """The body that was sent, and the provider's whole reply."""
    path, body = client.request(history, stream)
    body = {"model": "tiny", **body, **fields}
    response = http.post(path, content=json.dumps(body))
    return body, provider.requests[-1].reply or response.json()


def recorded(served):
    return list(TrajectoryReader(served.events_path.with_name("trajectory.jsonl")).calls())


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
def test_every_request_and_reply_of_random_conversations_is_rebuilt(tmp_path, seed):
    chance = random.Random(seed)

    def answer(request):
        if chance.random() < 0.1:
            return Fail(400)
        calls = [("bash", {"command": chance.choice(TEXTS), "$line": 1}) for _ in range(chance.randrange(4))]
        ids = range(chance.randrange(3))
        return Say(
            chance.choice(TEXTS), reasoning=chance.choice(TEXTS), more_calls=calls, token_ids=ids, input_tokens=300
        )

    histories, sent = [(client, []) for client in CLIENTS], []
    with ModelServer(answer) as provider, serve(tmp_path, settings_for(provider)) as served, served.client() as http:
        for _ in range(100):
            client, history = chance.choice(histories[-6:] if chance.random() < 0.7 else histories)
            history = [*history, *(client.user(chance.choice(TEXTS)) for _ in range(chance.randrange(3)))]
            if chance.random() < 0.2:
                del history[1 : chance.randrange(len(history) + 1)]
            body, reply = ask(http, provider, client, history, chance.random() < 0.5, temperature=chance.random())
            sent.append((body, reply))
            if "error" not in reply:
                histories.append((client, [*history, *client.turn(reply, chance.choice(TEXTS))]))
    calls = recorded(served)
    assert [json.dumps(call.request) for call in calls] == [json.dumps(body) for body, _ in sent]
    assert [call.reply for call in calls] == [reply for _, reply in sent]
    steps = served.steps()
    assert [step.reply is None for step in steps] == ["error" in reply for _, reply in sent]
    assert repr(steps).encode()


@each_client
@pytest.mark.parametrize("stream", [False, True])
def test_a_conversation_reads_the_same_in_every_api(tmp_path, client, stream):
    twice = Say("Look.", "bash", {"command": "ls"}, reasoning="Think.", more_calls=[("bash", {"command": "pwd"})])
    history = [client.user("Go.")]
    with (
        ModelServer([twice, Fail(503), twice, "Done."]) as provider,
        serve(tmp_path, settings_for(provider)) as served,
        served.client() as http,
    ):
        for _ in range(4):
            _, reply = ask(http, provider, client, history, stream, temperature=0.5)
            history += [] if "error" in reply else client.turn(reply, "exit 0")
    [conversation] = read_conversations(served.events_path)
    messages = conversation.messages
    turn = [("assistant", "Look."), ("tool", "exit 0"), ("tool", "exit 0")]
    expected = [("system", "Be brief."), ("user", "Go."), *turn, *turn, ("assistant", "Done.")]
    assert [(message.role, message.content) for message in messages] == expected
    calls = [call for message in messages for call in message.tool_calls]
    assert [call.arguments["command"] for call in calls] == ["ls", "pwd"] * 2
    assert len({call.id for call in calls}) == 4
    results = [(message.tool_call_id, message.name) for message in messages if message.role == "tool"]
    assert results == [(call.id, "bash") for call in calls]
    assert messages[2].reasoning == "Think."
    assert conversation.tools == [Tool("bash", "Runs a command.", SCHEMA)]
    assert list(conversation.segments()) == [messages]
    last = conversation.steps[-1]
    assert (last.settings["temperature"], last.event.input_tokens, bool(last.finish_reason)) == (0.5, 100, True)


def test_branches_side_calls_and_a_trimmed_history(tmp_path):
    client, count = Chat(), iter(range(99))
    with (
        ModelServer(lambda request: f"reply {next(count)}") as provider,
        serve(tmp_path, settings_for(provider)) as served,
        served.client() as http,
    ):

        def go_on(history, text):
            history = [*history, client.user(text)]
            return history + client.turn(ask(http, provider, client, history)[1], "")

        first = go_on([], "a")
        go_on([], "side")
        second = go_on(first, "b")
        go_on(first, "branch")
        go_on(second[2:], "c")
    main, side, branch = read_conversations(served.events_path)
    assert [message.content for message in main.messages[1:]] == ["a", "reply 0", "b", "reply 2", "c", "reply 4"]
    segments = [[message.content for message in segment[1:]] for segment in main.segments()]
    assert segments == [["a", "reply 0", "b", "reply 2"], ["b", "reply 2", "c", "reply 4"]]
    assert [message.content for message in side.messages[1:]] == ["side", "reply 1"]
    assert [message.content for message in branch.messages[1:]] == ["a", "reply 0", "branch", "reply 3"]


def test_a_history_kept_by_the_provider_is_one_conversation(tmp_path):
    with ModelServer() as provider, serve(tmp_path, settings_for(provider)) as served:
        first = served.post("/v1/responses", json={"model": "tiny", "input": "a"}).json()
        served.post("/v1/responses", json={"model": "tiny", "input": "b", "previous_response_id": first["id"]})
    [conversation] = read_conversations(served.events_path)
    assert [message.content for message in conversation.messages] == ["a", "Hello.", "b", "Hello."]


@pytest.mark.parametrize("stream", [False, True])
def test_token_ids_and_log_probabilities(tmp_path, stream):
    with ModelServer([Say("Hi", token_ids=[8, 16])]) as provider, serve(tmp_path, settings_for(provider)) as served:
        served.chat(stream=stream, logprobs=True, return_token_ids=True)
    [step] = StepReader(served.events_path, prompt_token_ids=True).steps()
    assert (step.prompt_token_ids, step.token_ids, step.logprobs) == (tuple(range(100)), (8, 16), (-1, -2))


def write_steps(path, count, window=None, mask=str):
    writer, history = TrajectoryWriter(path, mask), []
    for step in range(count):
        event = ModelCall(model="m", api="chat/completions", status=200, input_tokens=1, output_tokens=1, cost=None)
        said = {"role": "assistant", "content": f"step {step:04} " + "word " * 50}
        request = {"messages": history[-window:] if window else history, "tools": [{**BASH, "parameters": SCHEMA}]}
        reply = {"choices": [{"message": said}], "prompt_token_ids": [1000 + each for each in range(60 * step)]}
        writer.add(RecordedCall(event, "", request, reply))
        history = [*history, {**said, "refusal": None}, {"role": "user", "content": "exit 0"}]
    writer.close()
    return path.read_bytes()


@pytest.mark.parametrize("window", [None, 80])
def test_the_file_grows_with_the_conversation_and_not_with_its_square(tmp_path, window):
    short, long = (write_steps(tmp_path / "trajectory.jsonl", count, window) for count in (50, 200))
    assert len(long) < 4.3 * len(short)
    assert long.count(b"step 0007") == long.count(b"exit 0") == long.count(b"Runs a command") == 1


def test_a_reader_follows_a_growing_file(tmp_path):
    path, events = tmp_path / "trajectory.jsonl", tmp_path / "events.jsonl"
    whole = write_steps(path, 5)
    expected = list(StepReader(events).steps())
    path.unlink()
    reader, seen = StepReader(events), []
    assert list(reader.steps()) == []
    for end in (*range(0, len(whole), 97), len(whole)):
        path.write_bytes(whole[:end])
        seen += reader.steps()
    assert seen == expected
    assert list(StepReader(events).steps(after=expected[2].offset)) == expected[3:]


def test_secrets_are_masked_also_when_a_stream_splits_them(tmp_path):
    with (
        ModelServer([Say("hush-hush", "bash", {"hush-hush": "x" * 200 + "hush-hush"})]) as provider,
        serve(tmp_path, settings_for(provider), mask=lambda text: text.replace("hush-hush", "***")) as served,
    ):
        served.chat("hush-hush", stream=True, metadata={"hush-hush": 1})
    assert "hush" not in (tmp_path / "trajectory.jsonl").read_text()
    assert served.steps()[0].reply.content == "***"


def test_failed_calls_cannot_fill_the_disk_or_crowd_out_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr(trajectory, "MAX_BYTES_OF_UNBILLED_CALLS", 10)
    with ModelServer([Fail(400), Fail(400), "Hi"]) as provider, serve(tmp_path, settings_for(provider)) as served:
        for _ in range(3):
            served.chat()
    assert [call.event.status for call in recorded(served)] == [400, 200]
    assert [event.count for event in served.events() if isinstance(event, Omitted)] == [1]


def test_damaged_forged_and_newer_files(tmp_path):
    path = tmp_path / "trajectory.jsonl"
    whole = write_steps(path, 2)
    lines = whole.count(b"\n")
    nested = b'{"type":"value","value":[1]}\n{"type":"value","value":[{"$line":%d}]}' % (lines + 1)
    for damage in (b"{", b"[]", b'{"type":"value","value":{"$line":999}}', b'{"type":"model_call"}', nested):
        path.write_bytes(whole + damage + b"\n")
        with pytest.raises(DamagedFileError, match="Line"):
            list(TrajectoryReader(path).calls())
    path.write_bytes(whole.replace(b'"format_version":1', b'"format_version":2'))
    with pytest.raises(NewerFormatError):
        list(TrajectoryReader(path).calls())


def test_a_log_of_the_first_release_still_opens():
    [conversation] = read_conversations(Path(__file__).parents[1] / "formats" / "events-1.jsonl")
    assert conversation.messages == [
        Message("system", "Be brief."),
        Message("user", "Go."),
        Message("assistant", 'Look.\nbash\n{"command": "ls"}'),
        Message("tool", "exit 0"),
        Message("assistant", "Done."),
    ]
