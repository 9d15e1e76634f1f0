"""A scripted model provider on loopback, speaking OpenAI's, Anthropic's and Gemini's APIs, streamed or not.

    with ModelServer(["first answer", Say(tool="bash", arguments={"command": "ls"}), Fail(429)]) as server:
        ...  # --model-url server.url; the last entry repeats; server.requests has what arrived

The script may also be a function from a Request to a str, Say or Fail. Requests to count tokens are answered
without it.
"""

import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import model_formats


@dataclass
class Say:
    text: str = ""
    tool: str | None = None
    arguments: dict = field(default_factory=dict)
    input_tokens: int = 100
    output_tokens: int = 20
    cached_tokens: int = 0
    reports_usage: bool = True
    # Called before the reply, or before a stream's third event: to hold it back, or to raise and so break it off.
    pause: object = None
    reasoning: str = ""
    # Further tool calls in the same answer, as (name, arguments).
    more_calls: tuple = ()
    # In chat, as vLLM gives them, with log-probabilities.
    token_ids: tuple = ()
    # Further fields of the API's usage object.
    usage: dict = field(default_factory=dict)

    @property
    def calls(self):
        return [*([(self.tool, self.arguments)] if self.tool else []), *self.more_calls]


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    query: str = ""
    # The whole answer, also if it was streamed.
    reply: dict | None = None

    @property
    def text(self):
        """Every string in the request's messages."""
        fields = ("system", "instructions", "systemInstruction", "messages", "input", "contents")
        return "\n".join(_strings([self.body.get(name) for name in fields]))

    @property
    def tools(self):
        tools = [each for tool in self.body.get("tools") or [] for each in tool.get("functionDeclarations", [tool])]
        return [tool.get("function", tool).get("name") or tool["type"] for tool in tools]


class ModelServer:
    def __init__(self, script=("Hello.",), port=0):
        self.script = script
        self.requests = []
        self._lock = threading.Lock()
        self._http = _Server(("127.0.0.1", port), _Handler)
        self._http.owner = self
        self.port = self._http.server_port
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, request):
        with self._lock:
            turn = len(self.requests)
            self.requests.append(request)
        entry = self.script(request) if callable(self.script) else self.script[min(turn, len(self.script) - 1)]
        return Say(entry) if isinstance(entry, str) else entry


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        """A client that hangs up, or a script that breaks a stream off, is part of the tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path, _, query = self.path.partition("?")
        request = Request(path, {name.lower(): value for name, value in self.headers.items()}, body, query)
        gemini = re.fullmatch(r".*/v1beta/models/(.+):(\w+)", path)
        model, name = gemini.groups() if gemini else (body.get("model"), path.rpartition("/v1/")[2])
        if name in model_formats.COUNTING_APIS:
            return self._send(200, {model_formats.COUNTING_APIS[name]: len(request.text) // 4 + 1}, {})
        api = model_formats.APIS.get(name)
        entry = self.server.owner.answer(request) if api else Fail(404, "no such path")
        if isinstance(entry, Fail):
            return self._send(entry.status, {"error": {"type": "error", "message": entry.message}}, entry.headers)
        whole, events = api(entry, {**body, "model": model})
        request.reply = whole
        if body.get("stream") or "alt=sse" in query:
            return self._stream(events, entry.pause)
        if entry.pause:
            entry.pause()
        return self._send(200, events if name == "streamGenerateContent" else whole, {})

    def _send(self, status, body, headers):
        content = json.dumps(body).encode()
        self._begin(status, {"Content-Type": "application/json", "Content-Length": len(content), **headers})
        self.wfile.write(content)

    def _stream(self, events, pause):
        self._begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for number, event in enumerate(events):
            if pause and number == 2:
                pause()
            name = f"event: {event['type']}\n" if "type" in event else ""
            content = f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(content), content))
        self.wfile.write(b"0\r\n\r\n")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
