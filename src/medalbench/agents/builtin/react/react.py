"""A short loop: the model thinks, acts in a shell, and sees what came of it."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import sys
import uuid
from typing import TYPE_CHECKING, Any

import attempt
import chat
import processes
from actions import GUIDE, TOOLS, Action, actions_in
from best import Best
from history import ASK_FOR_NOTES, History

_MAX_IDLE_REPLIES = 5
_MIN_CONTEXT = 2000

if TYPE_CHECKING:
    Message = dict[str, Any]


class React:
    def __init__(self, settings: argparse.Namespace) -> None:
        self.settings = settings
        self.best = Best(attempt.task()["metric"]["lower_is_better"])
        guide = GUIDE.format(code=attempt.CODE, timeout=attempt.duration(settings.command_timeout))
        briefing = f"{attempt.briefing()}\n\n# The submission\n{json.dumps(attempt.task())}"
        self.history = History(guide, briefing, settings.max_context)
        self.cache_key = uuid.uuid4().hex
        self.finished = self.warned = False

    def run(self) -> None:
        idle = 0
        for step in range(1, attempt.step_limit() + 1):
            if idle == _MAX_IDLE_REPLIES or processes.usable_seconds() <= 0:
                return
            reply = self.ask()
            print(f"\n=== Step {step} ===\n{reply['content']}")
            actions = actions_in(reply)
            results = [self.act(action, step) for action in actions]
            if self.finished:
                return
            idle = 0 if actions else idle + 1
            self.remember(reply, actions, results, attempt.what_is_left(step))

    def ask(self) -> Message:
        if self.history.is_full():
            self.take_notes()
        while True:
            try:
                return self.complete(self.history.messages())
            except chat.TooLongError:
                self.history.max_characters = min(self.history.max_characters, self.history.characters()) * 2 // 3
                if self.history.max_characters < _MIN_CONTEXT:
                    raise
                self.history.restart()

    def take_notes(self) -> None:
        with contextlib.suppress(chat.TooLongError):
            reply = self.complete([*self.history.messages(), {"role": "user", "content": ASK_FOR_NOTES}])
            self.history.notes = reply["content"] or self.history.notes
        print(f"\n=== Notes ===\n{self.history.notes}")
        self.history.restart()

    def complete(self, messages: list[Message]) -> Message:
        chosen = {name: getattr(self.settings, name) for name in ("temperature", "max_tokens", "reasoning_effort")}
        tools = TOOLS if self.settings.tools else None
        model, api = os.environ["MODEL"], self.settings.api
        return chat.complete(model, messages, api, required=chosen, tools=tools, cache=self.cache_key, **chosen)

    def act(self, action: Action, step: int) -> str:
        print(f"--- {action.name}: {' '.join(map(str, action.arguments.values()))}")
        command, path = action.arguments.get("command"), action.arguments.get("path")
        if action.name in ("bash", "python") and isinstance(command, str):
            result = self.execute(action.name, command, step) + self.best.guard()
        elif action.name == "submit" and isinstance(path, str):
            result = self.best.submit(attempt.CODE / path, action.arguments.get("score"))
        elif action.name == "finish":
            result = self.finish()
        else:
            result = "Nothing was done. The actions are bash(command), submit(path, score) and finish()."
        print(result)
        return result

    def finish(self) -> str:
        self.finished = self.best.exists() or self.warned
        self.warned = True
        return "Finished." if self.finished else "You have no valid submission. Submit one, or finish again to give up."

    def execute(self, language: str, code: str, step: int) -> str:
        """Every command is kept as a file, so the run shows all the code that made its submission."""
        script = attempt.CODE / "steps" / f"{step:04}.{'py' if language == 'python' else 'sh'}"
        script.parent.mkdir(parents=True, exist_ok=True)
        while script.exists():
            script = script.with_name(f"{script.stem}+{script.suffix}")
        script.write_text(code, encoding="utf-8", errors="replace")
        command = ["python3", "-u", str(script)] if language == "python" else ["bash", str(script)]
        done = processes.run(command, attempt.CODE, self.settings.command_timeout, self.settings.max_output)
        ending = "Stopped for time" if done.status is None else f"Exit status {done.status}"
        return f"{done.output.rstrip()}\n[{ending} after {attempt.duration(done.seconds)}]".lstrip()

    def remember(self, reply: Message, actions: list[Action], results: list[str], left: str) -> None:
        if reply["tool_calls"]:
            answers = [
                {"role": "tool", "tool_call_id": action.call_id, "content": f"{results[number]}\n{left}"}
                for number, action in enumerate(actions)
            ]
        else:
            result = "\n".join(results) or "That held no action. Give a ```bash code block, SUBMIT or FINISH."
            answers = [{"role": "user", "content": f"{result}\n{left}"}]
        self.history.add(reply, answers)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--command-timeout", type=float, required=True)
    parser.add_argument("--max-output", type=int, required=True)
    parser.add_argument("--max-context", type=int, required=True)
    parser.add_argument("--max-tokens", type=lambda text: None if text == "default" else int(float(text)))
    parser.add_argument("--temperature", type=lambda text: None if text == "default" else float(text))
    parser.add_argument("--tools", type=lambda text: text.lower() == "true")
    for flag in ("--api", "--reasoning-effort"):
        parser.add_argument(flag, type=lambda text: None if text == "default" else text)
    try:
        React(parser.parse_args()).run()
    except chat.ModelError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
