"""Writing a new competition's folder, whole or not at all, with the comments that explain its settings."""

import re
import shutil
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from medalbench.authoring.assembly import leaderboard_text
from medalbench.authoring.declaration import DESCRIPTION, FILES, LEADERBOARD, TABLE, Declaration
from medalbench.authoring.folders import DECLARATION, ORIGINALS, holds_competition
from medalbench.authoring.inference import Draft
from medalbench.core.errors import UsageError
from medalbench.core.files import write_atomically
from medalbench.core.progress import counting

_HEAD = """\
# A medalbench competition. This folder holds the labels, and agents never see it.
# After an edit here or in table.csv, `medalbench run` and `medalbench prepare` prepare it again."""

_COMMENTS = {
    "description": "What the agent reads about the data. What to predict, and in what form, is added to it.",
    "target": "The column of table.csv to predict, or several: [a, b]",
    "key": "The column that names each row. If there is none, or it is dropped, rows are numbered after a shuffle.",
    "drop": "Columns that agents do not get, as in: [a, b]",
    "train_only": "Columns that agents get for the training rows alone.",
    "files": "The column that holds each row's path in files/. Agents get the files under new names.",
    "metric": """For classes: accuracy, balanced-accuracy, macro-f1, mcc, kappa or multi-class-log-loss.
For two classes, also: auc-roc or log-loss.
For numbers: rmse, rmsle, mae, medae, mape, r2, pearson or spearman.""",
    "classes": "Every value of the target, unless it is a number to predict.",
    "positive": "For auc-roc and log-loss, the class whose probability is asked for.",
    "split": """random, stratified, group:COLUMN (a group is on one side) or time:COLUMN (the latest rows are held out).
Both of the last two: ["group:store", "time:date"]""",
    "test_share": "The share of the rows to hold out.",
    "seed": "Any text; another gives another split. Whoever has it can tell the order of the rows in table.csv.",
    "medals": "ladder (of tuned models), leaderboard (the scores in leaderboard.csv) or stated (below).",
    "thresholds": "For stated medals, as in: gold=0.95, silver=0.9, bronze=0.85, median=0.8",
    "ladder_time": "About how long the ladder's models may train on one core, as in: 10m",
    "kaggle": "The Kaggle competition that the table is from. Agents get description.md as its description.",
    "ended": "The day on which the competition closed, for `report --after`, as in: 2025-06-30",
}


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
            for name in (DECLARATION, TABLE, LEADERBOARD, DESCRIPTION, ORIGINALS):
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
    if scores := sorted(draft.leaderboard, reverse=not draft.declaration.graded_by.lower_is_better):
        write_atomically(out / LEADERBOARD, leaderboard_text(scores))
    if draft.description:
        write_atomically(out / DESCRIPTION, draft.description)
    originals = ["# These hold the labels too, so agents never see them.", *map(str, draft.originals), ""]
    write_atomically(out / ORIGINALS, "\n".join(originals).encode(errors="replace"))
    write_atomically(out / DECLARATION, declaration_text(draft.declaration))


def declaration_text(declaration: Declaration) -> str:
    lines = [_HEAD, ""]
    for name in declaration.__struct_fields__:
        lines += ["", textwrap.indent(_COMMENTS[name], "# ")] if name in _COMMENTS else []
        value = getattr(declaration, name)
        lines.append(
            f"{name}: {_spelled(value[0] if name in ('target', 'split') and len(value) == 1 else value)}".rstrip()
        )
    return "\n".join(lines) + "\n"


def _spelled(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_spelled, value))}]"
    text = str(value)
    if re.fullmatch(r"(?!null$)(\w([\w .=/-]*\w)?|(group|time):\w+)?", text):
        return text
    return yaml.dump(text, default_style='"', allow_unicode=True, width=2**30).strip()
