"""Tables as people save them."""

import gzip
import io
import json
import re
import unicodedata
from datetime import date

import openpyxl
import polars as pl
import pytest

from medalbench.authoring.inference import NewOptions, infer
from medalbench.core.errors import UsageError
from medalbench.data.tables.reading import read_sheet
from medalbench.data.tables.spelling import respell_dates, respell_numbers
from tests.support.authoring import csv_of, houses, zipped

ROWS = [{"id": f"{number:03}", **row} for number, row in enumerate(houses(30))]
PLAIN = csv_of(ROWS)
HEADER, BODY = PLAIN.split("\n", 1)
GERMAN = csv_of(
    [
        row
        | {
            "size": str(row["size"]).replace(".", ","),
            "price": f"{row['price']:,}".translate(str.maketrans(",.", ".,")) + " €",
            "listed": date.fromisoformat(row["listed"]).strftime("%d.%m.%Y"),
        }
        for row in ROWS
    ],
    ";",
)


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet():
    file = io.BytesIO()
    pl.DataFrame(ROWS).with_columns(pl.col("listed").str.to_date()).write_parquet(file)
    return file.getvalue()


CELLS = [list(ROWS[0]), *(list((row | {"listed": date.fromisoformat(row["listed"])}).values()) for row in ROWS)]
FORMS = {
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "utf-16 and tabs": csv_of(ROWS, "\t").encode("utf-16"),
    "windows": PLAIN.replace("\n", "\r\n").encode(),
    "json lines": "\r\n\r\n".join(map(json.dumps, ROWS)),
    "fenced json": "\n".join(["```json", "// houses", *map(json.dumps, ROWS), "```"]),
    "separate accents": unicodedata.normalize("NFD", PLAIN),
    "json list": json.dumps(ROWS, indent=2).encode("utf-8-sig"),
    "old mac": PLAIN.replace("\n", "\r"),
    "semicolons and decimal commas": GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "titles": "Houses, price, 2024\nprice\n\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n\n,,,,,,,\n"),
    "trailing separators": PLAIN.replace("\n", ",,\n"),
    "index column": f",{HEADER}\n" + "".join(f"{n},{line}\n" for n, line in enumerate(BODY.splitlines())),
    "row names of R": f"{HEADER}\n" + "".join(f'"{n}",{line}\n' for n, line in enumerate(BODY.splitlines(), 1)),
    "padded cells": csv_of([{f" {name} ": f" {cell}\xa0" for name, cell in row.items()} for row in ROWS]),
    "thousands": csv_of([row | {"price": f"${row['price']:,}"} for row in ROWS]),
    "repeated header": PLAIN.replace("\n010,", f"\n{HEADER}\n010,"),
    "totals and a remark": PLAIN + "Total,99,,,,,,1234\nExported by the office\n",
    "gzip": gzip.compress(PLAIN.encode()),
    "zip": zipped(**{"houses.csv": PLAIN, "__MACOSX/._houses.csv": "x"}),
    "parquet": parquet(),
    "xlsx with a title and other sheets": workbook(About=[["Sales"]], Data=[["Houses of 2024"], [], *CELLS]),
}


def saved(tmp_path, content):
    path = tmp_path / "saved"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table_and_split(tmp_path, form):
    plain, other = (
        infer(NewOptions(id="own", table=saved(tmp_path, content), target=["price"]))
        for content in (PLAIN, FORMS[form])
    )
    assert other.declaration == plain.declaration
    numbers = pl.col("size", "price").cast(float)
    assert other.sheet.cells.with_columns(numbers).to_dicts() == ROWS


def respelled(tmp_path, cells, separator="\t", decimal=None, dates=None, beside="a"):
    text = csv_of([{"x": cell, "y": beside} for cell in cells], separator)
    sheet = read_sheet(saved(tmp_path, text), "x")
    return respell_dates(respell_numbers(sheet, decimal, ()), dates, ()).cells["x"].to_list()


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["007", "12"], {}, ["007", "12"]),
        (["12345678901234567890", "NA", "#DIV/0!"], {}, ["12345678901234567890", None, None]),
        (["1,234", "1,234,567"], {}, ["1234", "1234567"]),
        (["1,234", "0,125"], {}, ["1.234", "0.125"]),
        (["1,234", "5"], {"decimal": "point"}, ["1234", "5"]),
        (["1,234", "5"], {"decimal": "comma"}, ["1.234", "5"]),
        (["1.234", "5"], {"separator": ","}, ["1.234", "5"]),
        (["1.234", "5"], {"separator": ";", "beside": "0,5"}, ["1234", "5"]),
        (["1\u202f234,5", "−2", "(3)", "4-"], {}, ["1234.5", "-2", "-3", "-4"]),
        (["$5", "€5"], {}, ["$5", "€5"]),
        (["NA", "EU"], {}, ["NA", "EU"]),
        (["01/02/2024", "13/02/2024"], {}, ["2024-02-01", "2024-02-13"]),
        (["1/2/2024 1:05 PM", "2/13/2024 12:00 AM"], {}, ["2024-01-02 13:05:00", "2024-02-13 00:00:00"]),
        (["01/02/2024"], {"dates": "mdy"}, ["2024-01-02"]),
        (["01/02/2024"], {"beside": "25/12/2024"}, ["2024-02-01"]),
        (["March 5, 2024", "Sept 9, 1999"], {}, ["2024-03-05", "1999-09-09"]),
        (["１２/１３/2024 １:00"], {}, ["１２/１３/2024 １:00"]),
        (["10.20.300", "1.2.3"], {}, ["10.20.300", "1.2.3"]),
    ],
)
def test_values(tmp_path, cells, options, expected):
    assert respelled(tmp_path, cells, **options) == expected


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["5", "1,234"], ",", "line 3, column 'x': '1,234' is ambiguous.*--decimal point or --decimal comma"),
        (["5", "1.234"], ";", "line 3, column 'x': '1.234' is ambiguous.*--decimal"),
        (["01/01/2024", "01/02/2024"], ",", "line 3.*'01/02/2024' is an ambiguous date.*--dates dmy or --dates mdy"),
        (["13/02/24"], ",", "line 2.*'13/02/24' is an ambiguous date.*--dates dmy or --dates ymd"),
    ],
)
def test_nothing_ambiguous_is_guessed(tmp_path, cells, separator, message):
    with pytest.raises(UsageError, match=message):
        respelled(tmp_path, cells, separator)


BROKEN = {
    "is empty": "\n\n",
    "line 3: a quote opens here": 'x,y\n1,2\n3,"4\n5,6\n',
    "line 5: there are 3 cells, and the header has 2": 'x,y\n"a\nb",2\n3,4\n5,6,7\n',
    "two columns named 'x'": "x,y,x\n1,2,3\n",
    "binary data": "id,y\n1,2\n".encode("utf-16-le"),
    "--encoding cp1252": "id,y\n1,café\n".encode("cp1252"),
    "line 2: the byte 0x93 is not UTF-8": "x,y\n日本,語".encode("shift_jis") + b"\x81",
    "is not JSON (line 3: Expecting": '{"x": 1}\n{"x": 2}\n{"x": ',
    "does not hold a JSON object for each row": '{"x": {"0": 1, "1": 2}}',
    "cannot be unpacked": gzip.compress(PLAIN.encode())[:-20],
    "holds 2 files": zipped(train="x", test="x"),
    "several sheets with a column 'x': 'A', 'B'. Choose one with --sheet": workbook(A=[["x"], [1]], B=[["x"], [2]]),
    "not a readable workbook": zipped(**{"[Content_Types].xml": "<"}),
    "damaged Parquet": parquet()[:-20],
    "Save it as .xlsx": b"\xd0\xcf\x11\xe0",
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_file_that_is_no_table_says_why(tmp_path, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        read_sheet(saved(tmp_path, BROKEN[message]), "x")


def test_a_sheet_and_an_encoding_can_be_named(tmp_path):
    book = saved(tmp_path, workbook(A=[["x"], [1]], B=[["x"], [2]]))
    assert read_sheet(book, "x", sheet="B").cells.rows() == [("2",)]
    cyrillic = saved(tmp_path, "x\nЗаве".encode("cp1251"))
    assert read_sheet(cyrillic, "x", encoding="cp1251").cells.rows() == [("Заве",)]


def test_a_last_row_that_only_looks_like_a_total_is_kept(tmp_path):
    assert read_sheet(saved(tmp_path, "rating,x\naverage,1\ngood,2\naverage,3\n"), "x").cells.height == 3


def test_json_objects_may_nest_and_lack_fields(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text(
        '{"x": 12345678901234567890, "a": {"b": true}}\n{"x": NaN, "c": [1, "é"]}'
    )
    assert read_sheet(path, "x").cells.to_dict(as_series=False) == {
        "x": ["12345678901234567890", None],
        "a.b": ["True", None],
        "c": [None, '[1, "é"]'],
    }
