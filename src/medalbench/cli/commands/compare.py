from pathlib import Path
from typing import Annotated

import typer

from medalbench.catalog import Catalog, Selection
from medalbench.cli import options
from medalbench.core.files import to_json


def command(
    a: Annotated[Path, typer.Argument(metavar="A", show_default=False)],
    b: Annotated[Path, typer.Argument(metavar="B", show_default=False)],
    selection: Selection,
    as_json: options.JsonOption = False,
    edition: Annotated[str | None, typer.Option(help="Refuse results of any other edition.")] = None,
    against: options.AgainstOption = None,
    data_dir: options.DataDirOption = None,
    competitions_dirs: options.CompetitionsDirOption = None,
) -> None:
    """Say whether B wins more medals than A, or ranks higher, paired by competition.

    Each is a run, a grading report, or a folder of grading reports. Without a selection, they are compared on the
    competitions that both have.
    """
    from medalbench.results.loading import load_comparison
    from medalbench.results.terminal import print_comparison

    wanted = options.parse_edition(edition) if edition else None
    comparison = load_comparison(
        a, b, selection, Catalog(competitions_dirs), edition=wanted, data_dir=data_dir, against=against or ()
    )
    if as_json:
        print(to_json(comparison))
    else:
        print_comparison(comparison)
