"""The scaling curves as inline SVG, with a line for each report."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from markupsafe import Markup

from medalbench.results.figures import Curve
from medalbench.results.report import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LINE_COLOURS = ("#2f6fde", "#e0762b", "#1d9a6c", "#b453c9", "#d1435b", "#8a7d2a")
# A grey that reads on the light and on the dark page.
_GREY = "#80868f"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "medalbench",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.alpha": 0.25,
    "ytick.left": False,
    **dict.fromkeys(["axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color", "grid.color"], _GREY),
}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    svg: Markup


def charts_of(reports: Sequence[Report]) -> list[Chart]:
    charts = []
    if any(report.seeds > 1 for report in reports):
        caption = "A medal in at least one of k attempts. Only the answers tell in which."
        charts.append(Chart("More attempts (pass@k)", caption, _svg(lambda axes: _pass_at_k(axes, reports))))
    if longest := max(report.by_time[-1].at if report.by_time else 0 for report in reports):
        unit, size = ("hours", 3600) if longest > 7200 else ("minutes", 60) if longest > 120 else ("seconds", 1)
        svg = _svg(lambda axes: _steps(axes, [report.by_time for report in reports], size, f"{unit} an attempt"))
        charts.append(Chart("More time", "Any medal, had each attempt stopped then with its latest snapshot.", svg))
    if any(report.by_cost for report in reports):
        svg = _svg(lambda axes: _steps(axes, [report.by_cost for report in reports], 1, "dollars an attempt"))
        charts.append(Chart("More spending", "Any medal, had each attempt stopped at that cost.", svg))
    return charts


def colour_of(place: int) -> str:
    return LINE_COLOURS[place % len(LINE_COLOURS)]


def _pass_at_k(axes: "Axes", reports: Sequence[Report]) -> None:
    for place, report in enumerate(reports):
        rates = list(report.pass_at_k.values())
        axes.plot(range(1, len(rates) + 1), rates, "o-", color=colour_of(place), markersize=3.5, clip_on=False)
    axes.locator_params(axis="x", integer=True)
    axes.set_xlabel("attempts, k")


def _steps(axes: "Axes", curves: Sequence[Curve], unit: float, label: str) -> None:
    for place, curve in enumerate(curves):
        limits, rates = [step.at / unit for step in curve], [step.any_medal for step in curve]
        axes.step(limits, rates, where="post", color=colour_of(place), clip_on=False)
    axes.set_xlabel(label)


def _svg(draw: Callable[["Axes"], None]) -> Markup:
    """No text of a user's or an agent's enters a chart, so its markup is ours alone."""
    from matplotlib.figure import Figure
    from matplotlib.style import context

    with context(["default", _STYLE]):
        figure = Figure(figsize=(3.8, 2.4))
        axes = figure.add_axes((0.12, 0.19, 0.85, 0.77))
        draw(axes)
        axes.set_ylim(0, min(100, max(5, 1.15 * axes.dataLim.y1)))
        axes.locator_params(axis="y", nbins=5, integer=True)
        axes.yaxis.set_major_formatter("{x:.0f}%")
        text = io.StringIO()
        figure.savefig(
            text, format="svg", transparent=True, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    svg = text.getvalue()
    # Inside HTML it needs no prolog or namespaces, and its groups' ids would repeat between charts.
    return Markup(re.sub(r' xmlns(:\w+)?="[^"]*"|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :]))
