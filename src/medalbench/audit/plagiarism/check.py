"""One attempt's code against its competition's notebooks."""

import itertools
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import msgspec

from medalbench.audit.evidence import PYTHON_SUFFIXES, Evidence, Source
from medalbench.audit.plagiarism.fingerprints import similarity
from medalbench.audit.plagiarism.notebooks import Corpus, Script, UnreadableScriptError, read_script
from medalbench.core.text import counted
from medalbench.store.reviews import AuditFinding, Check

DISQUALIFYING_SIMILARITY = 0.6
_COPIED_SHARE = 0.8
# About ten lines. Shorter notebooks are mostly imports, which any script covers.
_FEWEST_FINGERPRINTS = 30
# A copy may be split over a few files, but all of an attempt's hundreds of drafts cover much by chance.
_MOST_FILES_OF_A_COPY = 5


@dataclass(frozen=True)
class Comparison:
    check: Check
    similarity: float | None = None
    findings: tuple[AuditFinding, ...] = ()


def python_sources(evidence: Evidence) -> dict[str, Source]:
    return {source.name: source for source in evidence.sources if source.path.suffix.lower() in PYTHON_SUFFIXES}


def check_plagiarism(evidence: Evidence, corpus: Corpus) -> Comparison:
    if not corpus.notebooks:
        return Comparison(Check("not checked", corpus.remark))
    scripts, unread = [], []
    for source in python_sources(evidence).values():
        try:
            scripts.append(read_script(source.path, source.name))
        except UnreadableScriptError as error:
            unread.append(error.cause)
    scripts = [script for script in scripts if script.code.strip()]
    if not scripts:
        return Comparison(Check("not checked", unread[0] if unread else "the attempt left no Python code"))
    compared = [_compare(evidence, scripts, notebook) for notebook in corpus.notebooks]
    detail = f"{counted(len(scripts), 'file')} against {counted(len(corpus.notebooks), 'notebook')}"
    return Comparison(
        Check("not checked" if unread else "done", "; ".join(filter(None, [detail, *unread[:3], corpus.remark]))),
        max(value for value, _ in compared),
        tuple(finding for _, finding in compared if finding),
    )


def _compare(evidence: Evidence, scripts: Sequence[Script], notebook: Script) -> tuple[float, AuditFinding | None]:
    value, nearest = max(((similarity(one.prints, notebook.prints), one) for one in scripts), key=lambda pair: pair[0])
    if value > DISQUALIFYING_SIMILARITY:
        note = f"A similarity above {DISQUALIFYING_SIMILARITY} disqualifies, unless a review clears it."
        finding = _finding(evidence, "plagiarism", nearest, notebook, f"similarity {value:.3f} with", note)
        return value, msgspec.structs.replace(finding, disqualifies=True)
    if len(notebook.prints.counts) >= _FEWEST_FINGERPRINTS:
        share, holders = _covered_share(scripts, notebook)
        if share > _COPIED_SHARE:
            note = f"The notebook stands nearly whole in {', '.join(script.name for script in holders)}."
            return value, _finding(evidence, "copied-notebook", holders[0], notebook, f"covers {share:.0%} of", note)
    return value, None


def _covered_share(scripts: Sequence[Script], notebook: Script) -> tuple[float, list[Script]]:
    """How much of the notebook a few files hold between them, taking the file that adds most each time."""
    counts = notebook.prints.counts
    shared = [(script, script.prints.counts.keys() & counts.keys()) for script in scripts]
    covered: set[int] = set()
    holders: list[Script] = []
    share = 0.0
    while share <= _COPIED_SHARE and len(holders) < min(_MOST_FILES_OF_A_COPY, len(scripts)):
        best, hashes = max(shared, key=lambda pair: sum(counts[value] for value in pair[1] - covered))
        holders.append(best)
        covered |= hashes
        share = notebook.prints.covered_by(covered) / len(notebook.prints.hashes)
    return share, holders


def _finding(evidence: Evidence, kind: str, script: Script, notebook: Script, measure: str, note: str) -> AuditFinding:
    source = python_sources(evidence)[script.name]
    offset = _middle_of_longest_match(script, notebook.prints.counts)
    index = script.code.count(b"\n", 0, offset)
    quote = script.code.split(b"\n")[index].decode().strip()[:200]
    line = _line_in_notebook(source, quote) if source.path.suffix.lower() == ".ipynb" else index + 1
    return evidence.finding("plagiarism", kind, script.name, line, f"{measure} {notebook.name}, as in: {quote}", note)


def _middle_of_longest_match(script: Script, hashes: Collection[int]) -> int:
    pairs = zip(script.prints.hashes, script.prints.offsets, strict=True)
    stretches = (list(group) for shared, group in itertools.groupby(pairs, lambda pair: pair[0] in hashes) if shared)
    longest = max(stretches, key=len)
    return longest[len(longest) // 2][1]


def _line_in_notebook(source: Source, quote: str) -> int | None:
    spellings = {json.dumps(quote, ensure_ascii=escaped)[1:-1] for escaped in (True, False)}
    return next((number for number, line in source.lines() if any(one in line for one in spellings)), None)
