"""Recipes that read in parts write the same files however the parts fall."""

import pytest

from medalbench.competitions.steps import spool
from medalbench.data.layout import DataDir
from tests.support.data import prepare_into
from tests.support.downloads import zipped
from tests.support.editions import Miniature
from tests.support.packs import Pack


@pytest.mark.parametrize(
    ("competition_id", "rows"),
    [
        ("facebook-recruiting-iii-keyword-extraction", 17),
        ("h-and-m-personalized-fashion-recommendations", 37),
        ("tabular-playground-series-dec-2021", 99),
        ("new-york-city-taxi-fare-prediction", 999),
    ],
)
def test_the_size_of_a_part_changes_no_byte(competition_id, rows, tmp_path, monkeypatch):
    def tables(prepared):
        return {path.relative_to(prepared.folder): path.read_bytes() for path in prepared.folder.glob("*/*.csv")}

    pack = Pack(competition_id)
    whole = pack.prepared()
    monkeypatch.setattr(spool, "_PART_ROWS", rows)
    monkeypatch.setattr(spool, "_SECTION_BYTES", 5000)

    prepare_into(DataDir(tmp_path), whole.competition, pack.folder / "raw.zip")

    assert tables(DataDir(tmp_path).require(whole.competition)) == tables(whole) != {}


def test_a_lone_carriage_return_stays_in_its_cell():
    rows = "".join(f'{number},"two\rlines",body,python\n' for number in range(10))
    files = {"Train.zip": zipped({"Train.csv": f"Id,Title,Body,Tags\n{rows}"})}

    questions = Miniature("facebook-recruiting-iii-keyword-extraction", "v1", files)

    assert questions.public("test.csv")["Title"].tolist() == ["two\rlines"]
