"""Runs OpenHands' default agent, with its terminal and editor, on the attempt's task."""

import argparse
import os
import sys
from typing import Any

import attempt
from openhands.sdk import LLM, Conversation
from openhands.sdk.conversation.exceptions import ConversationRunError
from openhands.sdk.event import ObservationEvent
from openhands.tools.preset.default import get_default_agent

_NOTE = f"Work in {attempt.CODE}. Nobody will answer questions. Finish only when you cannot improve your submission."


class Session:
    def __init__(self, settings: argparse.Namespace) -> None:
        self.remind_every: int = settings.remind_every
        self.steps = 0
        self.conversation = Conversation(
            agent=get_default_agent(language_model(settings), cli_mode=True),
            workspace=str(attempt.CODE),
            persistence_dir=str(attempt.LOGS),
            callbacks=[self.count],
            max_iteration_per_run=attempt.step_limit(),
        )

    def count(self, event: Any) -> None:
        if isinstance(event, ObservationEvent):
            self.steps += 1
            if self.steps % self.remind_every == 0 or self.steps >= attempt.step_limit():
                self.conversation.pause()

    def run(self) -> str:
        """Work until the agent stops by itself or its steps are used up, and return its last state."""
        message, state = f"{attempt.briefing()}\n\n{_NOTE}\n", "paused"
        while state == "paused" and self.steps < attempt.step_limit():
            self.conversation.send_message(message + attempt.what_is_left(self.steps))
            self.conversation.run()
            message, state = "", self.conversation.state.execution_status.value
        return state


def language_model(settings: argparse.Namespace) -> Any:
    name = os.environ["MODEL"]
    provider = "anthropic" if name.startswith("claude") else "openai"
    return LLM(
        model=f"{provider}/{name}",
        base_url=os.environ[f"{provider.upper()}_BASE_URL"],
        api_key=os.environ[f"{provider.upper()}_API_KEY"],
        native_tool_calling=settings.native_tool_calling,
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--native-tool-calling", type=lambda text: text.lower() == "true")
    parser.add_argument("--remind-every", type=lambda text: max(int(text), 1))
    session = Session(parser.parse_args())
    try:
        state = session.run()
    except ConversationRunError as error:
        sys.exit(str(error))
    finally:
        session.conversation.close()
    if state not in ("finished", "paused"):
        sys.exit(f"OpenHands ended as {state}.")


if __name__ == "__main__":
    main()
