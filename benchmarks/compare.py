"""How often `compare` claims a difference: between equal agents, and where B is truly 10 points better.

python -m benchmarks.compare
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit, logit

from medalbench.results.statistics import paired_difference

COMPETITIONS = 75
TRIALS = 2000


@dataclass(frozen=True)
class World:
    """A's chance of a medal is drawn for each competition from a beta distribution with this mean.

    `settled` is the share of the outcomes' variance that lies between competitions rather than between seeds. In the
    three seeds behind one published row (Famou-Agent, October 2025) it is 0.76.
    """

    name: str
    mean: float
    settled: float
    seeds: tuple[int, int] = (3, 3)
    concentrated: bool = False


REALISTIC = World("as in a published run", 0.44, 0.76)
ALL_LUCK = World("every competition a coin toss", 0.45, 0.001)
UNEQUAL = World("a weak agent, 1 seed against 16", 0.03, 0.05, (1, 16))
WORLDS = [
    REALISTIC,
    World("the same, the gain in few competitions", 0.44, 0.76, concentrated=True),
    World("a weak agent", 0.10, 0.5),
    ALL_LUCK,
    World("as in a published run, 1 seed each", 0.44, 0.76, (1, 1)),
    UNEQUAL,
]


@dataclass(frozen=True)
class Outcome:
    """Percentages of the trials, and the mean of the stated smallest difference."""

    claimed: float
    covered: float
    detectable: float


def simulate(world: World, gain: float, trials: int) -> Outcome:
    """B's true rate is `gain` points above A's."""
    raised = _mastered if world.concentrated else _raised
    random = np.random.default_rng(0)
    weight = 1 / world.settled - 1
    results = []
    for _ in range(trials):
        chances = random.beta(world.mean * weight, (1 - world.mean) * weight, COMPETITIONS).clip(1e-3, 1 - 1e-3)
        a, b = (
            random.random((COMPETITIONS, seeds)) < side[:, None]
            for side, seeds in zip((chances, raised(chances, gain)), world.seeds, strict=True)
        )
        test = paired_difference(a, b)
        results.append((test.significant, test.interval[0] <= gain <= test.interval[1], test.detectable_difference))
    claimed, covered, detectable = np.mean(results, axis=0)
    return Outcome(100 * claimed, 100 * covered, detectable)


def _raised(chances: NDArray[np.float64], gain: float) -> NDArray[np.float64]:
    """The odds of every competition grow by one factor."""
    odds = logit(chances)
    return expit(odds + brentq(lambda shift: 100 * (expit(odds + shift) - chances).mean() - gain, -1, 20))


def _mastered(chances: NDArray[np.float64], gain: float) -> NDArray[np.float64]:
    """One competition after another becomes a sure medal, and the rest stay as they are."""
    gained = np.minimum(np.cumsum(1 - chances), gain * COMPETITIONS / 100)
    return chances + np.diff(gained, prepend=0)


def main() -> None:
    print(f"{COMPETITIONS} competitions, {TRIALS} trials a figure")
    print(f"{'':40}  false alarms  finds 10 points  interval covers  stated smallest  finds that")
    for world in WORLDS:
        equal, better = simulate(world, 0, TRIALS), simulate(world, 10, TRIALS)
        smallest = simulate(world, equal.detectable, TRIALS)
        print(
            f"{world.name:40}{equal.claimed:13.1f}%{better.claimed:16.1f}%{better.covered:16.1f}%"
            f"{equal.detectable:17.1f}{smallest.claimed:11.1f}%"
        )


if __name__ == "__main__":
    main()
