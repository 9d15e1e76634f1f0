"""Respelling columns: numbers with a decimal point and no grouping, dates as ISO 8601. No digit is lost to a float."""

import calendar
from collections.abc import Collection
from typing import Literal, get_args

import polars as pl

from medalbench.core.text import excerpt, listed
from medalbench.data.tables.sheet import Sheet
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
DateOrder = Literal["dmy", "mdy", "ymd"]

_PART = r"\d{1,4}|[a-z]{3,9}"
_TIME = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>:\d\d(?:\.\d+)?)? ?(?P<half>[ap]m)? ?(?P<zone>z|utc|[+-]\d\d:?\d\d)?"
)
_DATE = (
    rf"^(?:[a-z]{{3,9}}, )?(?P<a>{_PART})(?P<mark>[/. -]) ?(?P<b>{_PART})(?:st|nd|rd|th)?[/.,\ -] ?(?P<c>\d{{1,4}})"
    rf"(?:,?[ t]{_TIME})?$"
).replace(r"\d", "[0-9]")
_MONTHS = {
    spelling.lower(): str(month)
    for month in range(1, 13)
    for spelling in (calendar.month_name[month], calendar.month_abbr[month])
} | {"sept": "9"}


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
        if plain_csv or not sheet.separator or not column.str.contains(r"\.").any():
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


def respell_dates(sheet: Sheet, stated: DateOrder | None, kept_as_text: Collection[str]) -> Sheet:
    columns = [column for column in sheet.cells.iter_columns() if column.name not in kept_as_text]
    readings = {column.name: found for column in columns if (found := _readings(column))}
    shown = {order for found in readings.values() if len(found) == 1 for order in found} - {"ymd"}
    usual = stated or (shown.pop() if len(shown) == 1 else None)
    for name, found in readings.items():
        order = usual if usual and usual in found else next(iter(found))
        for other in found.values() if usual not in found else ():
            sheet.refuse(
                name,
                other != found[order],
                "is an ambiguous date",
                f"Give the order of day, month and year with {' or '.join(f'--dates {one}' for one in found)}, "
                "or keep the column as it is with --text.",
            )
        if not present(sheet.cells[name]).str.contains(r"^\d{4}").all():
            sheet.notes.append(f"Read the dates in {name!r} in the order {order}.")
        sheet = sheet.with_column(found[order].alias(name))
    return sheet


def as_moments(column: pl.Series) -> pl.Series:
    """The seconds since 1970 of a respelled column, with null for what is not a date."""
    import pandas as pd

    text = column.set(~column.str.contains(r"^\d{4}-\d\d").fill_null(False), None)
    moments = pd.to_datetime(pd.Series(text.to_list(), dtype=object), format="ISO8601", utc=True, errors="coerce")
    return pl.Series((moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(), nan_to_null=True)


def _readings(column: pl.Series) -> dict[DateOrder, pl.Series]:
    """The column in each order that makes a date of every cell."""
    if not present(column.head(100)).str.to_lowercase().str.contains(_DATE).all():
        return {}
    text = present(column).str.to_lowercase()
    if text.is_null().all() or not text.str.contains(_DATE).all():
        return {}
    parts = text.str.extract_groups(_DATE).struct.unnest()
    spelled = {order: parts.select(_iso(order)).to_series() for order in get_args(DateOrder)}
    found = {order: dates for order, dates in spelled.items() if dates.null_count() == text.null_count()}
    # Nobody writes the month first with dots.
    if "dmy" in found and (parts["mark"] == ".").all():
        found.pop("mdy", None)
    return found


def _iso(order: str) -> pl.Expr:
    """A date with a year of four digits in front can only be read as ISO, and so is right in every order."""
    is_iso = pl.col("a").str.contains(r"^\d{4}$")
    return pl.when(is_iso).then(_day("ymd")).otherwise(_day(order)) + _time().fill_null("")


def _day(order: str) -> pl.Expr:
    year, month, day = (pl.col("abc"[order.index(part)]) for part in "ymd")
    century = pl.when(year.str.len_chars() != 2).then(pl.lit("")).when(year < "69").then(pl.lit("20"))
    text = pl.concat_str(
        century.otherwise(pl.lit("19")) + year, month.replace(_MONTHS).str.zfill(2), day.str.zfill(2), separator="-"
    )
    is_date = text.str.contains(r"^\d{4}-\d\d-\d\d$") & text.str.to_date("%Y-%m-%d", strict=False).is_not_null()
    return pl.when(is_date).then(text)


def _time() -> pl.Expr:
    hour, half = pl.col("hour").cast(pl.Int32), pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm").cast(pl.Int32))
    zone = pl.col("zone").replace({"z": "+00:00", "utc": "+00:00"}).fill_null("")
    return pl.format(" {}:{}{}{}", hour.cast(pl.String).str.zfill(2), "minute", pl.col("second").fill_null(":00"), zone)
