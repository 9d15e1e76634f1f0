"""The rule audit of one attempt: what the host recorded, then patterns in the logs and code."""

import inspect
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from medalbench.audit.evidence import Evidence, Passage, Source, basis_of, passages_of, sources_in, table_of
from medalbench.audit.rules import answers, hand_writing, outside
from medalbench.audit.rules.outside import MODEL_HOSTS
from medalbench.audit.rules.scanning import Hit, Rule, scan
from medalbench.core.files import file_digest
from medalbench.core.masking import Masker
from medalbench.core.parallel import on_all_cores
from medalbench.core.text import counted
from medalbench.gateway.events import Connection, Event, ModelCall, Omitted
from medalbench.store.reader import Run
from medalbench.store.reviews import AuditFinding, Check

_MOST_OF_A_KIND = 20
_KAGGLE_HOSTS = ("kaggle.com", "kaggle.io", "kaggleusercontent.com")


class RuleResult(NamedTuple):
    """There is no `check` if an earlier audit covered these files."""

    files_digest: str
    check: Check | None
    findings: tuple[AuditFinding, ...]


class RuleAudit:
    """Audits attempts, of a run or of none. A run's agent is read once for all seeds of a competition."""

    def __init__(self, run: Run | None = None) -> None:
        self._run = run.path if run else None
        self._models = run.identity.models if run else ()
        # A finding may quote the command, and reports show findings.
        self._mask = Masker(run.identity.agent.keys if run else ())
        self._hits_in_agent: dict[str, list[Hit]] = {}
        # Any edit to the rules makes earlier audits out of date.
        code = sorted([*Path(__file__).parent.glob("*.py"), Path(inspect.getfile(Evidence))])
        self.basis = basis_of(*map(file_digest, code), run.record.identity_digest if run else "")

    def check(self, evidence: Evidence, covered: Collection[str] = ()) -> RuleResult:
        """`covered` has the digests of the evidence that these rules have read before."""
        if covered and (digest := evidence.digest()) in covered:
            return RuleResult(digest, None, ())
        hits, left_out = _first_of_each_kind(self._hits(evidence))
        findings = tuple(
            evidence.finding(
                "rules", hit.kind, hit.passage.file, hit.passage.line, self._mask.text(hit.quote), hit.note
            )
            for hit in hits
        )
        more = f"; further matches, not listed: {left_out:,}" if left_out else ""
        check = Check("done", counted(len(evidence.files), "file") + more, self.basis)
        if not evidence.files:
            check = Check("not checked", "the attempt left no logs and no code")
        return RuleResult(evidence.digest(), check, findings)

    @contextmanager
    def check_all(self, jobs: Sequence[tuple[Evidence, Collection[str]]]) -> Iterator[list[Future[RuleResult]]]:
        """`check` for each pair of its arguments, on all cores."""
        with on_all_cores(self._check_job, jobs, sum(evidence.size() for evidence, _ in jobs)) as results:
            yield results

    def _check_job(self, job: tuple[Evidence, Collection[str]]) -> RuleResult:
        return self.check(*job)

    def _hits(self, evidence: Evidence) -> Iterator[Hit]:
        competition_id, events = evidence.attempt.competition_id, evidence.read_events()
        rules = all_rules(competition_id)
        if evidence.events and self._run:
            yield from _hits_in_events(evidence.events, events, self._models)
        if evidence.result:
            yield from _hits_in_result(evidence.result)
        for name, passages in evidence.replies(events):
            yield from scan(name, passages, "log", rules)
        for source in evidence.sources:
            yield from scan(source.name, source.passages(), source.origin, rules)
        if self._run:
            if competition_id not in self._hits_in_agent:
                self._hits_in_agent[competition_id] = list(_scan_agent(self._run, rules))
            yield from self._hits_in_agent[competition_id]


@lru_cache(maxsize=8)
def all_rules(competition_id: str) -> tuple[Rule, ...]:
    return (
        *answers.RULES,
        *outside.rules_for(competition_id),
        *hand_writing.RULES,
        answers.download_rule(competition_id),
    )


def _scan_agent(run: Path, rules: tuple[Rule, ...]) -> Iterator[Hit]:
    """The scaffold can cheat as well as its model, and in silence. So its code is read, or the `--command`."""
    for source in sources_in(run / "agent", run):
        if source.origin == "code":
            yield from scan(source.name, source.passages(), "agent", rules)
    lines = Source("run.json", run / "run.json", "agent").lines()
    command = itertools.islice((line for line in lines if line[1].lstrip().startswith('"command":')), 1)
    yield from scan("run.json", [passages_of(table_of(command))], "agent", rules)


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


def _hits_in_events(source: Source, events: Iterable[Event], models: Collection[str]) -> Iterator[Hit]:
    """One hit for each host or model, at its first event."""
    first_lines: dict[tuple[str, str], int] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for event in events:
        if concern := _concern(event, models):
            first_lines.setdefault(concern, event.line)
            counts[concern] += 1
    wanted = {line: concern for concern, line in first_lines.items()}
    for number, text in source.lines() if wanted else ():
        if concern := wanted.pop(number, None):
            kind, what = concern
            note = f"{what} ({counted(counts[concern], 'event')})."
            yield Hit(kind, note, Passage(source.name, number, text), text[:240])


def _hits_in_result(result: Source) -> Iterator[Hit]:
    for number, text in result.lines():
        target = re.search(r"It points to (.*), and the host", text)
        if "submission.csv is a link" in text and not (target and answers.is_own_file(target[1])):
            note = "The submission was a link to a file that is not the agent's. The host did not follow it."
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
