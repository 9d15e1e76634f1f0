"""Numbers that are parsed as the file is read get the verdict, message and repairs that they get as text."""

import polars as pl
import pytest

from medalbench.core.errors import InvalidSubmissionError
from medalbench.submissions.contract import Answers, Contract, read_predictions
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import PROBABILITY, Label, Number
from medalbench.submissions.limits import Bounds
from medalbench.submissions.reader import read_table

ANSWERS = Answers(pl.DataFrame({"id": [1, 2, 3]}), None)
SPELLINGS = [
    *(
        "1",
        "3",
        "+1",
        "-0",
        "01",
        "1.",
        ".5",
        "1.50",
        "1e0",
        "1E+0",
        "1e",
        "1e999",
        "0x1",
        "1_0",
        "1f",
        "--1",
        "+",
        ".",
    ),
    *("", "nan", "NaN", "-nan", "inf", "-Infinity", "NA", "True", " 1", "1 ", "\t1", "1\r", '"1"', "1\x0b", "١", "1\0"),
    *("1,", "1,2", "1\n", "0.1234567890123456789", "9" * 19, "0" * 30 + "1", "0" * 400 + "1", "0" * 1001),
]


def outcome(path, contract):
    try:
        predictions, repairs = read_predictions(path, contract, ANSWERS)
    except InvalidSubmissionError as error:
        return str(error)
    return repr(predictions.tolist()), repairs


@pytest.mark.parametrize("kind", [PROBABILITY, Number(allow_blank=True, allow_infinite=True), Label(range(2))])
@pytest.mark.parametrize("rows", ["2,0\n3,{}\n1,1\n", "2,0\n1,1\n{},0"])
def test_every_spelling_means_the_same_either_way(tmp_path, monkeypatch, kind, rows):
    contract, files = Contract(NumberKey("id"), {"y": kind}), []
    for number, spelling in enumerate(SPELLINGS):
        files.append(tmp_path / f"{number}.csv")
        files[-1].write_bytes(f"A title\nid,y\n{rows.format(spelling)}".encode())

    as_numbers = [outcome(file, contract) for file in files]
    monkeypatch.setattr(Contract, "plain_types", {})

    assert as_numbers == [outcome(file, contract) for file in files]


def test_a_plain_file_is_parsed_as_it_is_read(tmp_path):
    (tmp_path / "a.csv").write_text("id,y\n" + "7,0.5\n" * 200)

    table = read_table(tmp_path / "a.csv", {"id": ["id"], "y": ["y"]}, Bounds(200, 100), {"y": pl.Float64})

    assert table.cells.dtypes == [pl.String, pl.Float64]
