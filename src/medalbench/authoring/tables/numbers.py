"""Columns of numbers, respelled with a decimal point and no grouping. No digit is ever lost to a float."""

from collections.abc import Collection
from typing import Literal

import polars as pl

from medalbench.authoring.tables.sheet import Sheet, listed
from medalbench.core.text import excerpt
from medalbench.submissions.cells import MISSING_WORDS

Decimal = Literal["point", "comma"]

# Among numbers or dates, these can only mean that there is none.
_NO_VALUE = [*{word.lower() for word in MISSING_WORDS}, "?", "-", "--", "–", "—", ".", "n.a.", "nat", "\\n", "missing"]
_SPREADSHEET_ERROR = r"^#[A-Z/0]+[!?]$"
_UNIT = "[$€£¥₹%]"
_GROUPED = r"(?:\d+|[1-9]\d{0,2}(?:G\d{3})+|[1-9]\d?(?:G\d\d)+G\d{3})"
_NUMBER = rf"^[+-]?(?:{_GROUPED}(?:D\d*)?|D\d+)(?:[eE][+-]?\d+)?$"
_MARKS: dict[Decimal, tuple[str, str]] = {"point": (r"\.", "[, '’]"), "comma": (",", "[. '’]")}
_PATTERNS = {
    style: _NUMBER.replace("D", mark).replace("G", grouping).replace(r"\d", "[0-9]")
    for style, (mark, grouping) in _MARKS.items()
}


def present(column: pl.Series) -> pl.Series:
    """The column with null for each way of saying that a value is missing."""
    missing = column.str.to_lowercase().is_in(_NO_VALUE) | column.str.contains(_SPREADSHEET_ERROR)
    return column.set(missing.fill_null(False), None)


def as_floats(column: pl.Series) -> pl.Series | None:
    """The values of a respelled column, or None unless it holds numbers. Codes such as 007 are not numbers."""
    values = column.cast(pl.Float64, strict=False)
    is_numeric = values.null_count() == column.null_count() < len(column)
    return values if is_numeric and not _has_codes(column) else None


def looks_numeric(column: pl.Series) -> pl.Series:
    """Which cells are a number in either style."""
    return _bare(column).str.contains("|".join(_PATTERNS.values()))


def respell_numbers(sheet: Sheet, decimal: Decimal | None, kept_as_text: Collection[str]) -> Sheet:
    candidates = [column for column in sheet.cells.iter_columns() if column.name not in kept_as_text]
    bare = {column.name: _bare(present(column)) for column in candidates if _may_be_numbers(column)}
    styles = {name: fitting for name, column in bare.items() if (fitting := _fitting_styles(column))}
    shown = {fitting[0] for fitting in styles.values() if len(fitting) == 1}
    usual = decimal or (shown.pop() if len(shown) == 1 else None)
    chosen = {
        name: fitting[0] if len(fitting) == 1 else _settle(sheet, bare[name], usual) for name, fitting in styles.items()
    }
    with_units = [name for name in chosen if sheet.cells[name].str.contains(_UNIT).any()]
    with_commas = [name for name, style in chosen.items() if style == "comma" and bare[name].str.contains(",").any()]
    overruled = [name for name, style in chosen.items() if style == "point" and decimal == "comma"]
    with_points = [name for name in overruled if bare[name].str.contains(r"[.,]").any()]
    for what, names in (
        ("Read decimal commas in", with_commas),
        ("Read decimal points, which alone fit, in", with_points),
        ("Dropped currency or % signs from", with_units),
    ):
        if names:
            sheet.notes.append(f"{what} {listed(names, 4)}.")
    for name, style in chosen.items():
        sheet = sheet.with_column(bare[name].str.replace_all(_MARKS[style][1], "").str.replace(",", "."))
    return sheet


def note_stray_text(sheet: Sheet) -> None:
    """Say where a column would be numbers but for a few cells."""
    for column in sheet.cells.iter_columns():
        start = looks_numeric(present(column.head(100))).drop_nulls()
        if as_floats(column) is None and start.sum() > 0.9 * len(start):
            stray = (~looks_numeric(present(column))).arg_true()
            if 0 < len(stray) < 0.1 * len(column):
                where = f"{excerpt(column[stray[0]])} on {sheet.unit} {sheet.lines[stray[0]]}"
                sheet.notes.append(f"{column.name!r} stays text, because of {where}.")


def _may_be_numbers(column: pl.Series) -> bool:
    """Amounts in several currencies are not on one scale."""
    starts_so = looks_numeric(present(column.head(100))).all()
    return starts_so and column.str.extract(f"({_UNIT})").drop_nulls().n_unique() < 2


def _bare(column: pl.Series) -> pl.Series:
    """Without units, and with plain spaces and minus signs."""
    if not column.str.contains(r"[^\d.,eE+-]|-$").any():
        return column
    column = column.str.replace_all("[\xa0\u202f\u2009]", " ").str.replace("−", "-")
    return column.str.replace(rf" ?{_UNIT} ?", "").str.replace(r"^\((.*)\)$|^(\d.*)-$", "-$1$2")


def _has_codes(column: pl.Series) -> bool:
    return column.str.contains(r"^0\d+$").any()


def _fitting_styles(column: pl.Series) -> list[Decimal]:
    if column.is_null().all() or _has_codes(column):
        return []
    return [style for style, pattern in _PATTERNS.items() if column.str.contains(pattern).all()]


def _settle(sheet: Sheet, column: pl.Series, usual: Decimal | None) -> Decimal:
    """The style of a column that reads both ways, as 1,234 and 1.234 do."""
    if not column.str.contains(",").any():
        plain_csv = sheet.separator != ";" and usual != "comma"
        if plain_csv or sheet.separator is None or not column.str.contains(r"\.").any():
            return "point"
    if usual:
        return usual
    sheet.refuse(
        column.name,
        column.str.contains("[.,]"),
        "is ambiguous: the mark could group thousands or start decimals",
        "Say what marks decimals with --decimal point or --decimal comma, or keep the column as it is with --text.",
    )
    return "point"
