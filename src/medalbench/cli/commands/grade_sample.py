from pathlib import Path
from typing import Annotated

import typer

from medalbench.cli.one_submission import Call, grade_sample
from medalbench.cli.options import CompetitionsDirOption, DataDirOption, PreparedEditionOption


def command(
    file: Annotated[Path, typer.Argument(help="The submission.")],
    competition_id: Annotated[str, typer.Argument(metavar="ID", help="Its competition.")],
    data_dir: DataDirOption = None,
    edition: PreparedEditionOption = None,
    competitions_dir: CompetitionsDirOption = None,
) -> None:
    """Grade one submission, and print its score and medals as JSON."""
    grade_sample(Call(file, competition_id, data_dir, edition, competitions_dir or []))
