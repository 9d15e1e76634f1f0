"""A comparison in words."""

from collections.abc import Iterator

from medalbench.core.text import counted
from medalbench.results.comparison import Comparison
from medalbench.results.paired import FEWEST_COMPETITIONS
from medalbench.results.tables import Table


def headline(comparison: Comparison) -> str:
    low, high = comparison.interval
    p_value = "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.3f}"
    return f"B minus A: {comparison.difference:+.2f} points (95% interval {low:+.2f} to {high:+.2f}, {p_value})"


def explanation(comparison: Comparison) -> Iterator[str]:
    if comparison.significant:
        better, worse = ("B", "A") if comparison.difference > 0 else ("A", "B")
        yield f"{better} wins more medals than {worse}, by more than chance explains."
    else:
        yield "These runs show no difference beyond chance. That does not show that the agents are equal."
    if comparison.detectable_difference is None:
        yield f"With fewer than {FEWEST_COMPETITIONS} competitions, no difference can be told from chance."
    else:
        if not comparison.moved:
            yield "No competition moved, so the interval has no width and says nothing of rare differences."
        yield (
            f"With this many seeds, the smallest difference that would usually show is about "
            f"{comparison.detectable_difference:.1f} points, or more if it lies in few competitions."
        )
    if comparison.setup_differences is None:
        yield "Grading reports record no set-up, so what else differed is not known."
    elif not comparison.setup_differences:
        yield "The recorded set-ups are the same."
    for letter, side in (("A", comparison.a), ("B", comparison.b)):
        if side.left_out:
            yield f"Left out of {letter}: {counted(len(side.left_out), 'competition')} ({', '.join(side.left_out)})."


def moved(comparison: Comparison) -> Table | None:
    seeds_a, seeds_b = comparison.a.seeds, comparison.b.seeds
    rows = [
        [move.competition_id, f"{move.medals_a}/{seeds_a}", f"{move.medals_b}/{seeds_b}", f"{move.difference:+.0f}"]
        for move in comparison.moved
    ]
    return Table("Competitions that moved (seeds with a medal)", ["", "A", "B", "Points"], rows) if rows else None


def setup_differences(comparison: Comparison) -> Table | None:
    rows = [[label, *pair] for label, pair in (comparison.setup_differences or {}).items()]
    return Table("What differed in the set-ups", ["", "A", "B"], rows, text_columns=3) if rows else None
