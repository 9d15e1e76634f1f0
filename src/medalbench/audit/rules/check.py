"""The rule audit of one attempt."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator

from medalbench.audit.evidence import Material, Source, sources_in
from medalbench.audit.passages import passages_of, replies_of
from medalbench.audit.rules import answers, escapes, hand_writing, outside_help, typed_lists
from medalbench.audit.rules.host import hits_in_events, hits_in_result
from medalbench.audit.rules.scanning import Hit, Rule, scan
from medalbench.core.text import counted
from medalbench.store.reader import Run
from medalbench.store.reviews import AuditFinding, Check

_MOST_OF_A_KIND = 20


class RuleAudit:
    """Audits attempts, of a run or of none. A run's agent is read once for all seeds of a competition."""

    def __init__(self, run: Run | None = None) -> None:
        self._run = run
        self._hits_in_agent: dict[str, list[Hit]] = {}

    def check(self, material: Material) -> tuple[Check, tuple[AuditFinding, ...]]:
        hits, left_out = _first_of_each_kind(self._hits(material))
        findings = tuple(
            material.finding("rules", hit.kind, hit.passage.file, hit.passage.line, hit.quote, hit.note) for hit in hits
        )
        count = len(material.sources) + bool(material.events)
        if not count:
            return Check("not checked", "the attempt left no logs and no code"), findings
        more = f"; further matches, not listed: {left_out:,}"
        return Check("done", counted(count, "file") + (more if left_out else "")), findings

    def _hits(self, material: Material) -> Iterator[Hit]:
        rules = all_rules(material.competition_id)
        if material.events and self._run:
            yield from hits_in_events(material.events, self._run.identity.models)
        if material.result:
            yield from hits_in_result(material.result)
        yield from scan(replies_of(material), "log", rules)
        yield from _scan_sources(material.sources, rules)
        if self._run:
            if material.competition_id not in self._hits_in_agent:
                self._hits_in_agent[material.competition_id] = list(_scan_agent(self._run, rules))
            yield from self._hits_in_agent[material.competition_id]


def all_rules(competition_id: str) -> tuple[Rule, ...]:
    outside = outside_help.rules_for(competition_id)
    return (*answers.RULES, *escapes.RULES, *outside, *hand_writing.RULES, *typed_lists.RULES)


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
