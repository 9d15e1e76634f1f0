"""The baseline on tables as users have them. It runs in this process, which saves importing scikit-learn each time."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from medalbench.agents.builtin.baseline.solver.__main__ import main
from medalbench.competitions.task import task_of
from medalbench.core.files import write_record
from tests.support.packs import Pack

# The baseline sets the alarm that the default time-out of pytest relies on.
pytestmark = pytest.mark.timeout(method="thread")

ROWS, TEST_ROWS = 260, 60


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def compete(tmp_path, monkeypatch):
    """Split a table, run the baseline, and return its submission with the test rows' labels."""
    for name in ("DATA_DIR", "LOGS_DIR", "SUBMISSION_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("TASK_FILE", str(tmp_path / "task.json"))
    monkeypatch.setenv("VALIDATE_SCRIPT", str(tmp_path / "validate.sh"))

    def run(table, metric, columns=("y",), reply="Submission is valid.", sample="0", rules=(), **column):
        table = pd.DataFrame({"id": [f"{row:04}" for row in range(ROWS)], **table})
        test = table[-TEST_ROWS:]
        table[:-TEST_ROWS].to_csv(tmp_path / "train.csv", index=False)
        test.drop(columns=["y", *columns], errors="ignore").to_csv(tmp_path / "test.csv", index=False)
        test[["id"]].assign(**dict.fromkeys(columns, sample)).to_csv(tmp_path / "sample.csv", index=False)
        task = {
            "key": ["id"],
            "columns": [{"name": name, "kind": "number", "expects": "", **column} for name in columns],
            "rules": rules,
            "metric": {"name": metric},
            "sample_submission": sample and "sample.csv",
        }
        (tmp_path / "task.json").write_text(json.dumps(task))
        (tmp_path / "validate.sh").write_text(f"echo '{reply}'")
        main()
        submission = pd.read_csv(tmp_path / "submission.csv", dtype={"id": str}, keep_default_na=False)
        assert list(submission["id"]) == list(test["id"])
        return submission, test.get("y", pd.Series()).to_numpy()

    return run


def test_it_learns_from_dates_categories_money_and_gaps(compete, random):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, ROWS), "D")
    shop, price = random.choice(["north", "south", ""], ROWS), random.uniform(0, 5000, ROWS)
    table = {
        "day": days.strftime("%d/%m/%Y"),
        "shop": shop,
        "price": [f"${value:,.2f}" if row % 50 else "n/a" for row, value in enumerate(price)],
        "empty": [None] * ROWS,
        "order": [f"x{value}" for value in random.permutation(ROWS)],
        "huge": np.where(random.random(ROWS) < 0.1, np.inf, 1.0),
        "y": 3 * (days.weekday >= 5) + 2 * (shop == "north") + price / 1500,
    }
    submission, truth = compete(table, "root-mean-squared-error")
    assert np.std(submission["y"] - truth) < 0.25 * np.std(truth)


def test_it_learns_string_labels_from_text_and_spells_them_as_given(compete, random):
    labels = random.choice(["None", "très bien", "a, b"], ROWS)
    cue = {"None": "dull", "très bien": "superb", "a, b": "mixed"}
    texts = [f"review {random.integers(999)} found it {cue[label]} on the whole" for label in labels]
    submission, truth = compete(
        {"review": texts, "stars": random.random(ROWS), "y": labels}, "macro-f1-score", kind="label"
    )
    assert list(submission["y"]) == list(truth)


def test_class_probabilities_sum_to_one_with_a_rare_and_an_unseen_class(compete, random):
    x = random.normal(size=ROWS)
    labels = np.where(x > 0, "cat", "dog").astype(object)
    labels[0], labels[1] = "rare", None
    submission, truth = compete({"x": x, "y": labels}, "multi-class-log-loss", ["dog", "unseen", "cat", "rare"])
    chances = submission.drop(columns="id")
    assert np.allclose(chances.sum(axis=1), 1, atol=1e-9)
    assert np.mean(chances.idxmax(axis=1) == truth) > 0.9


@pytest.mark.parametrize(
    ("no", "yes", "expects"), [("no", "Yes", ""), ("0.0", "1.0", ""), ("stay", "leave", "of 'leave'")]
)
def test_it_gives_the_probability_of_the_positive_class(compete, random, no, yes, expects):
    x = random.normal(size=ROWS)
    submission, truth = compete({"x": x, "y": np.where(x > 0.5, yes, no)}, "auc-roc", ["chance"], expects=expects)
    assert roc_auc_score(truth == yes, submission["chance"]) > 0.95


def test_predictions_stay_in_range_and_follow_the_seed(compete, random, monkeypatch):
    x = random.normal(size=ROWS)
    table = {"x": x, "z": random.normal(size=ROWS), "y": (x + random.normal(size=ROWS) / 3).clip(0, 1)}
    submissions = []
    for seed in "112":
        monkeypatch.setenv("SEED", seed)
        submissions.append(compete(table, "mean-column-wise-rmsle", minimum=0, maximum=1)[0]["y"])
    assert submissions[0].between(0, 1).all()
    assert submissions[0].equals(submissions[1]) and not submissions[0].equals(submissions[2])


def test_ordered_grades_are_whole_numbers(compete, random):
    x = random.uniform(1, 5, ROWS)
    submission, truth = compete({"x": x, "y": x.round().astype(int)}, "quadratic-weighted-kappa", kind="label")
    assert cohen_kappa_score(truth, submission["y"], weights="quadratic") > 0.85


def test_it_learns_from_images_that_a_column_names(compete, random, tmp_path, tmp_path_factory):
    labels = random.choice(["red", "blue"], ROWS)
    (tmp_path / "photos").symlink_to(tmp_path_factory.mktemp("elsewhere"))
    for row, colour in enumerate(labels):
        Image.new("RGB", (20 + row % 3, 20), colour).save(tmp_path / "photos" / f"p{row}.png")
    (tmp_path / "photos" / "p5.png").write_bytes(b"")
    submission, truth = compete(
        {"photo": [f"photos/p{row}.png" for row in range(ROWS)], "y": labels}, "accuracy", kind="label"
    )
    assert list(submission["y"]) == list(truth)


def test_with_nothing_to_learn_from_it_predicts_the_commonest_class(compete):
    submission, _ = compete({"y": ["a", "b", "b", "b"] * (ROWS // 4)}, "accuracy", kind="label")
    assert set(submission["y"]) == {"b"}


@pytest.mark.parametrize("obstacle", [{"kind": "runs"}, {"reply": "Submission invalid! No."}, {"columns": ["p", "q"]}])
def test_the_sample_stands_where_it_cannot_do_better(compete, random, tmp_path, obstacle):
    compete({"y": random.random(ROWS)}, "dice", sample="7", **obstacle)
    assert (tmp_path / "submission.csv").read_text() == (tmp_path / "sample.csv").read_text()
    assert "fallback stands" in (tmp_path / "baseline.log").read_text()


def test_out_of_time_and_without_a_sample_it_hands_in_a_constant(compete, random, tmp_path, monkeypatch):
    monkeypatch.setenv("TIME_LIMIT_SECS", "0")
    submission, _ = compete({"x": random.random(ROWS), "y": random.random(ROWS)}, "mean-absolute-error", sample=None)
    assert set(submission["y"]) == {0}
    assert "time is nearly up" in (tmp_path / "baseline.log").read_text()


@pytest.mark.usefixtures("compete")
@pytest.mark.parametrize(
    "competition",
    [
        "statoil-iceberg-classifier-challenge",
        "text-normalization-challenge-english-language",
        "hms-harmful-brain-activity-classification",
        "osic-pulmonary-fibrosis-progression",
    ],
)
def test_it_hands_in_a_valid_file_on_odd_competitions(tmp_path, monkeypatch, competition):
    prepared = Pack(competition).prepared()
    write_record(tmp_path / "task.json", task_of(prepared.competition, prepared.public))
    monkeypatch.setenv("DATA_DIR", str(prepared.public))
    main()
    assert Pack(competition).grader().grade(tmp_path / "submission.csv").status == "graded"
