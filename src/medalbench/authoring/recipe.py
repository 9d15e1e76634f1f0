"""The recipe of a competition made from a table: check it, split it, and publish what an agent may see."""

import hashlib
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from medalbench.authoring.checks import check_table
from medalbench.authoring.declaration import FILES, TABLE, Declaration
from medalbench.authoring.splits import Rows, split_rows
from medalbench.authoring.tables.reading import read_sheet
from medalbench.competitions.metric import PEARSON
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.examples import content_groups
from medalbench.competitions.steps.output import Output

_SAME_SUFFIX = {".jpeg": ".jpg", ".tiff": ".tif"}


def prepare_table(ctx: Context, folder: Path, declaration: Declaration, key: str, answers_name: str) -> None:
    sheet = read_sheet(folder / TABLE, declaration.target)
    check_table(sheet, declaration, key)
    files = []
    if name := declaration.files:
        files = [ctx.download / FILES / (path or "") for path in sheet.cells[name]]
        absent = pl.Series([not file.is_file() for file in files])
        sheet.refuse(name, absent, f"is not a file in {folder / FILES}", "Put the file there, or remove the row.")
    ctx.entropy += hashlib.sha256(declaration.seed.encode()).digest()
    train, test = split_rows(
        sheet, declaration, ctx.random_state(), pl.Series(content_groups(files)) if files else None
    )

    table = sheet.cells.drop(pl.selectors.by_name(declaration.drop))
    train_table = _side(ctx, "train", table[train], declaration, key, _numbered(files, train, 0), 0)
    test_table = _side(ctx, "test", table[test], declaration, key, _numbered(files, test, len(train)), len(train))
    _write(ctx.public, "train.csv", train_table)
    _write(ctx.public, "test.csv", test_table.drop(pl.selectors.by_name(declaration.target)))
    _write(ctx.public, "sample_submission.csv", _sample(declaration, train_table[declaration.target], test_table[key]))
    _write(ctx.private, answers_name, pl.DataFrame([test_table[key], *_answers(declaration, test_table)]))


def _numbered(files: list[RawPath], rows: Rows, first: int) -> dict[str, RawPath]:
    """The rows' files under names that keep nothing of their own but the kind."""
    named = {}
    for number, row in enumerate(rows if files else (), first):
        suffix = PurePosixPath(files[row].name).suffix.lower()
        named[f"{number}{_SAME_SUFFIX.get(suffix, suffix)}"] = files[row]
    return named


def _side(
    ctx: Context,
    side: str,
    table: pl.DataFrame,
    declaration: Declaration,
    key: str,
    files: dict[str, RawPath],
    first: int,
) -> pl.DataFrame:
    """One side's table, with the key in front and its files published."""
    if files:
        paths = {f"{side}/{name}": file for name, file in files.items()}
        ctx.public.write_files(paths)
        table = table.with_columns(pl.Series(declaration.files, list(paths)))
    keys = table[key] if key in table.columns else pl.Series(key, np.arange(first, first + table.height))
    return pl.DataFrame([keys, *(column for column in table.iter_columns() if column.name != key)])


def _answers(declaration: Declaration, test: pl.DataFrame) -> list[pl.Series]:
    targets = test[declaration.target]
    if declaration.scoring.predicts == "probabilities":
        return [(targets == name).cast(int).alias(name) for name in declaration.classes]
    return [targets]


def _sample(declaration: Declaration, known: pl.Series, keys: pl.Series) -> pl.DataFrame:
    """A valid submission, from the training labels alone."""
    scoring, rows = declaration.scoring, len(keys)
    guesses: dict[str, object]
    if scoring.metric == PEARSON:
        return pl.DataFrame([keys, pl.Series(known.name, np.arange(rows))])
    if scoring.predicts == "number":
        guesses = {known.name: known.cast(float).median()}
    elif scoring.predicts == "probabilities":
        guesses = dict.fromkeys(declaration.classes, 1 / len(declaration.classes))
    else:
        guesses = {known.name: 0.5 if scoring.predicts == "probability" else known.mode().min()}
    return keys.to_frame().with_columns(pl.lit(guess).alias(name) for name, guess in guesses.items())


def _write(output: Output, name: str, table: pl.DataFrame) -> None:
    output.write(name, table.write_csv())
