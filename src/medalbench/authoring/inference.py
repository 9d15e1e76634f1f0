"""From a user's table and options to a declaration and a clean table. Nothing is written here."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar, get_args

import numpy as np
import polars as pl

from medalbench.authoring.declaration import FORMAT_VERSION, LADDER_TIME, Declaration, check_declaration
from medalbench.authoring.declared import key_name
from medalbench.authoring.medals import leaderboard_rows
from medalbench.authoring.media import MediaFolder, link_files, names_media, sheet_of_class_folders
from medalbench.authoring.recipe import check_key, check_table
from medalbench.authoring.splits import split_rows
from medalbench.authoring.targets import choose_scoring, classes_of, positive_class, settle_targets, with_shared_classes
from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.progress import tell
from medalbench.core.quantities import parse_date
from medalbench.core.text import fold
from medalbench.data.tables.reading import read_sheet
from medalbench.data.tables.sheet import Sheet
from medalbench.data.tables.spelling import (
    DateOrder,
    Decimal,
    as_floats,
    note_stray_text,
    respell_dates,
    respell_numbers,
)

Choice = TypeVar("Choice")

_KEY_NAME = re.compile(r"(?i:(^|[\W_])(id|key|uuid))$|[a-z](Id|ID)$|(?i:^id[\W_])")


@dataclass(frozen=True, kw_only=True)
class NewOptions:
    """The options of `medalbench new`."""

    id: str
    table: Path | None = None
    target: Sequence[str] = ()
    kaggle: str | None = None
    source: Path | None = None
    files: Path | None = None
    key: str | None = None
    drop: Sequence[str] = ()
    train_only: Sequence[str] = ()
    drop_unlabelled: bool = False
    metric: str | None = None
    positive: str | None = None
    split: Sequence[str] = ()
    test_share: float = 0.2
    leaderboard: Path | None = None
    thresholds: str | None = None
    ladder_time: str | None = None
    ended: str | None = None
    description: str = ""
    text: Sequence[str] = ()
    decimal: str | None = None
    dates: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    accept_leaks: bool = False


@dataclass(frozen=True)
class Draft:
    declaration: Declaration
    sheet: Sheet
    # Where the paths in the column `declaration.files` start.
    media: Path | None
    # In the order of its source.
    leaderboard: list[float]
    # The user's own files and folders that hold the labels.
    originals: list[Path]
    # The official one, from Kaggle.
    description: str = ""


def infer(options: NewOptions) -> Draft:
    """The competition that the table of `--from` makes."""
    if options.source:
        raise UsageError("--source is for a Kaggle download.", "Add --kaggle SLUG, or give your table with --from.")
    if not options.table or not options.target:
        raise UsageError("A table and its target are needed.", "Give --from TABLE --target COLUMN, or --kaggle SLUG.")
    tell(f"Reading {options.table}")
    sheet, media = _read(options, options.table)
    ignored = _columns(sheet, [*options.target, *options.drop, *options.text])
    media = media or _media_beside(options.table, sheet, set(ignored))
    sheet, files = link_files(sheet, media, _columns(sheet, options.target)) if media else (sheet, "")
    originals = [options.table, *(media.tops_of(sheet.cells[files]) if media else ())]
    draft = draft_of(sheet, options, files=files)
    return replace(draft, media=media.folder if media else None, originals=[path.resolve() for path in originals])


def draft_of(
    sheet: Sheet, options: NewOptions, *, files: str = "", classes: tuple[str, ...] = (), scores: Sequence[float] = ()
) -> Draft:
    """`files` is the column that names them. `classes` and `scores` are given where Kaggle's files state them."""
    if options.leaderboard and options.thresholds:
        raise UsageError("--leaderboard and --thresholds both say where medals come from.", "Give one of them.")
    decimal: Decimal | None = _one_of("decimal mark", options.decimal, get_args(Decimal))
    dates: DateOrder | None = _one_of("order of dates", options.dates, get_args(DateOrder))
    targets, drop, literal, train_only = (
        _columns(sheet, typed) for typed in (options.target, options.drop, options.text, options.train_only)
    )
    stated_key = sheet.column_named(options.key) if options.key else ""
    split = _splits_named(sheet, options.split)
    # Kaggle's cells stay as its description has them.
    unread = set(sheet.cells.columns) - set(targets) if options.kaggle else {files, stated_key, *drop}
    as_written = {*literal, *(unread - {each.removeprefix("time:") for each in split})}
    sheet = respell_dates(respell_numbers(sheet, decimal, as_written), dates, as_written)
    # macOS stores an accent as a character of its own.
    for name in set(sheet.cells.columns) - as_written:
        sheet = sheet.with_column(sheet.cells[name].str.normalize("NFC"))
    for target in targets:
        sheet = settle_targets(sheet, target, literal=target in literal, drop_unlabelled=options.drop_unlabelled)
    note_stray_text(sheet)
    scoring = choose_scoring(sheet.cells[list(targets)], options.metric, literal)
    if scoring.predicts == "probability" and options.positive is None:
        sheet = with_shared_classes(sheet, targets)
    classes = classes or classes_of(sheet.cells[list(targets)], scoring)
    if options.positive is not None and scoring.predicts != "probability":
        raise UsageError(f"{scoring.metric.name} has no positive class.", "Leave --positive out, or choose auc-roc.")
    other_roles = {*targets, *train_only, files, *(each.removeprefix("group:") for each in split)}
    key = stated_key or _find_key(sheet, other_roles, drop)
    if not split:
        _suggest_groups(sheet, {*targets, files, key, *drop})
    has_ladder = not (options.leaderboard or scores or options.thresholds)
    declaration = Declaration(
        format_version=FORMAT_VERSION,
        id=options.id,
        description=options.description.strip(),
        target=targets,
        key=key,
        drop=drop,
        train_only=train_only,
        files=files,
        metric=scoring.metric.name,
        classes=classes,
        positive=positive_class(sheet.cells[targets[0]], classes, options.positive) if len(classes) == 2 else "",
        split=split or ("random" if scoring.predicts == "number" else "stratified",),
        test_share=options.test_share,
        seed=_seed_of(sheet),
        medals="ladder" if has_ladder else "stated" if options.thresholds else "leaderboard",
        thresholds=options.thresholds or "",
        ladder_time=options.ladder_time or (LADDER_TIME if has_ladder else ""),
        kaggle=options.kaggle or "",
        ended=str(parse_date(options.ended)) if options.ended else "",
    )
    # The recipe checks the same, but its messages could not name the lines of the user's own file.
    check_declaration(declaration)
    check_table(sheet, declaration, key_name(declaration))
    split_rows(sheet, declaration, np.random.RandomState(0), twins=None)
    if options.leaderboard:
        scores = leaderboard_rows(options.leaderboard, declaration.graded_by, decimal, options.encoding)
    return Draft(declaration, sheet, media=None, leaderboard=list(scores), originals=[])


def _one_of(what: str, typed: str | None, choices: Sequence[Choice]) -> Choice | None:
    by_name = {str(choice): choice for choice in choices}
    if typed is not None and typed.lower() not in by_name:
        raise unknown_name(what, typed, by_name)
    return by_name.get((typed or "").lower())


def _read(options: NewOptions, table: Path) -> tuple[Sheet, MediaFolder | None]:
    if table.is_dir():
        for flag in ("files", "sheet", "encoding"):
            if getattr(options, flag):
                raise UsageError(f"{table} is a folder, and --{flag} is for a table.", "Give --from the table.")
        media = MediaFolder(table)
        return sheet_of_class_folders(media, options.target[0].strip()), media
    sheet = read_sheet(table, options.target[0].partition(",")[0], sheet=options.sheet, encoding=options.encoding)
    if options.encoding and sheet.separator is None and not options.leaderboard:
        raise UsageError(f"{table} is not a text file, so it has no encoding.", "Leave --encoding out.")
    return sheet, MediaFolder(options.files) if options.files else None


def _columns(sheet: Sheet, typed: Sequence[str]) -> tuple[str, ...]:
    """Each is a column's name, or several with commas between them."""
    known = set(map(fold, sheet.cells.columns))
    names = (name for text in typed for name in ([text] if fold(text) in known else text.split(",")))
    return tuple(dict.fromkeys(map(sheet.column_named, names)))


def _media_beside(table: Path, sheet: Sheet, ignored: set[str]) -> MediaFolder | None:
    """Without --files, a column of file names is looked up beside the table."""
    for column in sheet.cells.iter_columns():
        if column.name not in ignored and names_media(column):
            try:
                return MediaFolder(table.parent)
            except UsageError:
                remedy = f"Give its folder with --files, or go without the files by --drop {column.name!r}."
                sheet.refuse(column.name, column.is_not_null(), f"is not a file in {table.parent.resolve()}", remedy)
    return None


def _splits_named(sheet: Sheet, typed: Sequence[str]) -> tuple[str, ...]:
    """Each is a split, or several with commas or plus signs between them."""
    parts = (each.partition(":") for text in typed for each in re.split(r"(?i)[,+] *(?=group:|time:)", text))
    splits = (kind.strip().lower() + (f":{sheet.column_named(name)}" if name else colon) for kind, colon, name in parts)
    return tuple(dict.fromkeys(splits))


def _find_key(sheet: Sheet, ignored: set[str], drop: Sequence[str]) -> str:
    """A column that is named like a key and is one. Where one is plainly meant as the key, it must be sound."""
    names = [name for name in sheet.cells.columns if name not in ignored and _KEY_NAME.search(name)]
    for name in sorted(names, key=lambda name: (fold(name) != "id", not sheet.cells[name].is_unique().all())):
        column = sheet.cells[name]
        if name in drop:
            if fold(name) == "id":
                return name
        elif fold(name) == "id" or column.n_unique() >= 0.9 * len(column):
            remedy = (
                f"Fix or remove such rows. Or have the rows numbered, by --drop {name!r}; or name another --key; "
                f"or, if such rows belong together, add --split {f'group:{name}'!r}."
            )
            check_key(sheet, name, remedy)
            return name
    return ""


def _suggest_groups(sheet: Sheet, ignored: set[str]) -> None:
    for column in sheet.cells.iter_columns():
        if column.name not in ignored and _KEY_NAME.search(column.name) and column.is_duplicated().any():
            sheet.notes.append(f"{column.name!r} repeats. To keep such rows on one side, split by group:{column.name}.")


def _seed_of(sheet: Sheet) -> str:
    """From the table's values, which no agent sees whole, so that the same table in any form has the same split."""
    digest = hashlib.sha256()
    for name in sorted(sheet.cells.columns, key=fold):
        numbers = as_floats(sheet.cells[name])
        if numbers is None:
            digest.update(sheet.cells[name].fill_null("").str.to_lowercase().str.join("\0")[0].encode())
        else:
            # A spreadsheet keeps 15 digits of 17.
            digest.update(numbers.cast(pl.Float32).fill_null(0).to_numpy().astype("<f4").tobytes())
    return digest.hexdigest()[:32]
