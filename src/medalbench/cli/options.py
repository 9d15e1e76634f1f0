"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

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

IdsOption = Annotated[
    list[str] | None, typer.Option("-c", "--competition-id", "--competition", help="A competition; repeatable.")
]
SuiteOption = Annotated[
    list[str] | None,
    typer.Option("--suite", help="low, medium, high, split75, dev, systemcard, starter, or a folder of competitions."),
]
LiteOption = Annotated[bool, typer.Option("--lite", help="The 22 competitions of low complexity.")]
AllOption = Annotated[bool, typer.Option("-a", "--all", help="All 82 Kaggle competitions.")]
ListOption = Annotated[Path | None, typer.Option("-l", "--list", help="A file of competition ids, one a line.")]
