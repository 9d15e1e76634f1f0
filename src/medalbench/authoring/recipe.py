"""The recipe of a competition made from a table: check it, split it, and publish what an agent may see."""

import hashlib
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from medalbench.authoring.declaration import FILES, TABLE, Declaration
from medalbench.authoring.metrics import CORRELATIONS
from medalbench.authoring.splits import Rows, identical_rows, split_rows
from medalbench.competitions.metric import RMSLE
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.examples import content_groups
from medalbench.competitions.steps.output import Output
from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.text import listed
from medalbench.data.tables.reading import read_sheet
from medalbench.data.tables.sheet import Sheet

_SAME_SUFFIX = {".jpeg": ".jpg", ".tiff": ".tif"}


def prepare_table(ctx: Context, folder: Path, declaration: Declaration, key: str, answers_name: str) -> None:
    sheet = read_sheet(folder / TABLE, declaration.target[0])
    check_table(sheet, declaration, key)
    files = []
    if name := declaration.files:
        files = [ctx.download / FILES / (path or "") for path in sheet.cells[name]]
        absent = pl.Series([not file.is_file() for file in files])
        sheet.refuse(name, absent, f"is not a file in {folder / FILES}", "Put the file there, or remove the row.")
    ctx.entropy += hashlib.sha256(declaration.seed.encode()).digest()
    twins = pl.Series(content_groups(files)) if files else identical_rows(sheet, declaration)
    train, test = split_rows(sheet, declaration, ctx.random_state(), twins)

    table = sheet.cells.drop(pl.selectors.by_name(declaration.drop))
    train_table = _side(ctx, "train", table[train], declaration, key, _numbered(files, train, 0), 0)
    test_table = _side(ctx, "test", table[test], declaration, key, _numbered(files, test, len(train)), len(train))
    hidden = (*declaration.target, *declaration.train_only)
    _write(ctx.public, "train.csv", train_table)
    _write(ctx.public, "test.csv", test_table.drop(pl.selectors.by_name(hidden, require_all=False)))
    _write(ctx.public, "sample_submission.csv", _sample(declaration, train_table, test_table[key]))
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
    targets = [test[name] for name in declaration.target]
    if declaration.scoring.predicts == "probabilities" and not declaration.is_one_hot:
        return [(targets[0] == name).cast(int).alias(name) for name in declaration.classes]
    return targets


def _sample(declaration: Declaration, train: pl.DataFrame, keys: pl.Series) -> pl.DataFrame:
    """A valid submission, from the training labels alone."""
    scoring = declaration.scoring

    def guess(name: str) -> pl.Expr:
        if scoring.metric in CORRELATIONS:
            return pl.int_range(len(keys))
        if scoring.predicts == "probabilities":
            return pl.lit(1 / len(declaration.classes))
        if scoring.predicts == "number":
            return pl.lit(train[name].cast(float).median())
        return pl.lit(0.5 if scoring.predicts == "probability" else train[name].mode().min())

    names = declaration.classes if scoring.predicts == "probabilities" else declaration.target
    return keys.to_frame().with_columns(guess(name).alias(name) for name in names)


def _write(output: Output, name: str, table: pl.DataFrame) -> None:
    output.write(name, table.write_csv())


def check_table(sheet: Sheet, declaration: Declaration, key: str) -> None:
    """`key` is the declared one, or else the name of the column that the recipe adds."""
    names = sheet.cells.columns
    used = (
        *declaration.target,
        *declaration.train_only,
        declaration.key,
        declaration.files,
        *declaration.split_by.values(),
        *declaration.drop,
    )
    for name in filter(None, used):
        if name not in names:
            raise unknown_name(f"column in {sheet.name}", name, names, f"Its columns are {listed(names, 30)}.")
    if not set(names) - {*declaration.target, *declaration.train_only, declaration.key, *declaration.drop}:
        raise UsageError(
            f"{sheet.name} has no column to learn from, besides the key and the target.",
            "Add some; or, if a column names images or audio, give `new` their folder with --files.",
        )
    if key == declaration.key and key not in declaration.drop:
        check_key(sheet, key, "Fix or remove such rows, or drop the column to have the rows numbered.")
    elif key in names and key not in declaration.drop:
        raise UsageError(
            f"{sheet.name} has a column {key!r}, which is the name for the rows' numbers.",
            "Make it the key, drop it, or rename it.",
        )
    for target in declaration.target:
        _check_target(sheet, declaration, target, key)
    if declaration.is_one_hot:
        ones = pl.DataFrame([sheet.cells[name] == "1" for name in declaration.target]).sum_horizontal()
        problem = "is in a row whose targets do not have exactly one 1"
        sheet.refuse(declaration.target[0], ones != 1, problem, "Fix the row, or choose auc-roc or log-loss.")


def check_key(sheet: Sheet, name: str, next_step: str) -> None:
    keys = sheet.cells[name]
    sheet.refuse(name, keys.is_null(), "is blank, and every row needs its key", next_step)
    repeats = ~keys.is_first_distinct()
    if repeats.any():
        first = sheet.lines.filter(keys == keys.filter(repeats)[0])[0]
        sheet.refuse(name, repeats, f"is a repeated key, first on {sheet.unit} {first}", next_step)


def _check_target(sheet: Sheet, declaration: Declaration, name: str, key: str) -> None:
    scoring = declaration.scoring
    targets: pl.Series = sheet.cells[name]
    sheet.refuse(name, targets.is_null(), "is blank", "Fill it in, or remove the row.")
    if scoring.predicts != "number":
        unknown = ~targets.is_in(["0", "1"] if declaration.is_one_hot else declaration.classes)
        sheet.refuse(name, unknown, "is not a class", "Fix it, or add it to `classes` in competition.yaml.")
        if scoring.predicts == "probabilities" and key in declaration.classes:
            raise UsageError(f"{key!r} is both a class and the key, and each needs a column.", "Rename one of them.")
        return
    numbers = targets.cast(float, strict=False)
    sheet.refuse(
        name,
        ~numbers.is_finite().fill_null(False),
        f"is not a number, which {scoring.metric.name} needs",
        "Fix it, or choose a metric for classes, such as accuracy.",
    )
    if scoring.metric == RMSLE:
        sheet.refuse(name, numbers < 0, "is negative, and has no logarithm", "Choose rmse or mae.")
