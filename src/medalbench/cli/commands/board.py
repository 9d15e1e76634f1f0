from pathlib import Path
from typing import Annotated

import typer

from medalbench.catalog import Catalog
from medalbench.cli.options import CompetitionsDirOption, DataDirOption
from medalbench.core.text import one_line


def command(
    bundles: Annotated[list[Path], typer.Argument(metavar="BUNDLE...", show_default=False)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where index.html, board.json and the evidence go.")],
    data_dir: DataDirOption = None,
    competitions_dir: CompetitionsDirOption = None,
) -> None:
    """Verify bundles, and write a static leaderboard.

    It ranks only fully verified entries with comparable set-ups, and shows ties that the data cannot separate.
    Nothing in a bundle is run.
    """
    from medalbench.data.layout import DataDir
    from medalbench.exports.board.site import write_board
    from medalbench.results.wording import plus_minus

    board = write_board(bundles, out, Catalog(competitions_dir), DataDir.at(data_dir))
    lines = []
    for group in board.groups:
        lines.append(f"{group.title}; {'; '.join(f'{label}: {text}' for label, text in group.conditions.items())}")
        for entry in group.entries:
            ties = f", tied with {', '.join(entry.tied_with)}" if entry.tied_with else ""
            lines.append(f"  {entry.rank}. {entry.name}: {plus_minus(entry.any_medal)}%{ties}")
    for title, entries in (("Set apart", board.apart), ("Rejected", board.rejected)):
        lines += [title, *(f"  {one.name}: {one.reasons[0]}" for one in entries)] if entries else []
    print(*map(one_line, [*lines, f"Wrote {out / 'index.html'}"]), sep="\n")
