"""From paths to reports and comparisons."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from medalbench.catalog import Catalog, Selection
from medalbench.catalog.selection import split_names
from medalbench.core.errors import UsageError
from medalbench.core.files import write_atomically
from medalbench.core.records import Edition
from medalbench.data.layout import DataDir
from medalbench.results.comparison import Comparison, compare
from medalbench.results.competitions import leaderboards_at_hand
from medalbench.results.evaluation import Evaluation
from medalbench.results.report import Report, summarise
from medalbench.results.sources import load_evaluations


def load_report(
    paths: Sequence[Path],
    selection: Selection | None = None,
    catalog: Catalog | None = None,
    data_dir: Path | None = None,
    *,
    edition: Edition | None = None,
    html: Path | None = None,
) -> Report:
    """The report of the first run, with those of the others `beside` it. With `html`, also write the page there.

    `data_dir` is only searched for leaderboards. `edition` is the one that the results must be of.
    """
    if html and html.exists() and (html.is_dir() or html.suffix.lower() not in (".html", ".htm")):
        raise UsageError(f"{html} is there already, and is not a page.", "Give --html a file such as report.html.")
    catalog = catalog or Catalog()
    evaluations = load_evaluations(paths)
    _refuse_other_edition(evaluations, edition)
    if selected := _selected(selection, catalog, evaluations):
        evaluations = [evaluation.on(selected) for evaluation in evaluations]
    reports = [
        summarise(one, catalog, leaderboards_at_hand(one, catalog, DataDir.at(data_dir or one.data_dir)))
        for one in evaluations
    ]
    if html:
        from medalbench.results.page.render import render_page

        write_atomically(html, render_page(reports, evaluations))
    return msgspec.structs.replace(reports[0], beside=tuple(reports[1:]))


def load_comparison(
    a: Path,
    b: Path,
    selection: Selection | None = None,
    catalog: Catalog | None = None,
    *,
    edition: Edition | None = None,
) -> Comparison:
    """Each side is a run, a grading report, or a folder of grading reports."""
    catalog = catalog or Catalog()
    sides = load_evaluations([a]) + load_evaluations([b])
    _refuse_other_edition(sides, edition)
    return compare(sides[0], sides[1], catalog, _selected(selection, catalog, sides))


def _selected(selection: Selection | None, catalog: Catalog, evaluations: Sequence[Evaluation]) -> list[str]:
    """A competition that the results hold can be named even where the catalog does not know it."""
    if not selection:
        return []
    attempted = {name for evaluation in evaluations for name in evaluation.competitions}
    typed = [name for text in selection.ids or () for name in split_names(text)]
    selected = [name for name in typed if name in attempted]
    rest = replace(selection, ids=[name for name in typed if name not in attempted])
    selected += catalog.select(rest) if rest or not selected else []
    for evaluation in evaluations:
        if set(selected).isdisjoint(evaluation.competitions):
            raise UsageError(
                f"{evaluation.setup.name} has none of the selected competitions.",
                f"Leave the selection out, or choose among its own, such as {evaluation.competitions[0]}.",
            )
    return selected


def _refuse_other_edition(evaluations: Sequence[Evaluation], edition: Edition | None) -> None:
    for setup in (evaluation.setup for evaluation in evaluations):
        if edition not in (None, setup.edition):
            raise UsageError(f"{setup.name} is of edition {setup.edition}, not {edition}.", "Leave --edition out.")
