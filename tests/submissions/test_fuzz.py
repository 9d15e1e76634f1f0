"""Whatever is done to a submission, it ends in a score or in `invalid`. MEDALBENCH_TEST_FUZZ sets the rounds."""

import csv
import gzip
import io
import math
import os
import random

import pytest

from medalbench.catalog import Catalog
from medalbench.core.records import EDITIONS
from tests.support.downloads import zipped
from tests.support.packs import KAGGLE_IDS, Pack

ROUNDS = int(os.environ.get("MEDALBENCH_TEST_FUZZ", 12))
WORDS = [
    *(
        "",
        " ",
        "  ",
        "\t",
        "\n",
        "\r",
        "\0",
        '"',
        "'",
        ",",
        ";",
        ":",
        "-",
        "+",
        ".",
        "e",
        "_",
        "\ufeff",
        "\xa0",
        "\x1c",
    ),
    *(
        "0",
        "-0",
        "1",
        "-1",
        "0.5",
        "1,5",
        "007",
        "1e5",
        "1e308",
        "-1e308",
        "1e-320",
        "1e999",
        "0x1f",
        "1_000",
        "٣",
        "²",
    ),
    *("nan", "NaN", "inf", "-inf", "NA", "null", "None", "True", "false", "YES", "1:2", "=1+1", "é", "𝟙", "\U0010ffff"),
    *(str(2**31), str(2**53 + 1), str(2**63 - 1), str(2**63), str(-(2**63)), str(10**12), "9" * 400, "1" * 5000),
]
BYTES = [
    b"",
    b'"',
    b'""',
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b"\r\n",
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
    b"\xc3",
    b"sep=;\n",
]


def spoil_cell(rng, cell):
    tokens = cell.split(" ")
    place = rng.randrange(len(tokens))
    tokens[place : place + rng.choice([0, 1, 1, 1, len(tokens)])] = rng.choices(WORDS, k=rng.choice([0, 1, 1, 1, 2, 6]))
    return rng.choice([" ", " ", " ", ""]).join(tokens)


def spoil_cells(rng, content):
    header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
    column = rng.choice([len(header) - 1, rng.randrange(len(header))])
    same = rng.choice([None, None, rng.choice(WORDS)])
    for row in rows if rng.random() < 0.3 else rng.choices(rows, k=2):
        row[column] = spoil_cell(rng, row[column]) if same is None else same
    text = io.StringIO()
    csv.writer(text, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])).writerows([header, *rows])
    return text.getvalue().encode()


def spoil_bytes(rng, content):
    content = rng.choice([bytes, bytes, bytes, gzip.compress, lambda c: zipped({"a.csv": c})])(content)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(rng.choice([40, len(content) + 1, len(content) + 1]))
        end = start + rng.choice([0, 0, 1, 1, 20, len(content)])
        content = content[:start] + rng.choice([*BYTES, rng.randbytes(3)]) + content[end:]
    return content


def one_for_each_contract():
    """Competitions that are parsed and scored alike need only one of them fuzzed."""
    found = {}
    for edition in EDITIONS:
        for competition in (Catalog().get(competition_id, edition) for competition_id in KAGGLE_IDS):
            contract = competition.contract
            kinds = {repr(kind) for kind in [*contract.columns.values(), contract.each_class]}
            shape = (competition.metric.function, contract.rows, *map(type, contract.keys), *sorted(kinds))
            found.setdefault(shape, (competition.id, edition))
    return list(found.values())


@pytest.mark.parametrize(("competition_id", "edition"), one_for_each_contract())
def test_fuzzing_ends_in_a_score_or_a_refusal(competition_id, edition, tmp_path):
    pack, path = Pack(competition_id), tmp_path / "submission.csv"
    grader, prepared = pack.grader(edition), pack.prepared(edition)
    packed = not grader.competition.sample.endswith(".csv")
    sample = prepared.private / "sample_submission.csv" if packed else prepared.public / grader.competition.sample
    noisy = pack.submission("noisy")
    content = (noisy if grader.validate(noisy).valid else sample).read_bytes()

    for number in range(ROUNDS):
        rng = random.Random(f"{competition_id} {edition} {number}")
        path.write_bytes(rng.choice([spoil_cells, spoil_cells, spoil_bytes])(rng, content))

        grade = grader.grade(path)

        assert grade.status == "invalid" or (grade.status == "graded" and math.isfinite(grade.score)), (number, grade)
        assert len(grade.message) < 2000
