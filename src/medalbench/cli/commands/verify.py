from pathlib import Path
from typing import Annotated

import typer

from medalbench.catalog import Catalog
from medalbench.cli.options import CompetitionsDirOption, DataDirOption, JsonOption
from medalbench.core.files import to_json


def command(
    file: Annotated[Path, typer.Argument(help="A bundle.")],
    data_dir: DataDirOption = None,
    split_key: Annotated[str | None, typer.Option(help="Check that the run used this private split.")] = None,
    competitions_dir: CompetitionsDirOption = None,
    json: JsonOption = False,
) -> None:
    """Check a bundle's digests, recompute its figures, and grade again what there are answers for.

    It exits with 1 if anything in the bundle is inconsistent. Nothing in the bundle is run.
    """
    from medalbench.data.layout import DataDir
    from medalbench.exports.bundles.verification import verification_lines, verify

    verification = verify(file, Catalog(competitions_dir), DataDir.at(data_dir), split_key)
    print(to_json(verification) if json else "\n".join(verification_lines(verification)))
    if not verification.consistent:
        raise typer.Exit(1)
