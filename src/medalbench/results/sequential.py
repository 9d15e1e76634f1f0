"""A paired test that stays valid however often it is looked at, and the choice of where to run its pairs.

The test is a confidence sequence by betting (Waudby-Smith and Ramdas, 2024). For each candidate value of the mean, a
gambler bets on every new pair that the mean is higher, and another that it is lower. If the candidate is right, the
chance that either ever multiplies their stake by 40 is at most 1 in 40 (Ville's inequality).
"""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

Decision = Literal["better", "worse", "equivalent", "undecided"]

LEVEL = 0.05
DEFAULT_MARGIN = 2.0
# A pair's difference counts for at most this many points. A few competitions swing by 50 points from seed to seed,
# and would otherwise hide a steady gain on all the others.
CAP = 8.0

# The parts of their stake that the gamblers risk. Each plays all of them at once, so that none needs tuning.
_BETS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_CANDIDATES = 401
_FEWEST_COVERED = 10


class SequentialTest:
    """Takes B's percentile minus A's for pairs of attempts, on competitions drawn at random with replacement."""

    def __init__(self, margin: float = DEFAULT_MARGIN, cap: float = CAP) -> None:
        self.margin, self.cap = margin, min(100.0, max(cap, 2 * margin))
        self.differences: list[float] = []
        self._means = np.linspace(-1, 1, _CANDIDATES)[1:-1, None]
        self._wealth = np.ones((2, len(self._means), len(_BETS)))
        self._low, self._high = -self.cap, self.cap

    def add(self, difference: float) -> None:
        self.differences.append(difference)
        gain = np.clip(difference / self.cap, -1, 1) - self._means
        self._wealth[0] *= 1 + _BETS * gain / (1 + self._means)
        self._wealth[1] *= 1 - _BETS * gain / (1 - self._means)
        np.minimum(self._wealth, 1e100, out=self._wealth)
        too_low, too_high = self._wealth.mean(axis=2) >= 2 / LEVEL
        points = self.cap * self._means[:, 0].round(9)
        self._low = float(points[too_low].max(initial=self._low))
        self._high = float(points[too_high].min(initial=self._high))

    @property
    def interval(self) -> tuple[float, float]:
        """Holds the mean capped difference strictly inside, at all times at once, in 95 of 100 experiments."""
        return self._low, self._high

    @property
    def mean(self) -> float:
        """Of the differences as they were, without the cap."""
        return float(np.mean(self.differences)) if self.differences else 0.0

    @property
    def decision(self) -> Decision:
        """The plain mean must agree, so that the cap cannot hide an agent that gains a little and often crashes."""
        if -self.margin <= self._low and self._high <= self.margin and abs(self.mean) <= self.margin:
            return "equivalent"
        if self._low >= 0 and self.mean > 0:
            return "better"
        return "worse" if self._high <= 0 and self.mean < 0 else "undecided"


def most_telling(earlier: Mapping[str, Sequence[float]], competitions: Sequence[str]) -> list[str]:
    """The third of the competitions on which earlier percentiles were steadiest, and could still move both ways.

    The choice is made before the first pair, so a misleading prior costs attempts and never validity.
    """
    spreads = {name: float(np.std(each, ddof=1)) for name, each in earlier.items() if len(each) > 1}
    usual = float(np.median(list(spreads.values()))) if spreads else CAP

    def worth(name: str) -> float:
        middle = float(np.median(earlier[name])) if earlier.get(name) else 50.0
        room = min(1.0, min(middle, 100 - middle) / CAP)
        # A few seeds say little about a spread, so it is pulled towards the usual one.
        noise = np.sqrt((2 * spreads.get(name, usual) ** 2 + usual**2) / 3)
        return float(room / np.hypot(noise, CAP / 2))

    ranked = sorted(competitions, key=worth, reverse=True)
    chosen = set(ranked[: max(_FEWEST_COVERED, len(ranked) // 3)])
    return [name for name in competitions if name in chosen]
