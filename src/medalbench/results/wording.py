"""How figures and verdicts are written, the same in every output."""

from collections.abc import Iterator

from medalbench.core.quantities import format_dollars, format_duration
from medalbench.core.text import counted
from medalbench.results.comparison import Comparison
from medalbench.results.evaluation import GradedAttempt
from medalbench.results.figures import Used
from medalbench.results.report import Report
from medalbench.results.setup import conditions
from medalbench.results.statistics import FEWEST_COMPETITIONS, PairedTest, Rate

NOTHING = "–"

COLUMNS = {
    "submission_exists": "Made submission",
    "valid_submission": "Valid submission",
    "above_median": "Above median",
    "bronze_medal": "Bronze",
    "silver_medal": "Silver",
    "gold_medal": "Gold",
    "any_medal": "Any medal",
}
NO_RESULT = "no result"

MARKS = {
    "gold": ("G", "gold"),
    "silver": ("S", "silver"),
    "bronze": ("B", "bronze"),
    "above median": ("+", "above median"),
    "valid": ("·", "at or below median"),
    "invalid": ("x", "invalid"),
    "missing": ("-", "no submission"),
    "disqualified": ("D", "disqualified"),
    "error": ("!", "error, not the agent's"),
    NO_RESULT: ("?", "no result"),
}


def plus_minus(rate: Rate | None) -> str:
    if rate is None:
        return NOTHING
    return f"{rate.mean:.2f}" if rate.sem is None else f"{rate.mean:.2f} ± {rate.sem:.2f}"


def span(interval: tuple[float, float] | None) -> str:
    return f"{interval[0]:.1f} to {interval[1]:.1f}" if interval else NOTHING


def score(value: float | None) -> str:
    """With the five decimals that grading keeps, unless the number is long without them."""
    if value is None:
        return NOTHING
    if abs(value) >= 1e5:
        return f"{value:.0f}" if abs(value) < 1e9 else f"{value:.4g}"
    return f"{value:.5f}".rstrip("0").rstrip(".")


def rank(attempt: GradedAttempt | None, teams: int | None) -> str:
    """The agent is not among the teams, so a score behind them all has no place of theirs."""
    if not attempt or not attempt.rank or not teams:
        return ""
    return f"{attempt.rank:,} of {teams:,}" if attempt.rank <= teams else f"behind all {teams:,}"


def title(report: Report) -> str:
    agent, name = report.setup.agent, report.setup.name
    return f"{agent.name} ({name})" if agent and agent.name != name else name


def scope(report: Report) -> str:
    competitions, seeds = counted(len(report.competitions), "competition"), counted(report.seeds, "seed")
    data = ", unverified data" if any(attempt.unverified for attempt in report.attempts) else ""
    variant = f", {report.setup.variant}" if report.setup.variant else ""
    return f"{competitions} × {seeds}, edition {report.setup.edition}{data}{variant}"


def covered(report: Report) -> str:
    whole = report.suites["all"]
    size = counted(whole.competitions, "competition")
    return size if whole.label == size else f"{whole.label} ({whole.competitions})"


def label(report: Report) -> str:
    """The title for a row among other runs."""
    remarks = ", ".join(filter(None, [report.setup.variant, _missing(report)]))
    return f"{title(report)} [{remarks}]" if remarks else title(report)


def _missing(report: Report) -> str:
    return f"{counted(len(report.missing_attempts), 'attempt')} missing" if report.missing_attempts else ""


def caveats(report: Report) -> list[str]:
    """What a figure must not lose when it is quoted without the notes."""
    setup = report.setup
    holding = {
        f"edition {setup.edition}": setup.edition != "v1",
        setup.variant: setup.variant,
        "private split": setup.split_key_digests,
        "not isolated": setup.isolated is False,
        "unverified data": any(attempt.unverified for attempt in report.attempts),
        "accepted leaks": any(attempt.won and attempt.known_leaks for attempt in report.attempts),
        _missing(report): report.missing_attempts,
    }
    return [text for text, holds in holding.items() if holds]


def error_bars(report: Report) -> str:
    seeds = "± is the standard error over seeds: how much a rerun would move the rate."
    return (
        f"{seeds if report.seeds > 1 else 'One seed has no standard error.'} "
        "The interval is a bootstrap over competitions: how much others like them would."
    )


def card(report: Report) -> dict[str, str]:
    """The set-up card."""
    setup = report.setup
    if not setup.agent:
        recorded = "Grading reports do not record models, scaffold, network, hardware or runtime."
        return {"Read from": ", ".join(setup.sources), **conditions(setup), "Not known": recorded}
    return {
        **conditions(setup),
        "Used": used(report.used),
        "Departures": "\n".join(setup.departures) or "none from the paper",
        "Started": setup.date or NOTHING,
    }


def used(total: Used) -> str:
    tries = f" ({total.tries:,} tries)" if total.tries > total.attempts else ""
    text = f"{format_duration(total.seconds)} in {counted(total.attempts, 'attempt')}{tries}"
    cost = "cost unknown" if total.cost is None else format_dollars(total.cost)
    return f"{text}, {counted(total.tokens, 'token')}, {cost}" if total.tokens else text


def legend(report: Report) -> dict[str, tuple[str, str]]:
    """The marks that the report's grid holds."""
    used: set[str] = {attempt.verdict for attempt in report.attempts}
    return {
        verdict: mark
        for verdict, mark in MARKS.items()
        if verdict in used or (verdict == NO_RESULT and report.missing_attempts)
    }


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def difference(test: PairedTest) -> str:
    low, high = test.interval
    return f"B minus A: {test.difference:+.2f} points (95% interval {low:+.2f} to {high:+.2f}, {p_value(test.p_value)})"


def explanation(comparison: Comparison) -> Iterator[str]:
    if comparison.significant:
        better, worse = ("B", "A") if comparison.difference > 0 else ("A", "B")
        yield f"{better} wins more medals than {worse}, by more than chance explains."
    else:
        yield "The medals show no difference beyond chance. That does not show that the agents are equal."
    if test := comparison.percentile:
        higher = f"{'B' if test.difference > 0 else 'A'} ranks higher, by more than chance explains"
        found = higher if test.significant else "That is within chance"
        yield f"Percentile on {counted(comparison.ranked, 'competition')}, {difference(test)}. {found}."
    a, b = (side.setup.variant or "the usual task" for side in (comparison.a, comparison.b))
    if a != b:
        yield f"The tasks differ (A: {a}; B: {b}), so this does not show which agent is better."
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
