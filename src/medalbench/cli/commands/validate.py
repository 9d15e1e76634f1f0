from pathlib import Path
from typing import Annotated

import typer

from medalbench.catalog import Catalog
from medalbench.cli.options import CompetitionsDirOption, DataDirOption, EditionOption, parse_edition
from medalbench.core.progress import tell
from medalbench.core.text import printable


def command(
    file: Annotated[Path, typer.Argument(help="The submission.")],
    competition_id: Annotated[str, typer.Argument(metavar="ID", help="Its competition.")],
    data_dir: DataDirOption = None,
    edition: EditionOption = "v1",
    competitions_dir: CompetitionsDirOption = None,
) -> None:
    """Say whether a submission is valid, without its score. Exits with 1 if it is not."""
    from medalbench.grading import Grader

    verdict = Grader(Catalog(competitions_dir).get(competition_id, parse_edition(edition)), data_dir).validate(file)
    if not verdict.valid:
        print(printable(f"Submission invalid! {verdict.message}"))
        raise typer.Exit(1)
    print(verdict.message)
    if verdict.repairs:
        tell(f"Repairs: {'; '.join(verdict.repairs)}.")
