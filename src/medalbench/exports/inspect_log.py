"""A run as one log of Inspect, in which a competition is a sample and a seed is an epoch."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from inspect_ai import log as logs
from inspect_ai import model as models
from inspect_ai.event import ModelEvent, ToolEvent
from inspect_ai.scorer import Score
from inspect_ai.tool import ToolCall, ToolCallError, ToolInfo, ToolParams
from msgspec import to_builtins

from medalbench import __version__
from medalbench.core.records import Grade
from medalbench.exports.attempts import Export, scores_of
from medalbench.gateway.conversations import Conversation, Step
from medalbench.gateway.messages import Message, Tool
from medalbench.grading.reference_format import VARIANT_FIELDS
from medalbench.results.evaluation import GradedAttempt
from medalbench.results.loading import load_report

SCORER = "medals"


def write(export: Export, folder: Path) -> list[Path]:
    """Write `NAME.eval`, named after the run's folder."""
    record, identity = export.run.record, export.run.identity
    samples = [_sample(export, attempt) for attempt in export.attempts]
    names = list(dict.fromkeys(attempt.competition_id for attempt in export.attempts))
    spec = logs.EvalSpec(
        run_id=record.run_id,
        task_id=record.run_id,
        created=record.created_at,
        task="medalbench/mle_bench",
        task_args={name: value for name in ("edition", *VARIANT_FIELDS) if (value := getattr(identity, name))},
        solver=identity.agent.name,
        dataset=logs.EvalDataset(name="MLE-bench", samples=len(names), sample_ids=names),
        model=identity.models[0] if identity.models else "none",
        config=logs.EvalConfig(epochs=identity.seeds),
        packages={"medalbench": record.versions.get("medalbench", __version__)},
    )
    completed = sum(sample.error is None for sample in samples)
    results = logs.EvalResults(total_samples=identity.attempts, completed_samples=completed, scores=_rates(export))
    stats = logs.EvalStats(started_at=record.created_at, completed_at=max(each.completed_at for each in samples))
    status = "success" if all(attempt.finished for attempt in export.run.attempts) else "cancelled"
    path = folder / f"{export.run.path.resolve().name}.eval"
    draft = path.with_name(f".{path.stem}.tmp")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        log = logs.EvalLog(status=status, eval=spec, results=results, stats=stats, samples=samples)
        logs.write_eval_log(log, draft, format="eval")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return [path]


def score_of(grade: Grade) -> Score:
    """The medals and the reward are the values, the competition's own score is the answer, and the grade is kept."""
    answer = None if grade.score is None else str(grade.score)
    metadata = {name: to_builtins(getattr(grade, name)) for name in Grade.__struct_fields__}
    return Score(value=scores_of(grade), answer=answer, explanation=grade.message, metadata=metadata)


def _rates(export: Export) -> list[logs.EvalScore]:
    """The figures of `report`. Attempts that a filter or a sequential test chose give none."""
    if export.filtered or export.run.identity.sequential:
        return []
    figures, scores = load_report([export.run.path]).suites["all"], []
    for name in ("any_medal", "gold_medal", "silver_medal", "bronze_medal", "above_median", "valid_submission"):
        rate = getattr(figures, name)
        percentages = {"mean": rate.mean} | ({} if rate.sem is None else {"stderr": rate.sem})
        metrics = {key: logs.EvalMetric(name=key, value=round(each / 100, 4)) for key, each in percentages.items()}
        scores.append(logs.EvalScore(name=name, scorer=SCORER, metrics=metrics))
    return scores


def _sample(export: Export, attempt: GradedAttempt) -> logs.EvalSample:
    """Its messages are the longest conversation, and its events every call of them all."""
    conversations, result = export.conversations(attempt), export.results[attempt.id]
    began = datetime.fromisoformat(result.started_at)
    events = [event for conversation in conversations for event in _events(conversation, began)]
    main = max(conversations, key=lambda conversation: len(conversation.steps), default=Conversation(0))
    usage: dict[str, models.ModelUsage] = {}
    for step in (step for conversation in conversations for step in conversation.steps):
        usage[step.event.model] = usage.get(step.event.model, models.ModelUsage()) + _usage(step)
    ours = attempt.status == "error" or attempt.outcome == "harness_error"
    error = logs.EvalError(message=attempt.detail or attempt.message, traceback="", traceback_ansi="")
    return logs.EvalSample(
        id=attempt.competition_id,
        epoch=attempt.seed - export.run.identity.first_seed + 1,
        input=next((each.content for each in main.messages if each.role == "user"), attempt.competition_id),
        target="",
        messages=list(map(_message, main.messages)),
        output=_output(main.steps[-1]) if main.steps else models.ModelOutput(),
        scores=None if attempt.status == "error" else {SCORER: score_of(attempt)},
        metadata={name: getattr(attempt, name) for name in ("seed", "outcome", "detail", "disqualified")},
        events=sorted(events, key=lambda event: event.timestamp),
        model_usage=usage,
        started_at=result.started_at,
        completed_at=result.ended_at,
        total_time=result.seconds,
        error=error if ours else None,
    )


def _events(conversation: Conversation, began: datetime) -> Iterator[ModelEvent | ToolEvent]:
    history: list[models.ChatMessage] = []
    arguments: dict[str, dict[str, Any]] = {}
    tools = {tool.name: _tool(tool) for tool in conversation.tools}
    for step in conversation.steps:
        call, seconds = step.event, max(0.0, step.event.seconds - step.event.duration)
        start = datetime.fromisoformat(step.started_at) if step.started_at else began + timedelta(seconds=seconds)
        common = {"timestamp": start, "working_start": seconds, "metadata": {"conversation": conversation.number}}
        for each in (message for message in step.messages if message.role == "tool"):
            given = arguments.get(each.tool_call_id, {})
            yield ToolEvent(id=each.tool_call_id, function=each.name, arguments=given, result=each.content, **common)
        history = [*map(_message, step.context)] if step.context else [*history, *map(_message, step.messages)]
        output = _output(step)
        yield ModelEvent(
            model=call.model,
            input=history,
            tools=[tools[tool.name] for tool in step.tools],
            tool_choice="auto",
            config=models.GenerateConfig(extra_body=step.settings or None),
            output=output,
            error=None if step.reply else call.error or f"Status {call.status}",
            completed=start + timedelta(seconds=call.duration),
            working_time=call.duration,
            **common,
        )
        if step.reply:
            history = [*history, output.message]
            arguments = {each.id: each.arguments for each in step.reply.tool_calls}


def _output(step: Step) -> models.ModelOutput:
    choices = []
    if step.reply:
        cut_off = step.finish_reason.lower() in ("length", "max_tokens", "max_output_tokens", "incomplete")
        reason = "max_tokens" if cut_off else "tool_calls" if step.reply.tool_calls else "stop"
        choices.append(models.ChatCompletionChoice(message=_message(step.reply), stop_reason=reason))
    return models.ModelOutput(model=step.event.model, choices=choices, usage=_usage(step), time=step.event.duration)


def _usage(step: Step) -> models.ModelUsage:
    """Inspect counts cached tokens apart from the other input."""
    call = step.event
    return models.ModelUsage(
        input_tokens=call.input_tokens - call.cached_tokens,
        input_tokens_cache_read=call.cached_tokens,
        output_tokens=call.output_tokens,
        total_tokens=call.input_tokens + call.output_tokens,
        total_cost=call.cost,
    )


def _message(message: Message) -> models.ChatMessage:
    if message.role == "system":
        return models.ChatMessageSystem(content=message.content)
    if message.role == "user":
        return models.ChatMessageUser(content=message.content)
    if message.role == "tool":
        error = ToolCallError("unknown", message.content) if message.is_error else None
        return models.ChatMessageTool(
            content=message.content, tool_call_id=message.tool_call_id, function=message.name, error=error
        )
    parts = [models.ContentReasoning(reasoning=message.reasoning), models.ContentText(text=message.content)]
    calls = [ToolCall(call.id, call.name, call.arguments) for call in message.tool_calls]
    return models.ChatMessageAssistant(
        content=parts if message.reasoning else message.content, tool_calls=calls or None
    )


def _tool(tool: Tool) -> ToolInfo:
    """Inspect knows only a part of JSON Schema. A schema beyond it is kept among the tool's options."""
    with suppress(ValueError):
        return ToolInfo(name=tool.name, description=tool.description, parameters=ToolParams(**tool.parameters))
    return ToolInfo(name=tool.name, description=tool.description, options={"parameters": tool.parameters})
