"""What `new` infers, publishes and refuses."""

import shutil
from collections import Counter
from itertools import pairwise

import pytest

from tests.support.authoring import HIGHER, LOWER, Workshop, houses, rows_in

ROWS = houses()
KEYED = [{"id": f"{number * 37 % 61:03}", **row} for number, row in enumerate(ROWS)]


def changed(rows, place, **cells):
    return [row | cells if number == place else row for number, row in enumerate(rows)]


@pytest.mark.parametrize(
    ("target", "flags", "metric", "perfect", "best"),
    [
        ("sold", HIGHER, "auc-roc", lambda row: {"sold": int(row["sold"] == "yes")}, 1),
        ("sold", ("--positive", "NO", *HIGHER), "auc-roc", lambda row: {"sold": int(row["sold"] == "no")}, 1),
        ("sold", ("--metric", "Log Loss", *LOWER), "log-loss", lambda row: {"sold": int(row["sold"] == "yes")}, 0),
        ("kind", HIGHER, "accuracy", lambda row: {"kind": row["kind"]}, 1),
        ("Price", LOWER, "root-mean-squared-error", lambda row: {"price": row["price"]}, 0),
        ("price", ("--metric", "pearson", *HIGHER), "pearson-correlation", lambda row: {"price": row["price"]}, 1),
        (
            "kind",
            ("--metric", "logloss", *LOWER),
            "multi-class-log-loss",
            lambda row: {name: int(row["kind"] == name) for name in ("flat", "house", "villa")},
            0,
        ),
    ],
)
def test_the_true_labels_win_gold_and_the_sample_is_valid(shop, target, flags, metric, perfect, best):
    said = shop.new(KEYED, target, *flags)
    train, test = shop.sides()
    by_id = {row["id"]: row for row in KEYED}
    assert f"metric   {metric}," in said and "key      'id'" in said
    assert sorted(row["id"] for row in train + test) == sorted(by_id)
    assert set(train[0]) - set(test[0]) == {target.lower()}
    grade = shop.grade([{"id": row["id"], **perfect(by_id[row["id"]])} for row in test])
    assert (grade.score, grade.gold_medal, grade.medal_source) == (best, True, "stated")
    sample = shop.grader().grade(shop.public / "sample_submission.csv")
    assert sample.valid_submission and not sample.any_medal


GRADED = [row | {"new": "NY"[number % 5 // 4], "floors": number % 4} for number, row in enumerate(KEYED)]
ONE_HOT = [row | {name: int(row["town"] == name) for name in ("Köln", "Ulm")} for row in KEYED]
ONE_HOT = [row | {"other": 1 - row["Köln"] - row["Ulm"]} for row in ONE_HOT]


@pytest.mark.parametrize(
    ("rows", "words", "metric", "best"),
    [
        (GRADED, ["size", "--target", "price"], "root-mean-squared-error", 0),
        (GRADED, ["size,floors", "--metric", "spearman"], "mean-column-wise-spearman-correlation", 1),
        (GRADED, ["sold,new"], "mean-column-wise-roc-auc", 1),
        (GRADED, ["kind,town"], "mean-column-wise-accuracy", 1),
        (ONE_HOT, ["Köln,Ulm,other", "--train-only", "town"], "multi-class-log-loss", 0),
    ],
)
def test_several_targets_are_hidden_and_scored_together(shop, rows, words, metric, best):
    assert f"metric   {metric}," in shop.new(rows, *words, "--accept-leaks", *(HIGHER if best else LOWER))
    train, test = shop.sides()
    asked = list(rows_in(shop.public / "sample_submission.csv")[0])
    assert len(asked) > 2 and set(asked) <= set(train[0]) and set(asked) & set(test[0]) == {"id"}
    assert ("town" in test[0]) == ("town" not in " ".join(words))
    known = {row["id"]: row for row in rows_in(shop.out / "table.csv")}
    perfect = [known[row["id"]] for row in test]
    assert shop.grade(perfect).score == best
    shuffled = [row | {asked[-1]: other[asked[-1]]} for row, other in zip(perfect, reversed(perfect), strict=True)]
    assert shop.grade(shuffled).score != best


def test_identical_rows_stay_on_one_side(shop):
    shop.new(ROWS + ROWS[::2], "sold", *HIGHER)
    train, test = ({row["size"] for row in side} for side in shop.sides())
    assert train.isdisjoint(test)


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["1.0", "2", "3.00"], "3 classes: '1', '2', '3'"),
        (["007", "07", "7"], "3 classes: '007', '07', '7'"),
        (["TRUE", "false"], "probability of 'True'"),
        (["ham", "ham", "spam"], "probability of 'spam'"),
        (["None", "no", "a: [b]"], "3 classes: 'None', 'a: [b]', 'no'"),
        (["0.5", "1.5", "2.5"], "regression"),
        (["a"] * 8 + ["b", "c"], "macro-f1-score"),
    ],
)
def test_the_task_follows_from_the_labels(shop, labels, task):
    rows = [row | {"y": labels[number % len(labels)]} for number, row in enumerate(ROWS)]
    assert task in shop.new(rows, "y", "--thresholds", "0.5 0.5 0.5 0.5")
    assert shop.grader().grade(shop.public / "sample_submission.csv").valid_submission


def test_neither_order_nor_numbers_tell_the_label_of_a_sorted_table(shop):
    shop.new(houses(300), "kind", *HIGHER)
    answers = rows_in(shop.public.parent / "private" / "answers.csv")
    assert [row["row_id"] for row in answers] == [row["row_id"] for row in shop.sides()[1]]
    assert [int(row["row_id"]) for row in answers] == list(range(240, 300))
    labels = [row["kind"] for row in answers]
    assert Counter(labels) == {"flat": 20, "house": 20, "villa": 20}
    assert sum(one != other for one, other in pairwise(labels)) > 25


def test_a_split_by_group_keeps_each_on_one_side(shop):
    shop.new(ROWS, "price", "--split", "group:Street", "--test-share", "0.3", *LOWER)
    train, test = shop.sides()
    assert {row["street"] for row in train}.isdisjoint(row["street"] for row in test)
    assert 12 <= len(test) <= 24


def test_a_repeating_id_is_no_key_but_may_be_a_group(shop):
    rows = [{"customer_id": number % 57, "orderId": number * 37 % 61, **row} for number, row in enumerate(ROWS)]
    said = shop.new(rows, "sold", *HIGHER)
    assert "key      'orderId'" in said and "split by group:customer_id" in said
    assert "dates" not in said


def test_a_split_by_time_holds_out_the_latest(shop):
    day_first = [row | {"listed": "/".join(reversed(row["listed"].split("-")))} for row in ROWS]
    said = shop.new(day_first, "price", "--split", "time:listed", *LOWER)
    train, test = shop.sides()
    assert "Read the dates in 'listed' in the order dmy." in said
    assert [row["listed"] for row in train + test] == sorted(row["listed"] for row in ROWS)
    assert train[-1]["listed"] < test[0]["listed"] and len(test) == 12


def test_dropped_rows_and_columns_are_named(shop):
    said = shop.new(changed(KEYED, 4, sold=""), "sold", "--drop-unlabelled", "--drop", "id,town", *HIGHER)
    train, test = shop.sides()
    assert "Dropped 1 row without a label, from line 6." in said and "dropped  'id', 'town'" in said
    assert [row["id"] for row in train + test] == [str(number) for number in range(59)]
    assert "town" not in train[0]


LEAKY = [row | {"outcome": row["sold"].upper()} for row in houses(200)]


def test_a_column_that_spells_the_target_is_refused(shop):
    done = shop.try_new(LEAKY, "sold")
    assert done.returncode == 2 and "Column `outcome`" in done.stderr and "--drop outcome" in done.stderr
    assert not shop.out.exists() and not (shop.data / "own").exists()
    shop.new(LEAKY, "sold", "--drop", "outcome", *HIGHER)
    assert shop.grader().grade(shop.public / "sample_submission.csv").known_leaks == ()


def test_an_accepted_leak_marks_every_grade_until_an_edit_removes_it(shop):
    assert "every medal is marked" in shop.new(LEAKY, "sold", "--accept-leaks", *HIGHER)
    grade = shop.grade([{"row_id": row["row_id"], "sold": int(row["outcome"] == "YES")} for row in shop.sides()[1]])
    assert grade.gold_medal and grade.known_leaks == ("answer-in-column in test.csv, column outcome",)

    shutil.rmtree(shop.data)
    assert "marked for a leak" in shop.call("prepare", "-c", "own", "--answers-only").stderr
    assert not shop.public.exists() and shop.grader().grade(None).known_leaks == grade.known_leaks

    shop.edit("drop: []", "drop: [outcome]")
    shop.call("prepare", "-c", "own")
    assert shop.grader().grade(None).known_leaks == ()


def test_a_key_that_follows_the_labels_is_refused_until_it_is_dropped(shop):
    rows = [{"id": number, **row} for number, row in enumerate(houses(150))]
    said = shop.try_new(rows, "kind", "--drop", "price", *HIGHER).stderr
    assert "`id` predicts the answer" in said and "--drop id" in said
    assert "none found" in shop.new(rows, "kind", "--drop", "price,id", *HIGHER)


@pytest.mark.parametrize(
    "flags", [("--split", "time:listed", "--split", "group:street"), ("--split", "group:street,time:listed")]
)
def test_a_split_by_group_combines_with_one_by_time(shop, flags):
    said = shop.new(houses(300), "sold", *flags, *HIGHER)
    train, test = shop.sides()
    assert {row["street"] for row in train}.isdisjoint(row["street"] for row in test)
    assert max(row["listed"] for row in train) < min(row["listed"] for row in test)
    assert len(train) > 120 and 0.17 < len(test) / len(train + test) < 0.23
    assert f"Left out {300 - len(train + test)} rows" in said


def test_groups_that_follow_each_other_in_time_lose_no_row(shop):
    rows = [row | {"week": number // 6, "batch": f"b{number // 6}"} for number, row in enumerate(ROWS)]
    shop.new(rows, "size", "--split", "time:week", "--split", "group:batch", "--drop", "price", *LOWER)
    assert [len(side) for side in shop.sides()] == [48, 12]


def test_a_share_that_cannot_be_met_is_named(shop):
    assert "the nearest to 0.1 that" in shop.new(ROWS, "sold", "--split", "group:town", "--test-share", "0.1", *HIGHER)


def test_a_leaderboard_in_any_order_gives_the_medals(shop):
    scores = [f"{number};Team {number};0,{50 + number * 7 % 10 * 5}" for number in range(10)]
    (shop.root / "teams.csv").write_text("\n".join(["Final standings", "Rank;Team;AUC", *scores]), encoding="utf-16")
    said = shop.new(ROWS, "sold", "--leaderboard", shop.root / "teams.csv")
    assert "gold 0.95, silver 0.9, bronze 0.8, median 0.725" in said
    assert shop.grader().grade(shop.public / "sample_submission.csv").medal_source == "leaderboard"


@pytest.mark.parametrize(
    ("rows", "words", "message"),
    [
        (ROWS, ["prize"], "named 'prize'.\nDid you mean price"),
        ([row | {"sold": "no"} for row in ROWS], ["sold"], "only one class, 'no'"),
        (changed(KEYED, 9, id="000"), ["sold"], "line 11, column 'id': '000' is a repeated key, first on line 2"),
        (changed(KEYED, 9, id=""), ["sold"], "line 11, column 'id': the cell is blank"),
        (ROWS, ["sold", "--key", "town"], "is a repeated key"),
        (ROWS[:8], ["price"], "too few rows with a label: 8"),
        (changed(ROWS, 3, price=""), ["price"], "line 5, column 'price': the cell is blank.\nFill the labels in, or"),
        (changed(ROWS, 3, sold="N/A"), ["sold"], "'N/A' stands for no label"),
        (changed(ROWS, 3, price="sold out"), ["price"], "line 5, column 'price': 'sold out' is not a number"),
        (changed(ROWS, 3, kind="Flat"), ["kind"], "'Flat' differs from another class only by letter case"),
        (changed(ROWS, 3, kind="flat."), ["kind"], "'flat.' differs from another class only"),
        (changed(ROWS, 3, price=-1), ["price", "--metric", "rmsle"], "'-1' is negative"),
        (changed(ROWS, 3, listed=""), ["sold", "--split", "time:listed"], "line 5, column 'listed': the cell is not a"),
        (ROWS, ["kind", "--metric", "auc"], "auc-roc is for two classes, and 'kind' has 3"),
        (ROWS, ["kind", "--metric", "rmse"], "'flat' is not a number"),
        (ROWS, ["price", "--metric", "accuracy"], "too many for classes"),
        (ROWS, ["kind", "--metric", "acuracy"], "Did you mean accuracy"),
        (ROWS, ["sold", "--positive", "maybe"], "'no' or 'yes'"),
        (ROWS, ["sold", "--drop", "sold"], "'sold' is the target"),
        (ROWS, ["sold", "--split", "time"], "time:COLUMN"),
        (ROWS, ["sold", "--split", "stratified", "--split", "time:listed"], "cannot be combined"),
        (ROWS, ["sold", "--split", "group:town", "--split", "group:street"], "cannot be combined"),
        (ROWS, ["sold", "--metric", "accuracy", "--positive", "no"], "accuracy has no positive class"),
        (ROWS, ["sold", "--metric", "auc", "--metric=accuracy"], "--metric is given more than once"),
        (ROWS, ["price,kind"], "some are numbers and some are classes"),
        (ROWS, ["sold", "--ladder-time", "1m", *HIGHER], "the medals do not come from it"),
        (ROWS, ["sold", "--ended", "01/02/2024"], "not a date with the year first"),
        (ROWS, ["sold", "--source", "."], "--source is for a Kaggle download"),
        (ROWS, ["sold", "--kaggle", "titanic"], "--from is for a table of your own"),
        (ROWS, ["sold", "--test-share", "20"], "between 0 and 1"),
        (ROWS, ["price", "--test-share", "0.01"], "too few test rows"),
        (ROWS, ["price", *HIGHER], "out of order: for root-mean-squared-error, lower is better"),
        (ROWS, ["sold", "--thresholds", "95 90 85 80"], "95 is not a score that auc-roc can give"),
        (ROWS, ["sold", "--thresholds", "gold=0.9"], "not a gold, silver, bronze and median score"),
        ([row | {"*": 1} for row in ROWS], ["sold"], "a column cannot be named '*'"),
        ([{"sold": row["sold"]} for row in ROWS], ["sold"], "no column to learn from"),
        ([{"x": 1, "sold": row["sold"]} for row in ROWS], ["sold"], "The ladder finds nothing to learn from"),
    ],
)
def test_a_refusal_has_a_cause_and_a_remedy_and_leaves_nothing(shop, rows, words, message):
    done = shop.try_new(rows, *words)
    assert done.returncode == 2 and message in done.stderr
    assert len(done.stderr.partition("error: ")[2].splitlines()) == 2
    assert not shop.out.parent.exists() and not (shop.data / "own").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [("My data!", "as in my-data"), ("../up", "cannot be a competition's id"), ("Spaceship-Titanic", "is taken")],
)
def test_a_bad_or_taken_id_is_refused(shop, name, message):
    assert message in shop.try_new(ROWS, "sold", name=name).stderr
    assert not shop.out.exists()


def test_nothing_that_is_there_is_overwritten(shop, tmp_path, monkeypatch):
    shop.new(ROWS, "sold", *HIGHER)
    before = (shop.out / "competition.yaml").read_text()
    assert "already holds a competition" in shop.try_new(ROWS, "price").stderr
    assert (shop.out / "competition.yaml").read_text() == before

    other = Workshop(tmp_path / "other")
    other.out.mkdir(parents=True)
    (other.out / "table.csv").write_text("mine")
    assert "is not empty" in other.try_new(ROWS, "sold").stderr
    assert (other.out / "table.csv").read_text() == "mine"

    monkeypatch.setenv("MEDALBENCH_COMPETITIONS", str(shop.out))
    assert "is taken" in Workshop(tmp_path / "third").try_new(ROWS, "sold").stderr
