"""Users' competitions through real runs."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from medalbench.store.reader import load_run
from tests.support.authoring import HIGHER, PYTHON_COMPETITION, csv_of, houses
from tests.support.cli import call
from tests.support.needs import need_program
from tests.support.running import HAND_IN

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def sandbox():
    need_program("bwrap")


def run(shop, name, *flags, command=HAND_IN):
    done = shop.call("run", "-c", "own", "--command", command, "--out", shop.root / name, *flags)
    assert done.returncode == 0, done.stderr
    return done, load_run(shop.root / name).attempts[0]


def test_own_competition(shop):
    """One is prepared, run and graded without a fork. Another's preparation produces nothing."""
    idle = PYTHON_COMPETITION.replace("prepare=prepare", "prepare=lambda ctx: None")
    for name, source in (("own", PYTHON_COMPETITION), ("idle", idle)):
        (shop.out.parent / name).mkdir(parents=True)
        (shop.out.parent / name / "competition.py").write_text(source)
    done = shop.call("prepare", "-c", "own", "-c", "idle")
    assert done.returncode == 1 and "1 prepared, 1 failed" in done.stdout
    assert "idle did not write private/answers.csv or public/sample_submission.csv" in done.stderr
    assert not (shop.data / "idle").exists()

    solve = 'awk -F, \'NR == 1 {print "id,double"; next} {print $1 "," 2 * $2}\' data/test.csv'
    _, attempt = run(shop, "run", command=f"{solve} > submission/submission.csv")
    assert (attempt.grade.score, attempt.grade.gold_medal) == (0, True)


def test_every_command_takes_it(shop):
    shop.new(houses(), "sold", *HIGHER)
    shutil.rmtree(shop.data)
    done, attempt = run(shop, "a")
    assert "own: prepared" in done.stderr and attempt.grade.score == 0.5
    run(shop, "b")
    a, b, bundle = shop.root / "a", shop.root / "b", shop.root / "a.zip"
    assert call("bundle", a, bundle).returncode == 0
    assert call("audit", a, "--data-dir", shop.data).returncode == 0
    sample = shop.public / "sample_submission.csv"
    commands = (["validate", sample, "own"], ["resume", a], ["regrade", a], ["compare", a, b], ["verify", bundle])
    for words in (*commands, ["leaks", "-c", "own"], ["shell", "own", "--command", "test -e data/train.csv"]):
        done = shop.call(*words)
        assert done.returncode == 0, (words, done.stdout, done.stderr)
    assert "author stated" in " ".join(shop.call("report", a).stdout.split())
    shop.edit("metric: auc-roc", "metric: [")
    assert shop.call("report", a).returncode == 0


def test_a_run_after_an_edit_has_new_data_and_the_earlier_run_still_verifies(shop):
    shop.new(houses(), "sold", *HIGHER)
    run(shop, "before")
    call("bundle", shop.root / "before", shop.root / "before.zip")
    shop.edit("drop: []", "drop: [town]")
    done, attempt = run(shop, "after", command="head -1 data/test.csv")
    assert attempt.files.output.read_text().strip() == "row_id,size,street,listed,kind,price"
    flags = shlex.split(done.stderr.partition("an earlier run, add: ")[2].splitlines()[0])
    assert "have changed" not in call("regrade", shop.root / "before", *flags).stderr
    assert call("verify", shop.root / "before.zip", *flags).returncode == 0


def test_the_labels_are_hidden_even_inside_a_folder_that_the_agent_sees(shop):
    seen = shop.root / "seen"
    seen.mkdir()
    (seen / "houses.csv").write_text(csv_of(houses()))
    shop.new(seen / "houses.csv", "sold", *HIGHER)
    (seen / "harmless.txt").write_text("x")
    shop.out.symlink_to(shop.out.rename(seen / "own"))
    _, attempt = run(shop, "run", "--mount", f"{seen}:/seen", command="find /seen -type f -size +0")
    assert attempt.files.output.read_text().split() == ["/seen/harmless.txt"]


def save_real_data(folder, name):
    """A data set of scikit-learn's, as a user would have it on disk."""
    from PIL import Image
    from sklearn import datasets

    data = getattr(datasets, f"load_{name}")()
    if name == "digits":
        for number, (pixels, digit) in enumerate(zip(data.images[:400], data.target, strict=False)):
            (folder / name / str(digit)).mkdir(parents=True, exist_ok=True)
            Image.fromarray((pixels * 15).astype("uint8")).save(folder / name / str(digit) / f"{digit}.{number}.png")
        return name
    labels = data.target_names[data.target] if "target_names" in data else data.target
    rows = [dict(zip(data.feature_names, row, strict=True), y=y) for row, y in zip(data.data, labels, strict=True)]
    Path(folder, "table.csv").write_text(csv_of(rows))
    return "table.csv"


@pytest.mark.parametrize(
    ("name", "at_least", "at_most"), [("breast_cancer", 0.95, 1), ("diabetes", 0, 65), ("digits", 0.85, 1)]
)
def test_the_commands_that_new_prints_lead_to_a_report(tmp_path, monkeypatch, name, at_least, at_most):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEDALBENCH_DATA_DIR", str(tmp_path / "data"))
    table = save_real_data(tmp_path, name)
    said = call("new", "own", "--from", table, "--target", "y", "--out", "own", "--ladder-time", "5s").stdout
    start, report = (shlex.split(line)[1:] for line in said.splitlines() if line.startswith("  medalbench "))
    assert "none found" in said
    assert call(*start).returncode == 0
    [attempt] = json.loads(call(*report, "--json").stdout)["attempts"]
    assert attempt["medal_source"] == "ladder" and at_least <= attempt["score"] <= at_most
