"""Filling the page's template. Jinja escapes all text, and the page's policy lets only our own script run."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

import jinja2
import msgspec
from markupsafe import Markup

from medalbench.core.text import printable
from medalbench.results import tables, wording
from medalbench.results.evaluation import Evaluation, GradedAttempt
from medalbench.results.page.charts import charts_of, colour_of
from medalbench.results.page.excerpts import details_of
from medalbench.results.page.grid import grid_of
from medalbench.results.report import Report

# The room for all attempts' logs, model calls and code, and for one of the three in one attempt.
PAGE_CHARACTERS = 18_000_000
MOST_CHARACTERS = 300_000


def render_page(reports: Sequence[Report], evaluations: Sequence[Evaluation]) -> str:
    """Each report comes with the evaluation that it summarises, which knows where the attempts' files are."""
    with_files = sum(len(evaluation.attempts) for evaluation in evaluations if evaluation.stored)
    characters = min(PAGE_CHARACTERS // (3 * with_files or 1), MOST_CHARACTERS)
    rows = [{row.id: row for row in report.competitions} for report in reports]

    def details(place: int, attempt: GradedAttempt) -> Markup:
        stored = evaluations[place].stored.get(attempt.id)
        folder = stored.files if stored else None
        content = msgspec.json.encode(details_of(attempt, rows[place][attempt.competition_id], folder, characters))
        # Only "<" can end the element that holds this JSON.
        return Markup(content.decode().replace("<", "\\u003c"))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(tables=tables, wording=wording, marks=wording, grid_of=grid_of, colour_of=colour_of)
    script = _asset("page.js")
    return environment.get_template("page.html").render(
        reports=reports,
        charts=charts_of(reports),
        details=details,
        style=_asset("page.css") + _asset("grid.css"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "assets" / name).read_text(encoding="utf-8"))
