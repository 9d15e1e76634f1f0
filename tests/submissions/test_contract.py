"""What the contract accepts, and what it says when it does not."""

import gzip

import polars as pl
import pytest

from medalbench.core.errors import InvalidSubmissionError
from medalbench.submissions import limits
from medalbench.submissions.checks import ColumnsVary, RowsSumToOne
from medalbench.submissions.contract import Answers, Contract, read_predictions
from medalbench.submissions.keys import NumberKey, TextKey
from medalbench.submissions.kinds import PROBABILITY, Boolean, Label, Number, Text, Tokens
from tests.support.downloads import zipped

NUMBERS = Contract(NumberKey("id"), {"y": Number()})


@pytest.fixture
def read(tmp_path):
    def run(content, contract=NUMBERS, keys=(1, 2)):
        (tmp_path / "file.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        predictions, _ = read_predictions(tmp_path / "file.csv", contract, Answers(pl.DataFrame({"id": keys}), None))
        return predictions.to_list() if isinstance(predictions, pl.Series) else predictions.tolist()

    return run


@pytest.fixture
def refusal(read):
    def run(*arguments, **options):
        with pytest.raises(InvalidSubmissionError) as caught:
            read(*arguments, **options)
        return str(caught.value)

    return run


def column(kind):
    return Contract(NumberKey("id"), {"y": kind})


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        (Number(), ("1e-3", "+.5"), [0.001, 0.5]),
        (Number(), ("True", "false"), [1, 0]),
        (Number(), ('"0,5"', '"1,234"'), [0.5, 1.234]),
        (Label(), ("007", "9007199254740993.0"), [7, 9007199254740993]),
        (Boolean(), ("TRUE", "0.0"), [1, 0]),
        (Text(), (" 007 ", "NA"), [" 007 ", ""]),
        (Text(literal=True), ("NA", ""), ["NA", ""]),
        (Text(), ('5" nail', '"say ""hi""\nthere"'), ['5" nail', 'say "hi"\nthere']),
        (Tokens(), (" a  b", ""), [["a", "b"], []]),
        (Tokens("single spaces"), (" a  b", ""), [["", "a", "", "b"], []]),
    ],
)
def test_spellings(read, kind, cells, values):
    assert read(f"id,y\n2,{cells[1]}\n1,{cells[0]}\n", column(kind)) == values


@pytest.mark.parametrize(
    ("kind", "cell", "said"),
    [
        (Number(), "high", "'high' is not a number"),
        (Number(), "True", "'True' is not a number"),
        (Number(), "50%", "'50%' is not a number"),
        (Number(), "", "the cell is blank"),
        (Number(), "nan", "'nan' is blank or a missing value"),
        (Number(), "1e999", "'1e999' is infinite"),
        (Number(), '"1,234"', "'1,234' is ambiguous"),
        (Number(), '"1.234,5"', "'1.234,5' is not a number"),
        (PROBABILITY, "1.01", "'1.01' is above 1"),
        (Label(), "2.5", "'2.5' is not a whole number"),
        (Label(), "1e30", "'1e30' is too large"),
        (Label(range(3)), "3", "'3' is not a class"),
        (Boolean(), "0.5", "'0.5' is not True or False"),
        (Boolean(), "yes", "'yes' is not True or False"),
        (Text(blank=None), "null", "'null' is blank"),
    ],
)
def test_a_bad_cell_is_named_with_its_column_and_line(refusal, kind, cell, said):
    content = f'Title\nid,y,note\n2,1,"two\nlines"\n\n1,{cell},\n'

    assert f"Column 'y', line 6: {said}" in refusal(content, column(kind))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "The file is empty"),
        ("id,y\n", "header and no rows"),
        ("id,prediction\n1,1\n2,2\n", "lacks 1 column: 'y'. It has 'id', 'prediction'"),
        ("1,1\n2,2\n", "lacks 2 columns"),
        ("id,y,y\n1,1,1\n2,2,2\n", "Columns 2 and 3 of the header could both be 'y'"),
        ("id,y\n1,1\n", "1 missing row, such as 2"),
        ("id,y\n1,1\n2,2\n3,3\n", "1 row with an unknown key, such as 3 on line 4"),
        ("id,y\n1,1\n1.0,2\n", "1 row with a repeated key, such as 1 on line 3; 1 missing row"),
        ("id,y\n1,1\n,2\n", "Column 'id', line 3: the cell is blank"),
        ("id,y\n1,1\n1.23457E+18,2\n", "Write all of its digits"),
        ("id,y\n1,1\n2,0,5\n", "Line 3 has 3 cells"),
        ("id,y,note\n1,1,a\n2,0,5,b\n", "Line 3 has 4 cells"),
        ('id,y\n1,1\n2,"0.5\n', "opens on line 3 is never closed"),
        ("id;y\n1;0.5\n2;0,5\n", "other cells have a decimal point"),
        ("id,y,é\n1,1,\n2,2,".encode() + b"\xff\n", "Line 3: the byte 0xFF is not UTF-8"),
        (b"PAR1\x15\x04", "a Parquet file"),
        (b"\0" * 100, "binary data"),
        (zipped({"[Content_Types].xml": ""}), "an Excel workbook"),
        (zipped({"a.csv": "", "b.csv": ""}), "holds 2 files"),
        (gzip.compress(b"id,y\n1,1\n2,2\n", mtime=0)[:-6], "cannot be unpacked"),
    ],
)
def test_a_bad_file_is_explained(refusal, content, said):
    assert said in refusal(content)


def test_text_keys_stay_text(read, refusal):
    contract, keys = Contract(TextKey("id"), {"y": Number()}), ["007", "7", "1e5", "NA"]

    assert read("id,y\nNA,4\n7,2\n1e5,3\n007,1\n", contract, keys) == [1, 2, 3, 4]
    assert "having been read as numbers" in refusal("id,y\nNA,4\n7,2\n100000.0,3\n007,1\n", contract, keys)


def test_an_exact_column_name_beats_a_near_one(read):
    assert read("ID,id,Y,y\n9,1,9,1\n9,2,9,2\n") == [1, 2]


def test_repeated_keys_are_paired_in_order(read, refusal):
    contract = Contract(NumberKey("id"), {"y": Number()}, rows="by-occurrence")

    assert read("id,y\n2,20\n1,10\n1,11\n", contract, [1, 2, 1]) == [10, 20, 11]
    assert "repeated key, such as 2 on line 3" in refusal("id,y\n2,20\n2,10\n1,11\n", contract, [1, 2, 1])


def test_a_superset_drops_other_keys_and_names_no_row(read, refusal):
    contract = Contract(NumberKey("id"), {"y": Number()}, rows="superset")

    assert read("id,y\n7,junk\n2,2\n7,\n1,1\n", contract) == [1, 2]
    assert refusal("id,y\n1,1\n", contract) == refusal("id,y\n2,1\n", contract)
    assert "repeated" in refusal("id,y\n1,1\n2,1\n2,1\n", contract)


@pytest.mark.parametrize("content", ["id,y\n1,a\n2,b\n3,c\n", "id,y\n9,1\n"])
def test_messages_do_not_show_the_order_of_the_answers(refusal, content):
    assert refusal(content, keys=[3, 1, 2]) == refusal(content, keys=[2, 3, 1])


def test_checks_that_span_cells(refusal):
    contract = Contract(NumberKey("id"), {"a": Number(), "b": Number()}, checks=(RowsSumToOne(), ColumnsVary()))

    assert "line 2: the sum is 0.99" in refusal("id,a,b\n2,0.5,0.49\n1,1,0\n", contract)
    assert "Column 'a' is 0.5 in every row" in refusal("id,a,b\n1,0.5,0.5\n2,0.5,0.5\n", contract)


@pytest.mark.parametrize(
    ("make", "contract", "said"),
    [
        (lambda: "id,y" + ",x" * limits.MAX_COLUMNS, NUMBERS, "more columns than the limit"),
        (lambda: "id,y\n" + "\n" * 2_000_000, NUMBERS, "more rows than the limit"),
        (lambda: f"id,y\n1,1\n2,{'1' * 1001}", NUMBERS, "longer than the limit of 1,000"),
        (lambda: f"id,y\n1,a\n2,{'a' * 100_001}", column(Text()), "longer than the limit of 100,000"),
        (lambda: gzip.compress(b"\n" * 2**24) * 20, NUMBERS, "unpacked size is over the limit"),
        (lambda: gzip.compress(b"") * (limits.MAX_GZIP_PARTS + 1), NUMBERS, "more parts than the limit"),
        (lambda: zipped({f"{number:0999}": "" for number in range(1100)}), NUMBERS, "list of files is over the limit"),
        (lambda: "id,y\n1," + "1" * 9 * 2**20, NUMBERS, "row is longer than the limit of 8 MiB"),
        (lambda: 'id,y\n1,"' + '""\n' * 3 * 2**20, NUMBERS, "row is longer than the limit of 8 MiB"),
        (lambda: 'id,y\n1,5"\n2,' + "1" * 9 * 2**20, NUMBERS, "row is longer than the limit of 8 MiB"),
        (lambda: 'id,y\n1,5"\n2,"' + "\r" * 2_000_000 + '"', NUMBERS, "more rows than the limit"),
        (lambda: "id,y\n1,1" + "," * 20_000, NUMBERS, "more columns than the limit"),
        (lambda: "id,y\n1,1" + "," * 2_000_000, NUMBERS, "more columns than the limit"),
        (lambda: "id,y\n" + ("," * 9_000 + "\n") * 1_000, NUMBERS, "more rows than the limit"),
    ],
)
def test_limits(refusal, make, contract, said):
    assert said in refusal(make(), contract)


def test_a_text_key_has_a_limit(refusal):
    said = refusal(f"id,y\na,1\n{'b' * 100_001},2", Contract(TextKey("id"), {"y": Number()}), keys=("a", "b"))

    assert "line 3" in said and "longer than the limit of 100,000" in said


@pytest.mark.parametrize("rows", [3, 150_000])
def test_a_column_that_is_checked_on_all_cores_reads_like_a_short_one(read, refusal, rows):
    keys, words = list(range(rows)), [f"w{row}" for row in range(rows - 1)]
    start = "id,y\n" + "".join(f"{key},{word}\n" for key, word in enumerate(words)) + f",\n{rows - 1},"
    contract = column(Text())

    assert read(start + "NA", contract, keys) == [*words, ""]
    said = refusal(start + "a" * 100_001, contract, keys)
    assert f"line {rows + 2}" in said and "longer than the limit" in said


def test_the_words_of_all_rows_have_a_limit(read, refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORDS", 4)

    assert read("id,y\n1,some long\n2,words", column(Tokens())) == [["some", "long"], ["words"]]
    assert "more words than the limit of 4" in refusal("id,y\n1,a b c d\n2,e\tf g", column(Tokens()))


def test_a_huge_sparse_file_is_refused_unread(tmp_path):
    with (tmp_path / "file.csv").open("wb") as file:
        file.truncate(2**40)

    with pytest.raises(InvalidSubmissionError, match="1 TiB, is over the limit"):
        read_predictions(tmp_path / "file.csv", NUMBERS, Answers(pl.DataFrame({"id": [1]}), None))
