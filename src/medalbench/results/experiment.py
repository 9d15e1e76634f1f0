"""A sweep that runs until it is decided: its stored plan, the pairs that come next, and the verdict so far."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec

from medalbench.catalog import Catalog
from medalbench.core.files import read_record
from medalbench.core.text import counted
from medalbench.grading import reward_of
from medalbench.results.sequential import Decision, SequentialTest, most_telling
from medalbench.store.layout import AttemptDir
from medalbench.store.reader import load_attempt

FORMAT_VERSION = 1
FILE_NAME = "sweep.json"


class Design(msgspec.Struct, frozen=True, kw_only=True):
    """`sweep.json`, written before the first attempt, so that nothing in it can be chosen by the results."""

    format_version: int = FORMAT_VERSION
    # The folders of the two runs.
    a: str
    b: str
    margin: float
    covered: tuple[str, ...]
    first_seed: int = 0
    # The competition of each pair, in order. A competition's pairs take its seeds in turn.
    draws: tuple[str, ...] = ()

    def with_pairs(self, count: int) -> "Design":
        more = random.choices(self.covered, k=max(0, count - len(self.draws)))
        return msgspec.structs.replace(self, draws=(*self.draws, *more))

    @property
    def seeds(self) -> int:
        return max(Counter(self.draws).values())


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """Whether B is better than A. `difference` is the plain mean in percentile points; `interval` is of the capped."""

    decision: Decision
    a: str
    b: str
    pairs: int
    difference: float
    interval: tuple[float, float]
    cap: float
    margin: float
    competitions: tuple[str, ...]


def read_design(folder: Path) -> Design | None:
    path = folder / FILE_NAME
    return read_record(path, Design, newest_version=FORMAT_VERSION) if path.is_file() else None


def covered_by(priors: Sequence[Path], competitions: Sequence[str], catalog: Catalog) -> tuple[str, ...]:
    """The competitions to run: all, or those that earlier runs or grading reports show to be the most telling."""
    from medalbench.results.loading import load_evaluations

    earlier = defaultdict(list)
    for evaluation in load_evaluations(priors, catalog) if priors else ():
        for attempt in evaluation.attempts:
            if not attempt.our_fault:
                earlier[attempt.competition_id].append(100 * reward_of(attempt))
    return tuple(most_telling(earlier, competitions) if earlier.keys() & competitions else competitions)


class Experiment:
    """Pairs count in the order in which they were drawn, since a quick result is no random one."""

    def __init__(self, folder: Path, design: Design, ahead: int = 4) -> None:
        self._design, self._ahead = design, ahead
        self._test = SequentialTest(design.margin)
        self._pairs: list[list[AttemptDir]] = []
        drawn: Counter[str] = Counter()
        for name in design.draws:
            seed = design.first_seed + drawn[name]
            self._pairs.append([AttemptDir(folder / run, name, seed) for run in (design.a, design.b)])
            drawn[name] += 1

    def next_attempts(self) -> list[AttemptDir]:
        """The next pair that has not begun. There is none once the test is decided, or far ahead of its results."""
        if self.verdict().decision == "undecided":
            counted_pairs = len(self._test.differences)
            for pair in self._pairs[counted_pairs : counted_pairs + self._ahead]:
                if unstarted := [attempt for attempt in pair if not load_attempt(attempt).tries]:
                    return unstarted
        return []

    def verdict(self) -> Verdict:
        test, design = self._test, self._design
        while test.decision == "undecided" and len(test.differences) < len(self._pairs):
            a, b = map(_percentile, self._pairs[len(test.differences)])
            if a is None or b is None:
                break
            test.add(b - a)
        return Verdict(
            decision=test.decision,
            a=design.a,
            b=design.b,
            pairs=len(test.differences),
            difference=round(test.mean, 2),
            interval=(round(test.interval[0], 2), round(test.interval[1], 2)),
            cap=test.cap,
            margin=design.margin,
            competitions=design.covered,
        )


def _percentile(directory: AttemptDir) -> float | None:
    attempt = load_attempt(directory)
    graded = attempt.finished and attempt.grade and attempt.grade.status != "error"
    return 100 * reward_of(attempt.grade) if graded and attempt.grade else None


def format_verdict(verdict: Verdict) -> str:
    headline = {
        "better": "B is better than A.",
        "worse": "B is worse than A.",
        "equivalent": f"A and B are within the margin of {verdict.margin:g} points.",
        "undecided": "Undecided. Repeat the sweep to go on, with more `seeds` if it has used them up.",
    }[verdict.decision]
    low, high = verdict.interval
    return "\n".join(
        [
            f"A: {verdict.a}\nB: {verdict.b}\n",
            headline,
            f"Over {counted(verdict.pairs, 'pair')}, B's percentile minus A's was {verdict.difference:+.1f} points. "
            f"With each pair capped at ±{verdict.cap:g}, the mean lies between {low:+.1f} and {high:+.1f} (95%).",
            f"This covers {counted(len(verdict.competitions), 'competition')}: {', '.join(verdict.competitions)}.",
            "These runs stop when the test is decided, so they give no benchmark figure.",
        ]
    )
