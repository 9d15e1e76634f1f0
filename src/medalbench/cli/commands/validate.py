from pathlib import Path
from typing import Annotated

import typer

from medalbench.cli.one_submission import Call, validate
from medalbench.cli.options import CompetitionsDirOption, DataDirOption, PreparedEditionOption


def command(
    file: Annotated[Path, typer.Argument(help="The submission.")],
    competition_id: Annotated[str, typer.Argument(metavar="ID", help="Its competition.")],
    data_dir: DataDirOption = None,
    edition: PreparedEditionOption = None,
    competitions_dir: CompetitionsDirOption = None,
) -> None:
    """Say whether a submission is valid, without its score. Exits with 1 if it is not."""
    validate(Call(file, competition_id, data_dir, edition, competitions_dir or []))
