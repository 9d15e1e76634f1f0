from pathlib import Path
from typing import Annotated

import typer

from medalbench.catalog import Catalog, Selection
from medalbench.cli import options
from medalbench.core.errors import UsageError
from medalbench.core.files import to_json
from medalbench.core.progress import tell
from medalbench.core.text import printable


def command(
    paths: Annotated[list[Path], typer.Argument(metavar="RUN|REPORT.json...", show_default=False)],
    selection: Selection,
    as_json: options.JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each attempt.")] = False,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, with a leaderboard row.")] = False,
    html: Annotated[Path | None, typer.Option("--html", metavar="FILE", help="Also write a page to this file.")] = None,
    paper: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write LaTeX tables, PDF figures and the method here.")
    ] = None,
    against: options.AgainstOption = None,
    after: Annotated[
        str | None, typer.Option(metavar="DATE", help="Split the rates at a model's cut-off, by competitions' ends.")
    ] = None,
    edition: Annotated[str | None, typer.Option(help="Refuse results of any other edition.")] = None,
    data_dir: options.DataDirOption = None,
    competitions_dirs: options.CompetitionsDirOption = None,
) -> None:
    """Show medal rates and percentiles with their error bars.

    Grading reports named as files are the seeds of one result. Runs, or a folder of them, stand side by side
    and are tested in pairs; those of one set-up pool. With a selection, every selected competition counts, attempted
    or not.
    """
    from medalbench.results.experiment import Experiment, format_verdict, read_design
    from medalbench.results.loading import load_report

    if as_json + as_csv + as_markdown > 1:
        raise UsageError("Only one format can be printed at a time.", "Give one of --json, --csv and --markdown.")
    wants_figures = as_csv or as_markdown or html or paper or against or after or selection
    if len(paths) == 1 and not wants_figures and (design := read_design(paths[0])):
        verdict = Experiment(paths[0], design).verdict()
        print(to_json({"verdict": verdict}) if as_json else printable(format_verdict(verdict)))
        return
    wanted = options.parse_edition(edition) if edition else None
    report = load_report(
        paths,
        selection,
        Catalog(competitions_dirs),
        data_dir,
        edition=wanted,
        html=html,
        after=after,
        against=against or (),
    )
    if paper:
        from medalbench.results.paper import write_for_paper

        tell(f"Wrote {', '.join(path.name for path in write_for_paper(report, paper))} in {paper}")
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
