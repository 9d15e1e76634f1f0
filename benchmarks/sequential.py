"""How many attempts `sweep --until-decided` needs, beside a paired medal test of fixed size.

    python -m benchmarks.sequential REPORT.json REPORT.json REPORT.json

The reports are the seeds of one real agent. They give each competition its usual percentile and its noise.
"""

import argparse
from pathlib import Path

import numpy as np

from medalbench.catalog import Catalog
from medalbench.competitions.medals import Leaderboard, kaggle_scores
from medalbench.results.loading import load_report
from medalbench.results.sequential import CAP, SequentialTest, most_telling

POWER, MOST_PAIRS = 0.8, 400


class World:
    """An attempt's percentile is normal around its competition's mean, cut to 0-100. B's mean is `effect` higher."""

    def __init__(self, reports: list[Path]) -> None:
        attempts = load_report(reports, catalog=Catalog()).attempts
        first = {attempt.competition_id: attempt for attempt in attempts}
        self.names = list(first)
        seen = np.array([[each.percentile or 0 for each in attempts if each.competition_id == name] for name in first])
        self.means, self.spreads = seen.mean(axis=1), seen.std(axis=1, ddof=1)
        boards = {name: Leaderboard(kaggle_scores(name), first[name].is_lower_better) for name in first}
        self.bronze = np.array([boards[name].percentile(first[name].bronze_threshold) for name in first])

    def attempts(self, rng: np.random.Generator, rows: np.ndarray, effect: float = 0) -> np.ndarray:
        return np.clip(rng.normal(self.means[rows] + effect, self.spreads[rows]), 0, 100)

    def covered(self, rng: np.random.Generator, prior: str) -> np.ndarray:
        """A prior is three earlier seeds. A misleading one has them under the wrong competitions."""
        rows = np.arange(len(self.names))
        if prior == "none":
            return rows
        earlier = self.attempts(rng, np.tile(rng.permutation(rows) if prior == "misleading" else rows, (3, 1)))
        chosen = most_telling(dict(zip(self.names, earlier.T.tolist(), strict=True)), self.names)
        return np.flatnonzero(np.isin(self.names, chosen))


def sequential(
    world: World, effect: float, trials: int, prior: str = "none", cap: float = CAP, most_pairs: int = MOST_PAIRS
) -> list[tuple[str, int]]:
    """The decision and the attempts of each of some seeded experiments."""
    results = []
    for trial in range(trials):
        rng, test = np.random.default_rng(trial), SequentialTest(cap=cap)
        rows = rng.choice(world.covered(rng, prior), most_pairs)
        for difference in world.attempts(rng, rows, effect) - world.attempts(rng, rows):
            test.add(difference)
            if test.decision != "undecided":
                break
        results.append((test.decision, 2 * len(test.differences)))
    return results


def attempts_for_power(results: list[tuple[str, int]]) -> float:
    """The budget within which four experiments of five have said `better`."""
    needed = [attempts if decision == "better" else np.inf for decision, attempts in results]
    return float(np.quantile(needed, POWER, method="higher"))


def fixed_size(world: World, effect: float, trials: int, *, medals: bool = True) -> float:
    """The fewest attempts, in pairs on competitions in turn, at which a test that looks once has 80% power.

    The test is the z-test of all pairs, which may stop within a seed.
    """
    rng, count = np.random.default_rng(0), len(world.names)
    rows = np.stack([np.concatenate([rng.permutation(count) for _ in range(120)]) for _ in range(trials)])
    a, b = world.attempts(rng, rows), world.attempts(rng, rows, effect)
    differences = (b >= world.bronze[rows]).astype(float) - (a >= world.bronze[rows]) if medals else b - a
    z = differences.cumsum(axis=1) / np.sqrt(np.maximum((differences**2).cumsum(axis=1), 1e-9))
    enough = np.flatnonzero((z > 1.96).mean(axis=0) >= POWER)
    return 2.0 * (enough[0] + 1) if len(enough) else np.inf


def false_alarms(results: list[tuple[str, int]]) -> float:
    return float(np.mean([decision in ("better", "worse") for decision, _ in results]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reports", nargs="+", type=Path)
    parser.add_argument("--trials", type=int, default=400)
    arguments = parser.parse_args()
    world, trials = World(arguments.reports), arguments.trials
    for prior in ("none", "honest", "misleading"):
        results = sequential(world, 0, trials, prior)
        mean = np.mean([attempts for _, attempts in results])
        print(f"Equal agents, prior {prior}: {false_alarms(results):.1%} false alarms, {mean:.0f} attempts on average")
    print("\nAttempts for 80% power (and on average):")
    print("| gain | medals, fixed | percentile, fixed | sequential, no cap | with the cap | and a prior | misleading |")
    for effect in (2.5, 5, 10):
        cells = [f"{fixed_size(world, effect, 500, medals=medals):.0f}" for medals in (True, False)]
        for prior, cap in (("none", 100), ("none", CAP), ("honest", CAP), ("misleading", CAP)):
            results = sequential(world, effect, trials // 2, prior, cap)
            cells.append(f"{attempts_for_power(results):.0f} ({np.mean([count for _, count in results]):.0f})")
        print(f"| {effect:g} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
