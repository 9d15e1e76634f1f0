"""A short loop: the model thinks, acts in a shell, and sees what came of it."""

from __future__ import annotations

import argparse
import json
import os
import sys
from typing import TYPE_CHECKING, Any

import attempt
import chat
import processes
from actions import GUIDE, TOOLS, Action, actions_in
from best import Best

_MAX_IDLE_REPLIES = 5
_MIN_CONTEXT = 2000

if TYPE_CHECKING:
    Message = dict[str, Any]


class React:
    def __init__(self, settings: argparse.Namespace) -> None:
        self.settings = settings
        self.best = Best(attempt.task()["metric"]["lower_is_better"])
        self.guide = GUIDE.format(code=attempt.CODE, timeout=attempt.duration(settings.command_timeout))
        self.briefing = f"{attempt.briefing()}\n\n# The submission\n{json.dumps(attempt.task())}"
        self.steps: list[list[Message]] = []
        self.finished = self.warned = False
        self.max_context: int = settings.max_context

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
        while True:
            try:
                return chat.complete(
                    os.environ["MODEL"],
                    self.messages(),
                    tools=TOOLS if self.settings.tools else None,
                    temperature=self.settings.temperature,
                    max_tokens=self.settings.max_tokens,
                )
            except chat.TooLongError:
                self.max_context = min(self.max_context, len(json.dumps(self.messages()))) * 2 // 3
                if self.max_context < _MIN_CONTEXT:
                    raise

    def messages(self) -> list[Message]:
        briefing = attempt.clip(self.briefing, self.max_context // 2)
        room = self.max_context - len(briefing)
        # Half goes at once, so that the provider's cache of the prompt holds for many steps.
        while self.steps and len(json.dumps(self.steps)) > room:
            if len(self.steps) > 1:
                del self.steps[: len(self.steps) // 2]
            else:
                gist = "\n".join(message["content"] or "" for message in self.steps.pop())
                briefing += f"\n\n# Your last step\n{attempt.clip(gist, room)}"
        opening = [{"role": "system", "content": self.guide}, {"role": "user", "content": briefing}]
        return [*opening, *(message for step in self.steps for message in step)]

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
        said = {"role": "assistant", "content": reply["content"] or "(no text)"}
        if reply.get("tool_calls"):
            answers = [
                {"role": "tool", "tool_call_id": action.call_id, "content": f"{results[number]}\n{left}"}
                for number, action in enumerate(actions)
            ]
            self.steps.append([{**said, "tool_calls": reply["tool_calls"]}, *answers])
        else:
            result = "\n".join(results) or "That held no action. Give a ```bash code block, SUBMIT or FINISH."
            self.steps.append([said, {"role": "user", "content": f"{result}\n{left}"}])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--command-timeout", type=float, required=True)
    parser.add_argument("--max-output", type=int, required=True)
    parser.add_argument("--max-context", type=int, required=True)
    parser.add_argument("--max-tokens", type=lambda text: None if text == "default" else int(float(text)))
    parser.add_argument("--temperature", type=lambda text: None if text == "default" else float(text))
    parser.add_argument("--tools", type=lambda text: text.lower() == "true")
    try:
        React(parser.parse_args()).run()
    except chat.ModelError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
