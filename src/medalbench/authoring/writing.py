"""Writing a new competition's folder, whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from medalbench.authoring.assembly import leaderboard_text
from medalbench.authoring.declaration import FILES, LEADERBOARD, TABLE
from medalbench.authoring.folders import DECLARATION, ORIGINALS, holds_competition
from medalbench.authoring.inference import Draft
from medalbench.authoring.template import declaration_text
from medalbench.core.errors import UsageError
from medalbench.core.files import write_atomically
from medalbench.core.progress import counting


def check_vacant(out: Path, competition_id: str) -> None:
    if holds_competition(out):
        raise UsageError(f"{out} already holds a competition.", "Edit it, remove it, or choose another --out.")
    if (out.is_symlink() and not out.exists()) or out.is_file():
        raise UsageError(f"{out} already exists, and is not a folder.", "Give --out a new or empty folder.")
    if out.is_dir() and any(out.iterdir()):
        raise UsageError(
            f"{out} already exists, and is not empty.",
            f"Give --out a new folder for this competition alone, such as {out / competition_id}.",
        )


@contextmanager
def written(draft: Draft, out: Path) -> Iterator[None]:
    """Write the folder, and remove it again unless the block succeeds."""
    made = [folder for folder in (out, *out.parents) if not folder.exists()]
    try:
        out.mkdir(parents=True, exist_ok=True)
        _write(draft, out)
        yield
    except BaseException:
        shutil.rmtree(out / FILES, ignore_errors=True)
        with suppress(OSError):
            for name in (DECLARATION, TABLE, LEADERBOARD, ORIGINALS):
                (out / name).unlink(missing_ok=True)
            for folder in made:
                folder.rmdir()
        raise


def _write(draft: Draft, out: Path) -> None:
    """The declaration comes last, so that a folder which a crash left is no competition."""
    if draft.media:
        paths = draft.sheet.cells[draft.declaration.files].unique().sort()
        with counting("Copying files", len(paths)) as advance:
            for path in paths:
                (out / FILES / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(draft.media / path, out / FILES / path)
                advance()
    write_atomically(out / TABLE, draft.sheet.cells.write_csv())
    if draft.leaderboard:
        write_atomically(out / LEADERBOARD, leaderboard_text(draft.leaderboard))
    originals = ["# These hold the labels too, so agents never see them.", *map(str, draft.originals), ""]
    write_atomically(out / ORIGINALS, "\n".join(originals).encode(errors="replace"))
    write_atomically(out / DECLARATION, declaration_text(draft.declaration))
