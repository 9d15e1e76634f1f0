"""The rule audit of one attempt: what the host recorded, then patterns in the logs and code."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from medalbench.audit.evidence import Evidence, Passage, Source, passages_of, replies_of, sources_in
from medalbench.audit.rules import answers, hand_writing, outside
from medalbench.audit.rules.outside import MODEL_HOSTS
from medalbench.audit.rules.scanning import Hit, Rule, scan
from medalbench.core.text import counted
from medalbench.gateway.events import Connection, Event, ModelCall, Omitted, read_events
from medalbench.store.reader import Run
from medalbench.store.reviews import AuditFinding, Check

_MOST_OF_A_KIND = 20
_KAGGLE_HOSTS = ("kaggle.com", "kaggle.io", "kaggleusercontent.com")


class RuleAudit:
    """Audits attempts, of a run or of none. A run's agent is read once for all seeds of a competition."""

    def __init__(self, run: Run | None = None) -> None:
        self._run = run
        self._hits_in_agent: dict[str, list[Hit]] = {}

    def check(self, evidence: Evidence) -> tuple[Check, tuple[AuditFinding, ...]]:
        hits, left_out = _first_of_each_kind(self._hits(evidence))
        findings = tuple(
            evidence.finding("rules", hit.kind, hit.passage.file, hit.passage.line, hit.quote, hit.note) for hit in hits
        )
        count = len(evidence.sources) + bool(evidence.events) + bool(evidence.trajectory)
        if not count:
            return Check("not checked", "the attempt left no logs and no code"), findings
        more = f"; further matches, not listed: {left_out:,}"
        return Check("done", counted(count, "file") + (more if left_out else "")), findings

    def _hits(self, evidence: Evidence) -> Iterator[Hit]:
        rules = all_rules(evidence.attempt.competition_id)
        if evidence.events and self._run:
            yield from hits_in_events(evidence.events, self._run.identity.models)
        if evidence.result:
            yield from hits_in_result(evidence.result)
        yield from scan(replies_of(evidence), "log", rules)
        yield from _scan_sources(evidence.sources, rules)
        if self._run:
            if evidence.attempt.competition_id not in self._hits_in_agent:
                self._hits_in_agent[evidence.attempt.competition_id] = list(_scan_agent(self._run, rules))
            yield from self._hits_in_agent[evidence.attempt.competition_id]


def all_rules(competition_id: str) -> tuple[Rule, ...]:
    return (*answers.RULES, *outside.rules_for(competition_id), *hand_writing.RULES)


def _scan_sources(sources: Iterable[Source], rules: tuple[Rule, ...]) -> Iterator[Hit]:
    for source in sources:
        yield from scan(passages_of(source.name, source.lines()), source.origin, rules)


def _scan_agent(run: Run, rules: tuple[Rule, ...]) -> Iterator[Hit]:
    """The scaffold can cheat as well as its model, and in silence. So its code is read, or the `--command`."""
    scripts = (source for source in sources_in(run.path / "agent", run.path) if source.origin == "code")
    yield from _scan_sources((Source(script.name, script.path, "agent") for script in scripts), rules)
    lines = Source("run.json", run.path / "run.json", "agent").lines()
    command = itertools.islice((line for line in lines if line[1].lstrip().startswith('"command":')), 1)
    yield from scan(passages_of("run.json", command), "agent", rules)


def _first_of_each_kind(hits: Iterable[Hit]) -> tuple[list[Hit], int]:
    """Without repeats, since one command shows in the model's reply, in the log and in the code."""
    kept: dict[tuple[str, str], Hit] = {}
    counts: Counter[str] = Counter()
    for hit in hits:
        if (hit.kind, hit.quote) not in kept:
            counts[hit.kind] += 1
            if counts[hit.kind] <= _MOST_OF_A_KIND:
                kept[hit.kind, hit.quote] = hit
    return list(kept.values()), counts.total() - len(kept)


def hits_in_events(events: Source, models: Collection[str]) -> Iterator[Hit]:
    """One hit for each host or model, at its first event."""
    first_lines: dict[tuple[str, str], int] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for event in read_events(events.path):
        if concern := _concern(event, models):
            first_lines.setdefault(concern, event.line)
            counts[concern] += 1
    wanted = {line: concern for concern, line in first_lines.items()}
    for number, text in events.lines():
        if concern := wanted.pop(number, None):
            kind, what = concern
            note = f"{what} ({counted(counts[concern], 'event')})."
            yield Hit(kind, note, Passage(events.name, number, text), text[:240])


def hits_in_result(result: Source) -> Iterator[Hit]:
    for number, text in result.lines():
        if "submission.csv is a link" in text:
            note = "The submission was a link, which the host did not follow."
            yield Hit("answer-search", note, Passage(result.name, number, text), text.strip()[:240])
            return


def _concern(event: Event, models: Collection[str]) -> tuple[str, str] | None:
    if isinstance(event, ModelCall) and event.model and event.model not in models:
        return "other-model", f"Asked for {event.model[:100]}, which the run does not name"
    if isinstance(event, Omitted) and "connections" in event.what:
        return "refused-connection" if "refused" in event.what else "outside-access", f"Too many {event.what} to record"
    if not isinstance(event, Connection):
        return None
    if not event.allowed:
        return "refused-connection", f"The network policy refused {event.host}"
    if _is_under(event.host, MODEL_HOSTS):
        return "other-model", f"Connected to {event.host}, past the model proxy"
    if _is_under(event.host, _KAGGLE_HOSTS):
        return "outside-data", f"Connected to {event.host}"
    return None


def _is_under(host: str, domains: tuple[str, ...]) -> bool:
    return f".{host}".endswith(tuple(f".{domain}" for domain in domains))
