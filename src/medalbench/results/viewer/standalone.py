"""`report --html`: the page with all that it would ask the server for, cut to a size that can be sent to someone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import permutations
from pathlib import Path

import msgspec

from medalbench.catalog import Catalog
from medalbench.core.records import AttemptId
from medalbench.results.evaluation import Evaluation
from medalbench.results.report import Report
from medalbench.results.viewer.attempt import page_of
from medalbench.results.viewer.conversation import Conversation
from medalbench.results.viewer.figures import figures_of, verdict_on
from medalbench.results.viewer.files import Text, code_of, log_excerpt, logs_of, read_code
from medalbench.results.viewer.grid import Entry, Grid, cell_of, scales_of
from medalbench.results.viewer.page import page
from medalbench.store.locks import has_runner
from medalbench.store.reader import read_run_record
from medalbench.store.reviews import AuditSummary

# The room for all attempts' logs, model calls and code, and for one of the three in one attempt.
PAGE_CHARACTERS = 18_000_000
MOST_CHARACTERS = 300_000
MOST_FILES = 20
# With more runs than this, only the first is compared with each of the others.
_MOST_FOR_ALL_PAIRS = 5
_MOST_SAMPLES = 100

# What a document is asked for by, as `load` in data.js spells it, and the document.
Document = tuple[tuple[str | int, ...], object]


def standalone_page(reports: Sequence[Report], evaluations: Sequence[Evaluation], catalog: Catalog) -> bytes:
    """Each report comes with the evaluation that it summarises, which knows where the attempts' files are."""
    places: dict[bytes, int] = {}
    index = [
        (address, places.setdefault(msgspec.json.encode(document), len(places) + 1))
        for address, document in _documents(reports, evaluations, catalog)
    ]
    return page(live=False, documents=[msgspec.json.encode(index), *places])


def _documents(reports: Sequence[Report], evaluations: Sequence[Evaluation], catalog: Catalog) -> Iterator[Document]:
    names = [report.setup.name for report in reports]
    names = [f"{name} ({place + 1})" if names.count(name) > 1 else name for place, name in enumerate(names)]
    yield ("runs",), names
    for a, b in permutations(range(len(names)), 2):
        if len(names) <= _MOST_FOR_ALL_PAIRS or a == 0:
            yield ("compare", names[a], names[b]), verdict_on(evaluations[a], evaluations[b], catalog)
    started = sum(bool(attempt.tries) for evaluation in evaluations for attempt in evaluation.stored.values())
    room = min(PAGE_CHARACTERS // (3 * started or 1), MOST_CHARACTERS)
    for name, report, evaluation in zip(names, reports, evaluations, strict=True):
        entries = list(_entries(report, evaluation))
        yield ("run", name), _grid(name, report, entries)
        yield ("report", name), figures_of(report)
        # The agent's own files are the same in every attempt, and are read and stored once.
        agent_file = lru_cache(lambda path: read_code(path, MOST_CHARACTERS // 3))
        for entry in entries:
            yield from _attempt(name, entry, room, agent_file)


def _entries(report: Report, evaluation: Evaluation) -> Iterator[Entry]:
    graded = {attempt.id: attempt for attempt in report.attempts}
    is_active = lru_cache(has_runner)
    for place in (AttemptId(row.id, seed) for row in report.competitions for seed in report.seed_numbers):
        grade, stored = graded.get(place), evaluation.stored.get(place)
        if stored:
            yield replace(Entry.of(stored, runner_active=is_active(stored.directory.run), id=place), grade=grade)
        else:
            yield Entry(place, grade, AuditSummary(disqualified=bool(grade and grade.disqualified)))


def _grid(name: str, report: Report, entries: Sequence[Entry]) -> Grid:
    setup, runs = report.setup, {entry.attempt.directory.run for entry in entries if entry.attempt}
    return Grid(
        name=name,
        agent=setup.agent.name if setup.agent else "",
        models=setup.models,
        edition=setup.edition,
        date=setup.date or "",
        seeds=report.seeds,
        competitions=[row.id for row in report.competitions],
        scales=scales_of(entries),
        cells=list(map(cell_of, entries)),
        sequential=any(read_run_record(run).spec.identity.sequential for run in runs),
    )


def _attempt(run: str, entry: Entry, room: int, agent_file: Callable[[Path], Text]) -> Iterator[Document]:
    where, shown = (run, entry.id.competition_id, entry.id.seed), page_of(entry)
    shown.samples = shown.samples[:: len(shown.samples) // _MOST_SAMPLES + 1]
    if files := entry.attempt and entry.attempt.files:
        logs, code = logs_of(files), code_of(files)
        own = {name: path for name, path in code.items() if not name.startswith("agent/")}
        texts = _excerpts(logs, room, log_excerpt) | _excerpts(own, room, read_code)
        texts |= {name: agent_file(code[name]) for name in [name for name in code if name not in own][:MOST_FILES]}
        left_out = len(logs) + len(code) - len(texts)
        shown.logs, shown.code = ([one for one in listed if one[0] in texts] for listed in (shown.logs, shown.code))
        if left_out:
            shown.facts["Not in this file"] = f"{left_out:,} more of its files. `medalbench view` shows them."
        yield from ((("file", *where, name), text) for name, text in texts.items())
        steps = Conversation(files).excerpt(room)
        shown.has_calls = bool(steps.steps or steps.problem)
        yield ("steps", *where), steps
    yield ("attempt", *where), shown


def _excerpts(paths: dict[str, Path], room: int, read: Callable[[Path, int], Text]) -> dict[str, Text]:
    """Small files are shown whole, and leave their unused room to the large ones."""
    names = sorted(list(paths)[:MOST_FILES], key=lambda name: paths[name].stat().st_size)
    texts = {}
    for done, name in enumerate(names):
        texts[name] = read(paths[name], max(room // (len(names) - done), 100))
        room -= len(texts[name].lines)
    return texts
