"""The three things that the model can do, and how they are read from tool calls or from plain text."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

GUIDE = """\
You are a machine-learning engineer, working alone on the task that follows. Nobody will answer questions.

Each turn, think briefly and then act. There are three actions, as tools or else as plain text:
- bash: run a command in a fresh shell in {code}, where your scripts belong. As text: one ```bash code block.
- submit: have a file checked, and give the score that your own validation estimates for it. Of all that you submit, \
the valid file with the best estimate is handed in. As text: a line `SUBMIT path score`.
- finish: stop for good. As text: a line `FINISH`.

Look at the data, submit a simple model early, then improve it while time and steps last. \
A command is stopped after {timeout}."""


def _tool(name: str, description: str, **parameters: str) -> dict[str, Any]:
    properties = {parameter: {"type": kind} for parameter, kind in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


TOOLS = [
    _tool("bash", "Run a shell command and see its output.", command="string"),
    _tool("submit", "Check a submission, and keep it if its estimate is the best.", path="string", score="number"),
    _tool("finish", "End the attempt."),
]

_IN_TEXT = re.compile(
    r"^ *(?P<fence>`{3,})(?P<language>\w*)[^\n`]*\n(?P<code>.*?)^ *(?P=fence) *$"
    r"|^[ `*]*SUBMIT +(?P<path>[^\s`*]+)(?: +(?P<score>[^\s`*]+))?[ `*]*$"
    r"|^[ `*]*FINISH[ `*.]*$",
    re.MULTILINE | re.DOTALL,
)


class Action(NamedTuple):
    name: str
    arguments: dict[str, Any]
    call_id: str | None = None


def actions_in(message: dict[str, Any]) -> list[Action]:
    if message.get("tool_calls"):
        return [_from_call(call) for call in message["tool_calls"]]
    return _from_text(message["content"].replace("\r\n", "\n"))


def _from_call(call: dict[str, Any]) -> Action:
    arguments = call["function"].get("arguments") or {}
    try:
        arguments = json.loads(arguments, strict=False) if isinstance(arguments, str) else arguments
    except ValueError:
        arguments = {}
    return Action(call["function"]["name"], arguments if isinstance(arguments, dict) else {}, call.get("id") or "call")


def _from_text(text: str) -> list[Action]:
    actions = []
    for match in _IN_TEXT.finditer(text):
        language = (match["language"] or "").lower()
        if match["path"]:
            actions.append(Action("submit", {"path": match["path"], "score": match["score"]}))
        elif not match["fence"]:
            actions.append(Action("finish", {}))
        elif re.fullmatch(r"\s*((SUBMIT .*|FINISH)\s*)+", match["code"]):
            actions += _from_text(match["code"])
        elif not match["code"].strip():
            continue
        elif language in ("bash", "sh", "shell", ""):
            actions.append(Action("bash", {"command": match["code"]}))
        elif language in ("python", "py", "python3"):
            actions.append(Action("python", {"command": match["code"]}))
    return actions
