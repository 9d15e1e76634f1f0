"""What a table's target is: classes or a number, and the metric that fits it."""

from collections.abc import Collection, Sequence

import polars as pl

from medalbench.authoring.metrics import Scoring, scoring_named
from medalbench.competitions.metric import KAGGLE_LOG_LOSS
from medalbench.core.errors import UsageError
from medalbench.core.text import excerpt, listed
from medalbench.data.leaks.features import one_hot_classes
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
    column = sheet.cells[name]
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
    respelled = column.is_first_distinct() & ~folded.str.normalize("NFKC").str.strip_suffix(".").is_first_distinct()
    problem = "differs from another class only by letter case, letter width or a full stop"
    sheet.refuse(name, respelled, problem, f"Spell them alike. {as_written}")
    return sheet


def choose_scoring(targets: pl.DataFrame, typed: str | None, literal: Collection[str]) -> Scoring:
    numbers = [as_floats(column) for column in targets.iter_columns()]
    is_one_hot = targets.width > 1 and one_hot_classes(targets) is not None
    if typed:
        scoring = scoring_named(typed)
        is_multiclass = is_one_hot or (targets.width == 1 and targets.n_unique() > 2)
        return scoring_named("multi-class-log-loss") if scoring.metric == KAGGLE_LOG_LOSS and is_multiclass else scoring
    if is_one_hot and targets.width > 2:
        return scoring_named("multi-class-log-loss")
    names = {_usual_metric(column, column.name in literal) for column in targets.iter_columns()}
    if len(names) > 1 and all(column is not None for column in numbers):
        return scoring_named("rmse")
    if len(names) > 1 and "rmse" in names:
        raise UsageError(
            f"Of the targets {listed(targets.columns)}, some are numbers and some are classes.",
            "One metric scores them all: make a competition for each kind, or write a competition.py.",
        )
    return scoring_named(next(name for name in ("rmse", "macro-f1", "accuracy", "auc-roc") if name in names))


def _usual_metric(targets: pl.Series, literal: bool) -> str:
    count = targets.n_unique()
    if count == 2:
        return "auc-roc"
    numbers = None if literal else as_floats(targets)
    few = count <= min(_MOST_NUMBERED_CLASSES, len(targets) / 5)
    if numbers is not None and not (few and (numbers == numbers.floor()).all()):
        return "rmse"
    # Accuracy says little where naming the commonest class is mostly right.
    return "macro-f1" if targets.unique_counts().to_numpy().max() > 2 / 3 * len(targets) else "accuracy"


def with_shared_classes(sheet: Sheet, names: Sequence[str]) -> Sheet:
    """Targets that each have two classes, but not the same two, written as 1 and 0."""
    classes = {name: tuple(sorted(sheet.cells[name].unique())) for name in names}
    if len(set(classes.values())) == 1 or any(len(pair) != 2 for pair in classes.values()):
        return sheet
    for name, pair in classes.items():
        positive = positive_class(sheet.cells[name], pair, None)
        sheet.notes.append(f"{name!r} is now 1 for {positive!r}, and else 0.")
        sheet = sheet.with_column((sheet.cells[name] == positive).cast(int).cast(str))
    return sheet


def classes_of(targets: pl.DataFrame, scoring: Scoring) -> tuple[str, ...]:
    """In order. A number to predict has them only if it could also be taken for classes."""
    if targets.width > 1 and scoring.predicts == "probabilities":
        return tuple(targets.columns)
    values = pl.concat(targets.get_columns()).unique()
    if scoring.predicts == "number" and len(values) > _MOST_NUMBERED_CLASSES:
        return ()
    if scoring.predicts != "number" and len(values) > min(MOST_CLASSES, targets.height / 2):
        raise UsageError(
            f"{listed(targets.columns)} has {len(values):,} different values in {targets.height:,} rows, "
            "too many for classes.",
            "Choose another --target, or for numbers --metric rmse. Free text needs a competition.py.",
        )
    return tuple(sorted(values, key=str if as_floats(values) is None else float))


def positive_class(targets: pl.Series, classes: tuple[str, ...], typed: str | None) -> str:
    """The one that was asked for, or a word for yes, or else the rarer class."""
    if typed is not None:
        return typed if typed in classes else next((name for name in classes if name.lower() == typed.lower()), typed)
    affirmative = (name for name in classes if name.lower() in _YES)
    return next(affirmative, min(reversed(classes), key=lambda name: (targets == name).sum()))
