"""Whether a table is what its declaration says. `new` asks before it writes, and the recipe after every edit."""

import polars as pl

from medalbench.authoring.declaration import Declaration
from medalbench.authoring.tables.sheet import Sheet, listed
from medalbench.competitions.metric import RMSLE
from medalbench.core.errors import UsageError, unknown_name


def check_table(sheet: Sheet, declaration: Declaration, key: str) -> None:
    """`key` is the declared one, or else the name of the column that the recipe adds."""
    names = sheet.cells.columns
    used = (declaration.target, declaration.key, declaration.files, *declaration.split_by.values(), *declaration.drop)
    for name in filter(None, used):
        if name not in names:
            raise unknown_name(f"column in {sheet.name}", name, names, f"Its columns are {listed(names, 30)}.")
    if not set(names) - {declaration.target, declaration.key, *declaration.drop}:
        raise UsageError(
            f"{sheet.name} has no column to learn from, besides the key and the target.",
            "Add some; or, if a column names images or audio, give `new` their folder with --files.",
        )
    if key == declaration.key and key not in declaration.drop:
        check_key(sheet, key, "Mend or remove such rows, or drop the column to have the rows numbered.")
    elif key in names and key not in declaration.drop:
        raise UsageError(
            f"{sheet.name} has a column {key!r}, which is the name for the rows' numbers.",
            "Make it the key, drop it, or rename it.",
        )
    _check_targets(sheet, declaration, key)


def check_key(sheet: Sheet, name: str, next_step: str) -> None:
    keys = sheet.cells[name]
    sheet.refuse(name, keys.is_null(), "is blank, and every row needs its key", next_step)
    repeats = ~keys.is_first_distinct()
    if repeats.any():
        first = sheet.lines.filter(keys == keys.filter(repeats)[0])[0]
        sheet.refuse(name, repeats, f"is a repeated key, first on {sheet.unit} {first}", next_step)


def _check_targets(sheet: Sheet, declaration: Declaration, key: str) -> None:
    name, scoring = declaration.target, declaration.scoring
    targets: pl.Series = sheet.cells[name]
    sheet.refuse(name, targets.is_null(), "is blank", "Fill it in, or remove the row.")
    if scoring.predicts != "number":
        unknown = ~targets.is_in(declaration.classes)
        sheet.refuse(name, unknown, "is not a class", "Mend it, or add it to `classes` in competition.yaml.")
        if scoring.predicts == "probabilities" and key in declaration.classes:
            raise UsageError(f"{key!r} is both a class and the key, and each needs a column.", "Rename one of them.")
        return
    numbers = targets.cast(float, strict=False)
    sheet.refuse(
        name,
        ~numbers.is_finite().fill_null(False),
        f"is not a number, which {scoring.metric.name} needs",
        "Mend it, or choose a metric for classes, such as accuracy.",
    )
    if scoring.metric == RMSLE:
        sheet.refuse(name, numbers < 0, "is negative, and has no logarithm", "Choose rmse or mae.")
