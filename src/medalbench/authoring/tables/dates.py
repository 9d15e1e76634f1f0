"""Columns of dates, respelled as ISO 8601."""

import calendar
from collections.abc import Collection
from typing import Literal, get_args

import polars as pl

from medalbench.authoring.tables.numbers import present
from medalbench.authoring.tables.sheet import Sheet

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
