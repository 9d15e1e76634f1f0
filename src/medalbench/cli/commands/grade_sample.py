from pathlib import Path
from typing import Annotated

import typer

from medalbench.catalog import Catalog
from medalbench.cli.options import CompetitionsDirOption, DataDirOption, EditionOption, parse_edition
from medalbench.core.errors import MedalbenchError
from medalbench.core.files import to_json


def command(
    file: Annotated[Path, typer.Argument(help="The submission.")],
    competition_id: Annotated[str, typer.Argument(metavar="ID", help="Its competition.")],
    data_dir: DataDirOption = None,
    edition: EditionOption = "v1",
    competitions_dir: CompetitionsDirOption = None,
) -> None:
    """Grade one submission, and print its score and medals as JSON."""
    from medalbench.grading import Grader

    grade = Grader(Catalog(competitions_dir).get(competition_id, parse_edition(edition)), data_dir).grade(file)
    print(to_json(grade))
    if grade.status == "error":
        raise MedalbenchError(grade.message)
