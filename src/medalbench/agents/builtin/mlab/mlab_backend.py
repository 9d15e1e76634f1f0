"""MLAgentBench's model calls, sent through the gateway.

Its own LLM module loads torch, downloads a tokenizer and needs clients that no longer exist, so this takes its place.
"""

import os
import sys
import types
from typing import Any

import chat


def install(max_tokens: int) -> None:
    from MLAgentBench.schema import TooLongPromptError

    def complete(prompt: str, *_: Any, temperature: float = 0.2, **__: Any) -> str:
        messages = [{"role": "user", "content": prompt}]
        options: dict[str, Any] = {"temperature": temperature, "max_tokens": max_tokens, "stop": ["Observation:"]}
        try:
            text = str(chat.complete(os.environ["MODEL"], messages, **options)["content"])
        except chat.TooLongError as error:
            raise TooLongPromptError from error
        except chat.ModelError as error:
            # MLAB would catch an ordinary exception and call again.
            sys.exit(str(error))
        return text.partition("Observation:")[0]

    def complete_fast(prompt: str, **_: Any) -> str:
        return complete(prompt, temperature=0.01)

    _provide(
        "MLAgentBench.LLM", complete_text=complete, complete_text_fast=complete_fast, complete_text_claude=complete
    )
    _provide("anthropic", AI_PROMPT="\n\nAssistant:", HUMAN_PROMPT="\n\nHuman:")


def _provide(name: str, **members: object) -> None:
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(members)
