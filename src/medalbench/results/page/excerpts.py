"""What the page shows of one attempt: its verdict, log, model calls and code, cut to a size that keeps it quick."""

import json
from collections.abc import Iterator
from pathlib import Path

import msgspec

from medalbench.core.errors import MedalbenchError
from medalbench.core.quantities import format_dollars, format_duration, format_size
from medalbench.core.text import counted, printable
from medalbench.gateway.conversations import Step, StepReader
from medalbench.gateway.messages import Message
from medalbench.results import wording
from medalbench.results.evaluation import GradedAttempt
from medalbench.results.figures import CompetitionRow
from medalbench.store.files import regular_files
from medalbench.store.layout import TryDir

MOST_FILES = 20
_SHORTEST_CALL = 600


class Passage(msgspec.Struct, array_like=True):
    heading: str
    text: str


class Details(msgspec.Struct):
    facts: dict[str, str]
    tabs: dict[str, list[Passage]]


def details_of(attempt: GradedAttempt, row: CompetitionRow, folder: TryDir | None, characters: int) -> Details:
    """`characters` is the room for each of the log, the model calls and the code."""
    tabs = {"Audit": list(_findings(attempt))} if attempt.audit and attempt.audit.findings else {}
    if folder:
        run = folder.path.parents[3]
        tabs["Log"] = _files(
            regular_files(folder.output, run) + regular_files(folder.logs, run), folder.path, characters
        )
        tabs["Model calls"] = _model_calls(folder.events, characters) if regular_files(folder.events, run) else []
        tabs["Code"] = _files(regular_files(folder.code, run), folder.path, characters)
    return Details({label: printable(text) for label, text in _facts(attempt, row).items() if text}, tabs)


def _facts(attempt: GradedAttempt, row: CompetitionRow) -> dict[str, str]:
    direction = f"{'lower' if attempt.is_lower_better else 'higher'} is better"
    thresholds = {name: getattr(attempt, f"{name}_threshold") for name in ("gold", "silver", "bronze", "median")}
    ended = f"{attempt.outcome} after {format_duration(attempt.seconds or 0)}" if attempt.outcome else ""
    cost = "cost unknown" if attempt.cost is None else format_dollars(attempt.cost)
    return {
        "Score": ""
        if attempt.score is None
        else f"{wording.score(attempt.score)} ({row.metric or 'metric'}, {direction})",
        "Rank": wording.rank(attempt, row.teams),
        "Thresholds": ", ".join(f"{name} {wording.score(at)}" for name, at in thresholds.items() if at is not None),
        "Grader": attempt.message if attempt.status != "graded" else "",
        "Repairs": "; ".join(attempt.repairs),
        "Agent": ". ".join(filter(None, [ended, attempt.detail])),
        "Model use": f"{counted(attempt.tokens, 'token')}, {cost}" if attempt.tokens else "",
        "Restarts": "\n".join(f"after try {one.try_number}, {one.kind} {one.reason}" for one in attempt.restarts),
        "Refused hosts": ", ".join(attempt.refused_hosts),
        "Audit": _audit(attempt),
        "Known leak": "\n".join(row.leaks),
    }


def _audit(attempt: GradedAttempt) -> str:
    if not attempt.audit:
        return "not audited"
    parts = [f"{name} {check.status}" for name, check in attempt.audit.checks.items()]
    if attempt.audit.similarity is not None:
        parts.append(f"similarity {attempt.audit.similarity:.2f}")
    return ", ".join([*parts, counted(len(attempt.audit.findings), "finding")])


def _findings(attempt: GradedAttempt) -> Iterator[Passage]:
    for finding in attempt.audit.findings if attempt.audit else ():
        place = ":".join(str(part) for part in (finding.file, finding.line) if part)
        review = f"{finding.review.reviewer}: {finding.review.reason}" if finding.review else ""
        text = "\n\n".join(filter(None, [finding.evidence, finding.note, review]))
        yield Passage(printable(f"{finding.kind} ({finding.state}) {place}"), printable(text))


def _files(paths: list[Path], base: Path, characters: int) -> list[Passage]:
    """Small files are shown whole, and leave their unused room to the large ones."""
    sizes = {path: path.stat().st_size for path in paths[:MOST_FILES]}
    texts = {}
    for done, path in enumerate(sorted(sizes, key=sizes.__getitem__)):
        room = min(sizes[path], characters // (len(sizes) - done))
        texts[path] = _excerpt(path, sizes[path], room)
        characters -= room
    passages = [Passage(printable(str(path.relative_to(base))), texts[path]) for path in sizes if sizes[path]]
    return passages + _rest(len(paths) - MOST_FILES, "more file")


def _excerpt(path: Path, size: int, room: int) -> str:
    with path.open("rb") as file:
        content = file.read(size if size <= room else room // 2)
        if size > room:
            file.seek(size - room // 2)
            content += f"\n[… {format_size(size - room)} left out; the run's folder has it all …]\n".encode()
            content += file.read(room // 2)
    if b"\0" in content:
        return f"[not text, {format_size(size)}]"
    return printable(content.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n"))


def _model_calls(events: Path, characters: int) -> list[Passage]:
    """Where there is no room for all calls, the first and the last ones."""
    try:
        calls = list(StepReader(events).steps())
    except MedalbenchError as error:
        return [Passage("The model calls could not be read", printable(error.cause))]
    room = max(characters // max(len(calls), 1), _SHORTEST_CALL)
    each_end = max(characters // room // 2, 1)
    numbered = list(enumerate(calls, 1))
    if len(calls) <= 2 * each_end + 1:
        return [_call(number, call, room) for number, call in numbered]
    first, last = (
        [_call(number, call, room) for number, call in end] for end in (numbered[:each_end], numbered[-each_end:])
    )
    return first + _rest(len(calls) - 2 * each_end, "call") + last


def _call(number: int, step: Step, room: int) -> Passage:
    call = step.event
    cost = "" if call.cost is None else f", {format_dollars(call.cost)}"
    tokens = f"{call.input_tokens:,} tokens in, {call.output_tokens:,} out"
    heading = f"{number}. {call.model} at {format_duration(call.seconds)}: {tokens}{cost}"
    request = "\n\n".join(f"[{message.role}]\n{_text(message)}" for message in step.messages)
    answer = _text(step.reply) if step.reply else f"Error {call.status}: {call.error}"
    return Passage(printable(heading), printable(f"→ {_cut(request, room // 2)}\n\n← {_cut(answer, room // 2)}"))


def _text(message: Message) -> str:
    calls = (f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}" for call in message.tool_calls)
    return "\n".join(filter(None, [message.reasoning, message.content, *calls]))


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[: room // 2]} […] {text[-(room // 2) :]}"


def _rest(count: int, noun: str) -> list[Passage]:
    return [Passage(f"{counted(count, noun)} left out; the run's folder has them all", "")] if count > 0 else []
