"""Reports as PDF figures, each as wide as a column of a paper."""

import io
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from medalbench.core.text import printable
from medalbench.results import wording
from medalbench.results.figures import Curve
from medalbench.results.report import Report

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURES = ("medals", "percentile", "pass-at-k", "by-time", "by-cost")
# Okabe and Ito's colours, which colour-blind readers can tell apart. TrueType, since publishers refuse Type 3 fonts.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", ":", "-.")
_STYLE = {
    "pdf.fonttype": 42,
    "font.size": 8,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_COLUMN_INCHES = 3.3


def pdf_figures(reports: Sequence[Report]) -> Iterator[tuple[str, bytes]]:
    """The name and content of each figure for which there is data."""
    rows = 0.7 + 0.38 * len(reports)
    yield "medals.pdf", _pdf(lambda axes: _bars(axes, reports, "any_medal", "Any medal (%)"), rows)
    if any(report.suites["all"].percentile for report in reports):
        yield "percentile.pdf", _pdf(lambda axes: _bars(axes, reports, "percentile", "Mean percentile"), rows)
    height = 2.1 + 0.25 * len(reports)
    if any(report.seeds > 1 for report in reports):
        yield "pass-at-k.pdf", _pdf(lambda axes: _pass_at_k(axes, reports), height)
    if longest := max(report.by_time[-1].at if report.by_time else 0 for report in reports):
        unit, size = ("Hours", 3600) if longest > 7200 else ("Minutes", 60) if longest > 120 else ("Seconds", 1)
        curves = [report.by_time for report in reports]
        yield "by-time.pdf", _pdf(lambda axes: _steps(axes, reports, curves, size, f"{unit} an attempt"), height)
    if any(costs := [report.by_cost for report in reports]):
        yield "by-cost.pdf", _pdf(lambda axes: _steps(axes, reports, costs, 1, "Dollars an attempt"), height)


def _pdf(draw: Callable[["Axes"], None], height: float) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.style import context

    with context(["default", _STYLE]):
        figure = Figure(figsize=(_COLUMN_INCHES, height), layout="constrained")
        draw(figure.add_subplot())
        content = io.BytesIO()
        figure.savefig(content, format="pdf", metadata={"CreationDate": None})
    return content.getvalue()


def _label(report: Report, reports: Sequence[Report], width: int) -> str:
    """With what sets the report apart from the others in the figure, so that no bar or line misleads by itself."""
    shared = set.intersection(*(set(wording.caveats(one)) for one in reports)) - {report.setup.variant}
    remarks = [caveat for caveat in wording.caveats(report) if caveat not in shared]
    if len({tuple(row.id for row in one.competitions) for one in reports}) > 1:
        remarks.append(wording.covered(report))
    text = f"{report.setup.name} [{', '.join(remarks)}]" if remarks else report.setup.name
    return textwrap.fill(printable(text), width)


def _bars(axes: "Axes", reports: Sequence[Report], measure: str, title: str) -> None:
    for place, report in enumerate(reports):
        if rate := getattr(report.suites["all"], measure):
            bar = axes.barh(place, rate.mean, 0.6, xerr=rate.sem, capsize=2, color=_COLOURS[place % len(_COLOURS)])
            axes.bar_label(bar, [f"{rate.mean:.1f}"], padding=3)
    axes.set_yticks(range(len(reports)), [_label(report, reports, 24) for report in reports])
    axes.set(xlim=(0, min(100, max(5, 1.2 * axes.dataLim.x1))), ylim=(len(reports) - 0.5, -0.5), xlabel=title)
    axes.tick_params(axis="y", length=0)


def _pass_at_k(axes: "Axes", reports: Sequence[Report]) -> None:
    for place, report in enumerate(reports):
        _line(axes, place, range(1, report.seeds + 1), list(report.pass_at_k.values()), marker="o")
    axes.locator_params(axis="x", integer=True)
    _finish(axes, [_label(report, reports, 50) for report in reports], "Attempts, k", "A medal within k attempts (%)")


def _steps(axes: "Axes", reports: Sequence[Report], curves: Sequence[Curve], unit: float, title: str) -> None:
    labels = []
    for place, (report, curve) in enumerate(zip(reports, curves, strict=True)):
        if curve:
            _line(axes, place, [step.at / unit for step in curve], [step.any_medal for step in curve], steps=True)
            labels.append(_label(report, reports, 50))
    _finish(axes, labels, title, "Any medal (%)")


def _line(
    axes: "Axes", place: int, x: Sequence[float], y: Sequence[float], marker: str = "", *, steps: bool = False
) -> None:
    colour, dashes = _COLOURS[place % len(_COLOURS)], _DASHES[place % len(_DASHES)]
    style = "steps-post" if steps else "default"
    axes.plot(x, y, color=colour, linestyle=dashes, drawstyle=style, marker=marker, markersize=3, clip_on=False)


def _finish(axes: "Axes", labels: Sequence[str], x_title: str, y_title: str) -> None:
    axes.set(xlabel=x_title, ylabel=y_title, ylim=(0, min(100, max(5, 1.1 * axes.dataLim.y1))))
    axes.figure.legend(axes.lines, labels, loc="outside lower center")
