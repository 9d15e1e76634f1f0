from pathlib import Path
from typing import Annotated

import typer

from medalbench.catalog import Catalog, Selection
from medalbench.cli import options
from medalbench.core.errors import UsageError
from medalbench.core.files import to_json
from medalbench.core.progress import tell


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="RUN|REPORT.json...", show_default=False)],
    ids: options.IdsOption = None,
    suites: options.SuiteOption = None,
    lite: options.LiteOption = False,
    everything: options.AllOption = False,
    list_file: options.ListOption = None,
    as_json: options.JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each attempt.")] = False,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, with a leaderboard row.")] = False,
    html: Annotated[Path | None, typer.Option("--html", metavar="FILE", help="Also write a page to this file.")] = None,
    after: Annotated[
        str | None, typer.Option(metavar="DATE", help="Split the rates at a model's cut-off, by competitions' ends.")
    ] = None,
    edition: Annotated[str | None, typer.Option(help="Refuse results of any other edition.")] = None,
    data_dir: options.DataDirOption = None,
    competitions_dirs: options.CompetitionsDirOption = None,
) -> None:
    """Show medal rates with their error bars.

    Grading reports named as files are the seeds of one result. Runs, and folders of grading reports, stand side by
    side. With a selection, every selected competition counts, attempted or not.
    """
    from medalbench.results.loading import load_report

    if as_json + as_csv + as_markdown > 1:
        raise UsageError("Only one format can be printed at a time.", "Give one of --json, --csv and --markdown.")
    selection = Selection(ids, suites, lite, everything, list_file)
    wanted = options.parse_edition(edition) if edition else None
    report = load_report(paths, selection, Catalog(competitions_dirs), data_dir, edition=wanted, html=html, after=after)
    if as_json:
        print(to_json(report))
    elif as_csv:
        from medalbench.results.spreadsheet import to_csv

        print(to_csv([report, *report.beside]), end="")
    elif as_markdown:
        from medalbench.results.markdown import to_markdown

        print(to_markdown([report, *report.beside]), end="")
    else:
        from medalbench.results.terminal import print_reports

        print_reports([report, *report.beside])
    if html:
        tell(f"Wrote {html}")
