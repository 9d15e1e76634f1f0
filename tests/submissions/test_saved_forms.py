"""A file scores as the clean one does however it was saved, and its repairs are listed."""

import csv
import gzip
import io
from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Label, Number
from medalbench.submissions.repairs import Repair
from tests.support.data import session_folder
from tests.support.downloads import zipped
from tests.support.packs import Pack

# Booleans, several probabilities, whole-number labels, free text, token lists, a composite key, runs and boxes.
KINDS = [
    "spaceship-titanic",
    "spooky-author-identification",
    "tabular-playground-series-dec-2021",
    "chaii-hindi-and-tamil-question-answering",
    "imet-2020-fgvc7",
    "smartphone-decimeter-2022",
    "tgs-salt-identification-challenge",
    "vinbigdata-chest-xray-abnormalities-detection",
]


@dataclass
class Sheet:
    header: list
    rows: list
    numbers: list
    number_keys: list
    separator: str = ","
    line_end: str = "\n"
    encoding: str = "utf-8"
    quoting: int = csv.QUOTE_MINIMAL
    above: list = field(default_factory=list)
    pack: object = bytes

    def respell(self, places, change):
        for row in self.rows:
            for place in places:
                row[place] = change(row[place])

    def saved(self):
        text = io.StringIO()
        text.writelines(line + self.line_end for line in self.above)
        for row in [self.header, *self.rows]:
            line = io.StringIO()
            csv.writer(line, delimiter=self.separator, quoting=self.quoting).writerow(row)
            text.write(line.getvalue().removesuffix("\r\n") + self.line_end)
        return self.pack(text.getvalue().encode(self.encoding))


def setting(**values):
    return lambda sheet: vars(sheet).update(values)


def semicolons(sheet):
    sheet.separator = ";"
    sheet.respell(sheet.numbers + sheet.number_keys, lambda cell: cell.replace(".", ","))


def index_column(sheet):
    sheet.header, sheet.rows = ["", *sheet.header], [[str(i), *row] for i, row in enumerate(sheet.rows)]


def r_row_names(sheet):
    sheet.quoting, sheet.rows = csv.QUOTE_ALL, [[str(i), *row] for i, row in enumerate(sheet.rows, 1)]


def trailing_separators(sheet, in_header=True):
    sheet.header, sheet.rows = sheet.header + ["", ""] * in_header, [[*row, "", ""] for row in sheet.rows]


def empty_rows(sheet):
    sheet.rows = [[], *sheet.rows[:3], [""] * len(sheet.header), ["  "], *sheet.rows[3:], [], []]


# In the order in which they can be mixed.
FORMS = {
    "decimal keys": (Repair.KEYS_AS_DECIMALS, lambda s: s.respell(s.number_keys, lambda cell: f"{int(cell)}.0")),
    "scientific keys": (Repair.KEYS_AS_DECIMALS, lambda s: s.respell(s.number_keys, lambda c: f"{float(c):.15e}")),
    "tabs": (Repair.TABS, setting(separator="\t")),
    "semicolons": (Repair.SEMICOLONS, semicolons),
    "spaced numbers": (Repair.SPACED_NUMBERS, lambda s: s.respell(s.numbers + s.number_keys, lambda c: f" {c}  ")),
    "quoted numbers": (Repair.QUOTED_NUMBERS, setting(quoting=csv.QUOTE_ALL)),
    "upper case": (Repair.HEADER_SPELLING, lambda s: setting(header=[name.swapcase() for name in s.header])(s)),
    "spaced header": (Repair.HEADER_SPELLING, lambda s: setting(header=[f" {name} " for name in s.header])(s)),
    "index": (Repair.INDEX_COLUMN, index_column),
    "row names": (Repair.INDEX_COLUMN, r_row_names),
    "trailing separators": (Repair.TRAILING_SEPARATORS, trailing_separators),
    "trailing separators in rows": (Repair.TRAILING_SEPARATORS, lambda s: trailing_separators(s, in_header=False)),
    "empty rows": (Repair.EMPTY_ROWS, empty_rows),
    "sep= line": (Repair.SEPARATOR_LINE, lambda s: s.above.append(f"sep={s.separator}")),
    "title": (Repair.TITLE, lambda s: s.above.extend(['Run 7, "final; really', ""])),
    "CRLF": (Repair.CRLF, setting(line_end="\r\n")),
    "CR": (Repair.CR, setting(line_end="\r")),
    "byte-order mark": (Repair.BYTE_ORDER_MARK, setting(encoding="utf-8-sig")),
    "UTF-16": (Repair.UTF_16, setting(encoding="utf-16")),
    "gzip": (Repair.GZIP, setting(pack=gzip.compress)),
    "zip": (Repair.ZIP, setting(pack=lambda content: zipped({"out/s.csv": content, "__MACOSX/._s.csv": "x"}))),
}


def clean_sheet(pack, contract):
    with pack.submission("noisy").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    numbers = [header.index(name) for name, kind in contract.columns.items() if isinstance(kind, Number | Label)]
    return Sheet(header, rows, numbers, [header.index(key.name) for key in contract.keys if isinstance(key, NumberKey)])


def applies(form, sheet):
    if form.endswith(" keys"):
        return bool(sheet.number_keys)
    return bool(sheet.numbers) or not form.endswith(" numbers")


def grade_saved_as(competition_id, forms):
    pack = Pack(competition_id)
    grader = pack.grader()
    sheet = clean_sheet(pack, grader.competition.contract)
    applied = [form for form in FORMS if form in forms and applies(form, sheet)]
    for form in applied:
        FORMS[form][1](sheet)
    path = session_folder("forms") / "submission.csv"
    path.write_bytes(sheet.saved())
    grade = grader.grade(path)
    assert grade.score == pytest.approx(pack.expected["cases"]["noisy"]["expect"], abs=6e-6), (forms, grade.message)
    return set(grade.repairs), {FORMS[form][0] for form in applied}


@pytest.mark.parametrize("competition_id", KINDS)
def test_a_clean_file_needs_no_repair(competition_id):
    assert grade_saved_as(competition_id, []) == (set(), set())


@pytest.mark.parametrize("competition_id", KINDS)
@pytest.mark.parametrize("form", FORMS)
def test_each_form_alone(competition_id, form):
    listed, needed = grade_saved_as(competition_id, [form])

    assert needed <= listed <= needed | {Repair.DECIMAL_COMMAS, Repair.QUOTED_NUMBERS}


@settings(max_examples=150)
@given(st.sampled_from(KINDS), st.sets(st.sampled_from(list(FORMS)), min_size=2, max_size=9))
def test_forms_mixed(competition_id, forms):
    # R has one way or the other of writing row names.
    grade_saved_as(competition_id, forms - {"index"} if "row names" in forms else forms)
