"""AIDE's model calls, sent through the gateway. Its own back ends choose a provider's address from the model's name."""

import json
import re
from typing import Any

import attempt
import chat

_REVIEW_TRIES = 3
_AS_JSON = "Answer with one JSON object that has the keys is_bug, summary, metric and lower_is_better."


def query(system_message: str | None, user_message: str | None, func_spec: Any, model: str, **options: Any) -> Any:
    # Most models refuse a conversation without a user's turn. Those of the paper's main runs do not.
    role = "system" if user_message or model.startswith("gpt-4") else "user"
    turns = ((role, system_message), ("user", user_message))
    messages = [{"role": role, "content": _disguised(content)} for role, content in turns if content]
    if func_spec is None:
        return chat.complete(model, messages, **options)["content"], 0, 0, 0, {}
    options |= {"tools": [func_spec.as_openai_tool_dict], "tool_choice": func_spec.openai_tool_choice_dict}
    return _review(model, messages, options), 0, 0, 0, {}


def _disguised(prompt: str) -> str:
    """An obfuscated task has no id, and then AIDE's own prompts must not say where it comes from."""
    if attempt.task().get("competition_id") is not None:
        return prompt
    prompt = re.sub(r"Kaggle grandmaster attending a competition", "machine-learning expert working on a task", prompt)
    prompt = prompt.replace("win this competition", "do well at this task")
    return re.sub(r"(?i)kaggle", "machine-learning", prompt)


def _review(model: str, messages: list[dict[str, Any]], options: dict[str, Any]) -> dict[str, Any]:
    """AIDE stops on a review that lacks a field, or that turns the metric's direction."""
    review: dict[str, Any] = {}
    for _ in range(_REVIEW_TRIES):
        if review := _object_in(chat.complete(model, messages, **options)):
            break
        messages = [{**messages[0], "content": f"{messages[0]['content']}\n{_AS_JSON}"}, *messages[1:]]
    metric = review.get("metric")
    return {
        "is_bug": str(review.get("is_bug")).lower() != "false",
        "summary": str(review.get("summary") or "The reviewer gave no summary."),
        "metric": float(str(metric)) if re.fullmatch(r"-?\d+(\.\d*)?(e[-+]?\d+)?", str(metric)) else None,
        "lower_is_better": attempt.task()["metric"]["lower_is_better"],
    }


def _object_in(message: dict[str, Any]) -> dict[str, Any]:
    calls = message.get("tool_calls")
    text = str(calls[0]["function"]["arguments"] if calls else message["content"])
    try:
        return dict(json.loads(text[text.index("{") : text.rindex("}") + 1]))
    except ValueError:
        return {}
