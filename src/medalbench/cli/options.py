"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from medalbench.catalog import Selection
from medalbench.core.records import DEFAULT_EDITION as DEFAULT_EDITION
from medalbench.core.records import parse_edition as parse_edition

_DATA_HELP = "Where prepared data lies. [default: ~/.cache/medalbench/data]"

DataDirOption = Annotated[Path | None, typer.Option("--data-dir", envvar="MEDALBENCH_DATA_DIR", help=_DATA_HELP)]
_EDITIONS_HELP = "corrected, or v1 (the reference's files and scores)."
EditionOption = Annotated[str, typer.Option("--edition", help=_EDITIONS_HELP)]
EditionsOption = Annotated[
    list[str] | None, typer.Option("--edition", help=f"{_EDITIONS_HELP} Give it twice for both. [default: corrected]")
]
PreparedEditionOption = Annotated[
    str | None, typer.Option("--edition", help=f"{_EDITIONS_HELP} [default: the one that is prepared]")
]
CompetitionsDirOption = Annotated[
    list[Path] | None,
    typer.Option("--competitions-dir", help="A folder of your own competitions; also MEDALBENCH_COMPETITIONS."),
]
AgainstOption = Annotated[
    list[Path] | None,
    typer.Option("--against", metavar="RUN...", help="Take percentiles among these runs' solutions, not human teams."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


_SUITES_HELP = "low, medium, high, split75, dev, systemcard, starter, or a folder of competitions."
_LIST_HELP = "A file of competition ids, one a line."


def selection_flags(
    ids: Annotated[
        list[str] | None, typer.Option("-c", "--competition-id", "--competition", help="A competition; repeatable.")
    ] = None,
    suites: Annotated[list[str] | None, typer.Option("--suite", help=_SUITES_HELP)] = None,
    lite: Annotated[bool, typer.Option("--lite", help="The 22 competitions of low complexity.")] = False,
    everything: Annotated[bool, typer.Option("-a", "--all", help="All 82 Kaggle competitions.")] = False,
    list_file: Annotated[Path | None, typer.Option("-l", "--list", help=_LIST_HELP)] = None,
) -> Selection:
    """A command with a parameter `selection` gets these flags in its place."""
    return Selection(ids, suites, lite, everything, list_file)
