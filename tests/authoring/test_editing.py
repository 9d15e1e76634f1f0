"""The folder's format, and what follows from editing it."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from medalbench.catalog import Catalog
from medalbench.core.errors import UsageError
from medalbench.core.files import NewerFormatError
from tests.support.authoring import HIGHER, houses
from tests.support.cli import call

STORED = Path(__file__).parents[1] / "formats" / "competition"


@pytest.fixture
def stored(shop):
    shutil.copytree(STORED, shop.out)
    return shop


def test_the_stored_sample_gives_the_split_and_score_that_it_always_gave(stored):
    assert stored.call("prepare", "-c", "own").returncode == 0
    test = stored.sides()[1]
    assert [row["id"] for row in test] == ["006", "013", "026", "030", "008", "028"]
    grade = stored.grade([{"id": row["id"], "sold": int(row["id"]) / 100} for row in test])
    assert (grade.score, grade.gold_threshold, grade.medal_source) == (0.75, 0.9, "leaderboard")
    manifest = json.loads((stored.public.parent / "manifest.json").read_text())
    assert manifest["digest"].startswith("3e18398db01e")


def test_a_newer_format_is_refused_before_its_settings_are_judged(stored):
    stored.edit("format_version: 1", "format_version: 3\nfolds: 5")
    with pytest.raises(
        NewerFormatError, match=r"format version 3, and this medalbench reads up to version 2\. Upgrade"
    ):
        Catalog([stored.out]).get("own")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("test_share:", "testshare:", "no setting named 'testshare'. Did you mean test_share?"),
        ("test_share: 0.2", "test_share: 20%", "`test_share` cannot be '20%'. It must be a number."),
        ("metric: auc-roc", "metric: gini", "no metric named 'gini'"),
        ("target: sold", "target:", "`target` is not set"),
        ("key: id", "key: [a, b]", "It must be text"),
        ("drop: []", "drop: [a", "this is not YAML"),
        ("drop: []", "key: size", "`key` is also set on line"),
        ("positive: yes", "positive: true", "'no' or 'yes'"),
        ("classes: [no, yes]", "classes: []", "needs two or more classes"),
        ("medals: leaderboard", "medals: kaggle", "It must be ladder or leaderboard or stated"),
        ("thresholds:", "thresholds: 0.9 0.8 0.7 0.6", "Set `medals: stated`"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(stored, old, new, message):
    line = (STORED / "competition.yaml").read_text().partition(f"\n{old}")[0].count("\n") + 2
    stored.edit(f"\n{old}", f"\n{new}")
    with pytest.raises(UsageError, match=rf"competition\.yaml, line {line}: .*{re.escape(message)}"):
        Catalog([stored.out]).get("own")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("competition.yaml", "drop: []", "drop: twon", "Did you mean town?"),
        ("table.csv", ",no\n", ",nope\n", "column 'sold': 'nope' is not a class"),
        ("leaderboard.csv", "0.9", "90", "'90' is not a score that auc-roc can give"),
    ],
)
def test_an_edit_that_does_not_fit_the_data_keeps_what_was_prepared(stored, name, old, new, message):
    stored.call("prepare", "-c", "own")
    before = stored.sides()
    stored.edit(old, new, name)
    done = stored.call("prepare", "-c", "own")
    assert done.returncode != 0 and message in done.stderr
    assert stored.sides() == before


def test_a_new_description_changes_no_result(stored):
    stored.call("prepare", "-c", "own")
    before = stored.sides()
    stored.edit("description:", "description: Houses on the Rhine.\n#")
    done = stored.call("prepare", "-c", "own")
    assert "warning" not in done.stderr and stored.sides() == before
    assert "Houses on the Rhine." in (stored.public / "description.md").read_text()


def test_stale_data_is_never_graded_and_replaced_data_stays_gradable(shop):
    shop.new(houses(), "sold", *HIGHER)
    submission = shutil.copy(shop.public / "sample_submission.csv", shop.root)
    shop.edit("metric: auc-roc", "metric: accuracy")
    assert "was edited since own was prepared" in shop.call("validate", submission, "own").stderr

    flags = shlex.split(shop.call("prepare", "-c", "own").stderr.partition("an earlier run, add: ")[2])
    assert shop.call("validate", submission, "own").returncode == 1
    assert json.loads(call("grade-sample", submission, "own", *flags).stdout)["score"] == 0.5


def test_editions_share_a_split_and_a_key_changes_it(stored):
    def test_rows(data, folder, *flags):
        call("prepare", "-c", "own", "--competitions-dir", stored.out, "--data-dir", stored.root / data, *flags)
        return (stored.root / data / "own" / folder / "public" / "test.csv").read_text()

    plain = test_rows("a", "prepared")
    assert test_rows("v1", "prepared", "--edition", "v1") == plain
    assert test_rows("b", "prepared", "--split-key", "k") == test_rows("c", "prepared", "--split-key", "k") != plain
