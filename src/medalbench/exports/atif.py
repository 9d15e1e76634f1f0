"""Attempts in Harbor's Agent Trajectory Interchange Format."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from medalbench.core.files import write_record
from medalbench.exports.attempts import Export, function_schema, grade_record
from medalbench.gateway.apis import Json
from medalbench.gateway.conversations import Conversation, Step
from medalbench.gateway.messages import Message
from medalbench.results.evaluation import GradedAttempt

SCHEMA_VERSION = "ATIF-v1.8"


def write(export: Export, folder: Path) -> list[Path]:
    """Write `ID/seed-N/trajectory.json` for each attempt in which a model replied."""
    written = []
    for attempt in export.attempts:
        if conversations := export.conversations(attempt, prompt_token_ids=True):
            written.append(folder / attempt.id.name / "trajectory.json")
            write_record(written[-1], _attempt(export, attempt, conversations))
    if not written:
        raise export.nothing_recorded()
    return written


def _attempt(export: Export, attempt: GradedAttempt, conversations: list[Conversation]) -> Json:
    """The longest conversation is the trajectory. Each other is embedded, and linked from the step that it followed."""
    main = max(conversations, key=lambda conversation: len(conversation.steps))
    others = [conversation for conversation in conversations if conversation is not main]
    root = _trajectory(export, attempt, main)
    embedded = [_trajectory(export, attempt, conversation) for conversation in others]
    for conversation, trajectory in zip(others, embedded, strict=True):
        began = conversation.steps[0].number
        earlier = [step for step in root["steps"] if step.get("extra", {}).get("call", began) < began]
        link = {"subagent_trajectory_ref": [{"trajectory_id": trajectory["trajectory_id"]}]}
        _observe(earlier[-1] if earlier else root["steps"][0], link)
    root["final_metrics"] = _totals([step for conversation in conversations for step in conversation.steps])
    root["extra"] |= {"competition_id": attempt.competition_id, "seed": attempt.seed, "grade": grade_record(attempt)}
    return root | _stated(subagent_trajectories=embedded)


def _trajectory(export: Export, attempt: GradedAttempt, conversation: Conversation) -> Json:
    agent, session = export.run.identity.agent, f"{export.run.record.run_id}/{attempt.id.name}"
    failed = [step for step in conversation.steps if not step.reply]
    failures = [{"call": step.number, "status": step.event.status, "error": step.event.error} for step in failed]
    return {
        "schema_version": SCHEMA_VERSION,
        "session_id": session,
        "trajectory_id": f"{session}/conversation-{conversation.number}",
        "agent": {
            "name": agent.name,
            "version": agent.digest[:12],
            "model_name": conversation.steps[0].event.model,
            **_stated(tool_definitions=list(map(function_schema, conversation.tools))),
        },
        "steps": _steps(conversation),
        "final_metrics": _totals(conversation.steps),
        "extra": _stated(failed_calls=failures),
    }


def _steps(conversation: Conversation) -> list[Json]:
    """A tool's result goes into the step that made the call."""
    steps: list[Json] = []
    callers: dict[str, Json] = {}
    for message, fields in _turns(conversation):
        if message.role == "tool" and steps:
            caller = callers.get(message.tool_call_id)
            result = _stated(source_call_id=caller and message.tool_call_id, extra=_stated(is_error=message.is_error))
            _observe(caller or steps[-1], {"content": message.content, **result})
            continue
        source = {"assistant": "agent", "system": "system"}.get(message.role, "user")
        steps.append({"step_id": len(steps) + 1, "source": source, "message": message.content, **fields})
        if source == "agent":
            calls = [
                {"tool_call_id": call.id, "function_name": call.name, "arguments": call.arguments}
                for call in message.tool_calls
            ]
            steps[-1] |= _stated(reasoning_content=message.reasoning, tool_calls=calls)
            callers |= dict.fromkeys((call.id for call in message.tool_calls), steps[-1])
    return steps


def _turns(conversation: Conversation) -> Iterator[tuple[Message, Json]]:
    for step in conversation.steps:
        time = _stated(timestamp=step.started_at)
        for message in step.messages:
            # A turn of the model that arrives in a request was not generated in this conversation.
            yield message, time | _stated(is_copied_context=message.role == "assistant")
        if step.reply:
            extra = _stated(call=step.number, finish_reason=step.finish_reason, history_rewritten=bool(step.context))
            yield step.reply, time | {"model_name": step.event.model, "metrics": _metrics(step), "extra": extra}


def _metrics(step: Step) -> Json:
    return {
        "prompt_tokens": step.event.input_tokens,
        "completion_tokens": step.event.output_tokens,
        "cached_tokens": step.event.cached_tokens,
        "cost_usd": step.event.cost,
        **_stated(prompt_token_ids=step.prompt_token_ids, completion_token_ids=step.token_ids, logprobs=step.logprobs),
    }


def _totals(steps: list[Step]) -> Json:
    calls = [step.event for step in steps]
    priced = all(call.cost is not None for call in calls if call.input_tokens or call.output_tokens)
    return {
        "total_prompt_tokens": sum(call.input_tokens for call in calls),
        "total_completion_tokens": sum(call.output_tokens for call in calls),
        "total_cached_tokens": sum(call.cached_tokens for call in calls),
        "total_cost_usd": sum(call.cost or 0.0 for call in calls) if priced else None,
    }


def _observe(step: Json, result: Json) -> None:
    step.setdefault("observation", {"results": []})["results"].append(result)


def _stated(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}
