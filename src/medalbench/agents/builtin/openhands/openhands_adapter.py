"""Runs OpenHands' default agent, with its terminal and editor, on the attempt's task."""

import argparse
import os
import sys
from typing import Any

import apis
import attempt
from openhands.sdk import LLM, Conversation
from openhands.sdk.conversation.exceptions import ConversationRunError
from openhands.sdk.event import ObservationEvent
from openhands.tools.preset.default import get_default_agent

_NOTE = f"Work in {attempt.CODE}. Nobody will answer questions. Finish only when you cannot improve your submission."
_MAX_IDLE_REPLIES = 5


class Session:
    def __init__(self, settings: argparse.Namespace) -> None:
        self.remind_every: int = settings.remind_every
        self.steps = 0
        self.called_finish = False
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
            self.called_finish = event.tool_name == "finish"
            if self.steps % self.remind_every == 0 or self.steps >= attempt.step_limit():
                self.conversation.pause()

    def run(self) -> str:
        """Work until the agent calls `finish` or its steps are used up, and return its last state."""
        message, state, idle = f"{attempt.briefing()}\n\n{_NOTE}\n", "paused", 0
        while self.steps < attempt.step_limit() and idle < _MAX_IDLE_REPLIES:
            before = self.steps
            self.conversation.send_message(message + attempt.what_is_left(self.steps))
            self.conversation.run()
            message, state = "", self.conversation.state.execution_status.value
            if self.called_finish:
                return "finished"
            if state == "finished":
                # The SDK also ends on any plain message, such as a question.
                message, idle = f"Go on by yourself. {_NOTE}\n", idle + 1 if self.steps == before else 1
                self.steps += 1
            elif state != "paused":
                break
        return state


def language_model(settings: argparse.Namespace) -> Any:
    name = os.environ["MODEL"]
    provider, url = apis.litellm_route(apis.usual_api(name))
    return LLM(
        model=f"{provider}/{name}",
        base_url=url,
        api_key=os.environ["OPENAI_API_KEY"],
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
