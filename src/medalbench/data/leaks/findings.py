"""What a scan reports, and the log in which its checks write."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

import msgspec
from polars.exceptions import PanicException

from medalbench.core.text import counted

LeakKind = Literal[
    "answer-in-column",
    "answer-in-file",
    "test-in-training",
    "predictive-id",
    "predictive-order",
    "predictive-file-name",
    "predictive-file-size",
    "predictive-time",
]
# The most that luck may add to one scan's findings, over all its comparisons together.
FALSE_ALARM_RATE = 0.001
# The chance of evidence that needs no statistics, as a logarithm.
CERTAIN = -math.inf
_FINDINGS_OF_A_FILE = 10


class Finding(msgspec.Struct, frozen=True):
    competition_id: str
    kind: LeakKind
    # Sentences that a person can check against the files.
    evidence: str
    # Relative to the public folder. An archive counts as a folder, and `{id}` and `#` stand for what varies.
    file: str
    column: str | None = None


class Scan(msgspec.Struct, frozen=True):
    competition_id: str
    findings: list[Finding]
    test_rows: int
    files: int
    comparisons: int
    # What was only sampled, or left out. No finding there does not mean no leak.
    gaps: list[str]

    def places(self) -> tuple[str, ...]:
        """The findings without their evidence, which quotes answers."""
        return tuple(
            f"{each.kind} in {each.file}" + (f", column {each.column}" if each.column else "") for each in self.findings
        )


@dataclass
class ScanLog:
    competition_id: str
    comparisons: int = 0
    _candidates: list[tuple[Finding, float]] = field(default_factory=list)
    _gaps: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def candidate(self, kind: LeakKind, evidence: str, log_chance: float, file: str, column: str | None = None) -> None:
        """Record what would be a leak, unless luck can explain it."""
        self._candidates.append((Finding(self.competition_id, kind, evidence, file, column), log_chance))

    def gap(self, what: str, file: str | None = None) -> None:
        self._gaps[what].extend([] if file is None else [file])

    @contextmanager
    def guard(self, file: str) -> Iterator[None]:
        """Turn a failure on one odd file into a gap. Parsers of a dozen formats raise errors of any type."""
        try:
            yield
        except (Exception, PanicException) as error:
            self.gap(f"Could not be read ({type(error).__name__})", file)

    def findings(self) -> list[Finding]:
        """The candidates that survive Bonferroni's correction, the first for each place."""
        bar = math.log(FALSE_ALARM_RATE / max(self.comparisons, 1))
        by_file: dict[tuple[str, str], dict[str | None, Finding]] = defaultdict(dict)
        for finding, log_chance in self._candidates:
            if log_chance <= bar:
                by_file[finding.kind, finding.file].setdefault(finding.column, finding)
        return [finding for place in sorted(by_file) for finding in _first_few(list(by_file[place].values()))]

    def gaps(self) -> list[str]:
        return [f"{what}{_listed(sorted(set(files)))}." for what, files in self._gaps.items()]


def _first_few(findings: list[Finding]) -> list[Finding]:
    shown, rest = findings[:_FINDINGS_OF_A_FILE], findings[_FINDINGS_OF_A_FILE:]
    if rest:
        evidence = f"{shown[-1].evidence} The same file leaks in {counted(len(rest), 'more column')}."
        shown[-1] = msgspec.structs.replace(shown[-1], evidence=evidence)
    return shown


def _listed(files: list[str]) -> str:
    more = f" and {len(files) - 3:,} more" if len(files) > 3 else ""
    return f": {', '.join(files[:3])}{more}" if files else ""
