"""A viewer on a free port, and attempts with a conversation."""

import contextlib
import json
import re
import socket
import threading
import time

import httpx

from medalbench.core.files import write_record
from medalbench.episode.records import now
from medalbench.gateway.events import ModelCall
from medalbench.gateway.trajectory import RecordedCall, TrajectoryWriter
from medalbench.results.viewer.server import Viewer
from medalbench.store.layout import AttemptDir
from medalbench.store.locks import working_on
from medalbench.store.reader import read_run_record
from medalbench.store.records import Progress, Start
from medalbench.store.writer import open_try
from tests.support.reports import printed


@contextlib.contextmanager
def viewing(path):
    """The server, whose `get(*address, **options)` gives the response for a document."""
    with Viewer(path, port=0) as viewer, httpx.Client(trust_env=False, timeout=60) as client:
        threading.Thread(target=viewer.serve_forever, args=(0.01,), daemon=True).start()
        data = f"http://127.0.0.1:{viewer.port}/data"
        viewer.get = lambda *at, **options: client.get(data, params={"token": viewer.token, "at": at, **options})
        viewer.client = client
        try:
            yield viewer
        finally:
            viewer.shutdown()


def write_page(*runs):
    page = runs[0].parent / "page.html"
    printed("report", *runs, "--html", page)
    return page


def documents_in(page):
    """What a page holds, by address."""
    index, *blocks = map(json.loads, re.findall(r'<script type="application/json">(.*?)</script>\n', page.read_text()))
    return {tuple(address): blocks[place - 1] for address, place in index}


class Dialogue:
    """Writes a trajectory as the gateway does. Each step runs commands, whose outputs go with the next request."""

    def __init__(self, folder, task="Win a medal.", system="You are an engineer."):
        self._writer, self._steps = TrajectoryWriter(folder.trajectory), 0
        self._history = [{"role": "system", "content": system}, {"role": "user", "content": task}]

    def step(self, text, outputs=None, *, tool="bash", reasoning=None):
        """`outputs` has the output of each command."""
        self._steps += 1
        commands = {f"call_{self._steps}_{place}": command for place, command in enumerate(outputs or {})}
        calls = [
            {"id": name, "type": "function", "function": {"name": tool, "arguments": json.dumps({"command": command})}}
            for name, command in commands.items()
        ]
        said = {"role": "assistant", "content": text, "tool_calls": calls}
        tokens = {"input_tokens": 900, "output_tokens": 100, "cost": 0.01}
        event = ModelCall(model="m", api="chat/completions", status=200, seconds=60.0 * self._steps, **tokens)
        reply = {"choices": [{"message": said | {"reasoning_content": reasoning}}]}
        self._writer.add(RecordedCall(event, "", {"messages": self._history}, reply))
        # In reverse, as parallel calls may end.
        results = [{"role": "tool", "tool_call_id": name, "content": outputs[commands[name]]} for name in commands]
        self._history = [*self._history, said, *reversed(results)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._writer.close()


@contextlib.contextmanager
def running_attempt(run, competition_id, seed, **progress):
    """A try that counts as running while the block lasts. Gives its TryDir."""
    start = Start(created_at=now(), placement=read_run_record(run).spec.placement)
    folder = open_try(AttemptDir(run, competition_id, seed), 1, start)
    write_record(folder.progress, Progress(host=socket.gethostname(), updated_at=time.time(), **progress))
    with working_on(folder):
        yield folder
