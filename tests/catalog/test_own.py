"""Finding users' competitions, and those written in Python."""

import json
import shutil
from pathlib import Path

import pytest

from medalbench.catalog import Catalog
from medalbench.catalog.own import own_folders
from medalbench.core.errors import UsageError
from tests.support.authoring import PYTHON_COMPETITION, Workshop
from tests.support.cli import call

STORED = Path(__file__).parents[1] / "formats" / "competition"


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


def write_module(folder, source=PYTHON_COMPETITION):
    folder.mkdir(parents=True)
    (folder / "competition.py").write_text(source)


def test_a_folder_of_competitions_or_one_itself_by_flag_or_variable(tmp_path, monkeypatch):
    folder = shutil.copytree(STORED, tmp_path / "named-otherwise")
    for given in ([tmp_path], [folder], [folder / "competition.yaml"], [tmp_path, folder]):
        assert Catalog(given).get("own").source == folder
    assert "own" not in Catalog()
    monkeypatch.setenv("MEDALBENCH_COMPETITIONS", f"{tmp_path / 'gone'}:{tmp_path}")
    assert Catalog().get("OWN", "corrected").edition == "corrected"


def test_a_linked_folder_is_known_by_where_it_really_lies(tmp_path):
    (tmp_path / "link").symlink_to(STORED)
    assert own_folders([tmp_path]) == [STORED.resolve()]


def test_broken_competitions_break_no_other(tmp_path):
    shutil.copytree(STORED, tmp_path / "own")
    write_module(tmp_path / "crashes", "import sys\nsys.exit(3)")
    write_module(tmp_path / "starter-digits")
    (tmp_path / "garbled").mkdir()
    (tmp_path / "garbled" / "competition.yaml").write_text("id: [")
    done = call("list", "--json", "--competitions-dir", tmp_path)
    listed = {one["id"]: one for one in json.loads(done.stdout)}
    assert len(listed) == len(Catalog().ids()) + 1 and listed["own"]["medal_source"] == "leaderboard"
    assert listed["starter-digits"]["metric"] == "accuracy"
    for warning in ("crashes is left out", "garbled is left out", "starter-digits is a built-in"):
        assert warning in done.stderr


def test_an_id_that_two_folders_have_is_refused(tmp_path):
    for name in "ab":
        shutil.copytree(STORED, tmp_path / name)
    with pytest.raises(UsageError, match=r"Both .*/a and .*/b define own"):
        Catalog([tmp_path]).get("own")


def test_a_package_adds_competitions_through_entry_points(tmp_path, monkeypatch):
    write_module(tmp_path / "acme_sums")
    (tmp_path / "acme-1.dist-info").mkdir()
    (tmp_path / "acme-1.dist-info" / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    (tmp_path / "acme-1.dist-info" / "entry_points.txt").write_text(
        "[medalbench.competitions]\nsums = acme_sums\nlost = acme_gone.inner\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert Catalog().get("sums").metric.name == "worst-error"
    assert own_folders([]) == [tmp_path / "acme_sums"]
    with pytest.raises(UsageError, match=r"entry point lost .* leads to no competition"):
        Catalog().get("lost")


def test_a_module_brings_its_own_recipe_and_metric(shop):
    write_module(shop.out)
    assert shop.call("prepare", "-c", "own").returncode == 0
    grade = shop.grade([{"id": row["id"], "double": 2 * int(row["x"]) + 1.5} for row in shop.sides()[1]])
    assert (grade.score, grade.silver_medal, grade.medal_source) == (1.5, True, "stated")
    assert "already prepared" in shop.call("prepare", "-c", "own").stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import pandas", "import import", "competition.py, line 1: SyntaxError"),
        ("import pandas", "import pandass", "competition.py, line 1: ModuleNotFoundError"),
        ("COMPETITION =", "V1 =", "defines no competition"),
        ("Number()", "float", "`columns` must be like"),
        ("gold=1", "gold=9", "competition.py: The thresholds 9, 2, 3, 4 are out of order"),
        ("Medals(gold=1, silver=2, bronze=3, median=4)", "'teams.csv'", "teams.csv, which is not there"),
        ('drop(columns="double")', 'drop(columns="triple")', "competition.py, line 10: KeyError"),
        ('"answers.csv", test', '"answers.csv", test[["id"]]', "private/answers.csv: ColumnNotFoundError"),
        ('"answers.csv", test', '"answers.csv", train', "public/sample_submission.csv: Column 'id'"),
        (".max()", ".worst()", "The metric worst-error: AttributeError"),
    ],
)
def test_a_mistake_in_a_module_is_located(shop, old, new, message):
    write_module(shop.out, PYTHON_COMPETITION.replace(old, new))
    done = shop.call("prepare", "-c", "own")
    assert done.returncode != 0 and message in done.stderr
