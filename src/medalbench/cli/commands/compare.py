from pathlib import Path
from typing import Annotated

import typer

from medalbench.catalog import Catalog, Selection
from medalbench.cli import options
from medalbench.core.files import to_json


def command(
    a: Annotated[Path, typer.Argument(metavar="A", show_default=False)],
    b: Annotated[Path, typer.Argument(metavar="B", show_default=False)],
    ids: options.IdsOption = None,
    suites: options.SuiteOption = None,
    lite: options.LiteOption = False,
    everything: options.AllOption = False,
    list_file: options.ListOption = None,
    as_json: options.JsonOption = False,
    edition: Annotated[str | None, typer.Option(help="Refuse results of any other edition.")] = None,
    data_dir: Annotated[Path | None, typer.Option(hidden=True)] = None,
    competitions_dirs: options.CompetitionsDirOption = None,
) -> None:
    """Say whether B wins more medals than A, paired by competition.

    Each is a run, a grading report, or a folder of grading reports. Without a selection, they are compared on the
    competitions that both have.
    """
    from medalbench.results.loading import load_comparison
    from medalbench.results.terminal import print_comparison

    # No data is read. The flag is taken so that a script can give the same ones to every command.
    del data_dir
    selection = Selection(ids, suites, lite, everything, list_file)
    wanted = options.parse_edition(edition) if edition else None
    comparison = load_comparison(a, b, selection, Catalog(competitions_dirs), edition=wanted)
    if as_json:
        print(to_json(comparison))
    else:
        print_comparison(comparison)
