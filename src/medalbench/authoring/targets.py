"""What a table's target is: classes or a number, and the metric that fits it."""

import polars as pl

from medalbench.authoring.metrics import Scoring, scoring_named
from medalbench.core.errors import UsageError
from medalbench.core.text import excerpt
from medalbench.data.tables.sheet import Sheet
from medalbench.data.tables.spelling import as_floats, looks_numeric, present

FEWEST_ROWS = 20
MOST_CLASSES = 1000
_MOST_NUMBERED_CLASSES = 20
# These may be classes as well as ways to say that a label is missing.
_ALSO_CLASSES = ["none", "missing", "-", "."]
_YES = ("1", "true", "yes", "y", "t", "positive", "pos")


def settle_targets(sheet: Sheet, name: str, *, literal: bool, drop_unlabelled: bool) -> Sheet:
    """The sheet with a label in every row, and one spelling for each."""
    column = sheet.cells[name]
    if literal:
        blank = column.is_null()
    else:
        blank = present(column).is_null() & ~column.str.to_lowercase().is_in(_ALSO_CLASSES).fill_null(False)
    if not drop_unlabelled:
        remedy = "Fill the labels in, or leave such rows out with --drop-unlabelled."
        sheet.refuse(name, column.is_null(), "is blank", remedy)
        sheet.refuse(name, blank, "stands for no label", f"{remedy} If it is a class, add --text {name!r}.")
    sheet = sheet.without_rows(blank, "without a label")
    if sheet.cells.height < FEWEST_ROWS:
        raise UsageError(
            f"{sheet.name} has too few rows with a label: {sheet.cells.height}.",
            f"A competition needs at least {FEWEST_ROWS}, and some hundreds for scores that mean much.",
        )
    sheet = sheet if literal else _with_one_spelling(sheet, name)
    if sheet.cells[name].n_unique() < 2:
        raise UsageError(
            f"{name!r} has only one class, {excerpt(sheet.cells[name][0])}, so there is nothing to predict.",
            "Add rows with other values, or choose another --target.",
        )
    return sheet


def _with_one_spelling(sheet: Sheet, name: str) -> Sheet:
    # macOS stores an accent as a character of its own.
    column = sheet.cells[name].str.normalize("NFC")
    sheet = sheet.with_column(column)
    if as_floats(column) is not None:
        return sheet.with_column(column.str.replace(r"^\+", "").str.replace(r"\.0*$|(\.\d*[1-9])0+$", "$1"))
    folded = column.str.to_lowercase()
    if folded.is_in(["true", "false"]).all():
        return sheet.with_column(folded.str.to_titlecase())
    as_written = f"If the labels are meant as they are written, add --text {name!r}."
    numeric = looks_numeric(column)
    if numeric.sum() > 0.8 * len(column):
        sheet.refuse(name, ~numeric, "is not a number, as the other labels are", f"Fix it. {as_written}")
        if column.str.contains(r"\d\.").any():
            problem = "has a comma, while other labels have a decimal point"
            sheet.refuse(name, column.str.contains(","), problem, f"Fix it. {as_written}")
    respelled = column.is_first_distinct() & ~folded.is_first_distinct()
    sheet.refuse(name, respelled, "differs from another class only by letter case", f"Spell them alike. {as_written}")
    return sheet


def choose_scoring(targets: pl.Series, typed: str | None, *, literal: bool) -> Scoring:
    count = targets.n_unique()
    if typed:
        scoring = scoring_named(typed)
        is_multiclass = scoring.metric.name == "log-loss" and count > 2
        return scoring_named("multi-class-log-loss") if is_multiclass else scoring
    if count == 2:
        return scoring_named("auc-roc")
    numbers = None if literal else as_floats(targets)
    few = count <= min(_MOST_NUMBERED_CLASSES, len(targets) / 5)
    if numbers is not None and not (few and (numbers == numbers.floor()).all()):
        return scoring_named("rmse")
    # Accuracy says little where naming the commonest class is mostly right.
    is_lopsided = targets.unique_counts().to_numpy().max() > 2 / 3 * len(targets)
    return scoring_named("macro-f1" if is_lopsided else "accuracy")


def classes_of(targets: pl.Series, scoring: Scoring) -> tuple[str, ...]:
    """In order. A number to predict has them only if it could also be taken for classes."""
    count = targets.n_unique()
    if scoring.predicts == "number" and count > _MOST_NUMBERED_CLASSES:
        return ()
    if scoring.predicts != "number" and count > min(MOST_CLASSES, len(targets) / 2):
        raise UsageError(
            f"{targets.name!r} has {count:,} different values in {len(targets):,} rows, too many for classes.",
            "Choose another --target, or for numbers --metric rmse. Free text needs a competition.py.",
        )
    return tuple(sorted(targets.unique(), key=str if as_floats(targets) is None else float))


def positive_class(targets: pl.Series, classes: tuple[str, ...], typed: str | None) -> str:
    """The one that was asked for, or a word for yes, or else the rarer class."""
    if typed is not None:
        return typed if typed in classes else next((name for name in classes if name.lower() == typed.lower()), typed)
    affirmative = (name for name in classes if name.lower() in _YES)
    return next(affirmative, min(reversed(classes), key=lambda name: (targets == name).sum()))
