"""The ladder learns from each kind of input, and files keep no trace of their labels."""

import io
import random
import shutil
import wave
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from medalbench.authoring.medals import ladder_thresholds
from medalbench.competitions.medals import Thresholds
from tests.support.authoring import HIGHER, houses, rows_in
from tests.support.needs import need_shared

DRAW = random.Random(0)


def picture(level, number):
    file = io.BytesIO()
    noise = np.random.default_rng(number).integers(0, 60, (8, 8))
    Image.fromarray((noise + 150 * level).astype(np.uint8)).save(file, "PNG")
    return file.getvalue()


def tone(level, number):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes((9000 * np.sin(np.arange(2000) * (0.3 + level + number / 999))).astype("<i2").tobytes())
    return file.getvalue()


def sort_into_folders(folder, make=picture, suffix="png"):
    """Each file's label, by its content."""
    labels = {}
    for level, label in enumerate(["cat", "dog"]):
        (folder / label).mkdir(parents=True)
        for number in range(20):
            labels[content := make(level, number)] = label
            (folder / label / f"{label}.{number}.{suffix.upper() if level else suffix}").write_bytes(content)
    return labels


INPUTS = {
    "prose": lambda level: f"the {DRAW.random()} film was {['dull', 'great'][level]} {['sadly', 'indeed'][level]}",
    "category": lambda level: DRAW.choice([["a", "b"], ["c", "d"]][level]),
    "date": lambda level: f"{2001 + 9 * level}-03-{DRAW.randint(10, 28)}",
    "missing values": lambda level: DRAW.random() if level else "",
}


QUICK = ("--ladder-time", "2s")


def ladder_of(shop):
    leaderboard = shop.public.parent / "private" / "leaderboard.csv"
    return {row.pop("model"): row for row in rows_in(leaderboard)}


def sample_of(shop):
    return shop.grader().grade(shop.public / "sample_submission.csv")


@pytest.mark.parametrize("kind", INPUTS)
def test_it_learns_from(shop, kind):
    shop.new([{"x": INPUTS[kind](number % 2), "y": number % 2} for number in range(80)], "y", "--accept-leaks", *QUICK)
    assert ladder_of(shop)["constant"]["score"] == "0.5"
    assert shop.grader().thresholds.gold == 1
    assert sample_of(shop).medal_source == "ladder"


@pytest.mark.parametrize(
    ("target", "metric"),
    [("price", "pearson"), ("price,size", "rmsle"), ("price", "mae"), ("kind", "log-loss"), ("kind,town", "macro-f1")],
)
def test_the_sample_wins_nothing_in_the_smallest_table(shop, target, metric):
    shop.new(houses(24), target, "--metric", metric, "--test-share", "0.25", "--accept-leaks", *QUICK)
    assert sample_of(shop).valid_submission and not sample_of(shop).any_medal


@pytest.mark.parametrize(
    ("scores", "lower_is_better", "bars"),
    [
        ([0.9, 0.89, 0.88, 0.87, 0.86, 0.6, 0.5], False, (0.90001, 0.89, 0.87)),
        ([0.2, 0.3, 0.7], True, (0.19999, 0.3, 0.69999)),
        ([1, 1, 1, 1, 1, 0.5], False, (1, 1, 1)),
        ([0.5], False, (0.50001, 0.50001, 0.50001)),
    ],
)
def test_gold_beats_all_of_it_and_no_medal_goes_to_a_guess(scores, lower_is_better, bars):
    thresholds = ladder_thresholds(scores, lower_is_better, (0, 1))
    assert (thresholds.gold, thresholds.silver, thresholds.bronze) == bars


@pytest.mark.slow
def test_it_learns_from_every_row_and_its_tuning_pays(shop):
    draw = np.random.default_rng(0)
    x, shops = draw.normal(size=(15_000, 4)).round(3), draw.integers(300, size=15_000)
    y = x[:, 0] * x[:, 1] + np.sin(3 * x[:, 2]) + draw.normal(size=300)[shops] + draw.normal(size=15_000)
    rows = [{**dict(zip("abcd", a, strict=True)), "shop": f"s{b}", "y": c} for a, b, c in zip(x, shops, y, strict=True)]
    shop.new(rows, "y", "--ladder-time", "20s")
    ladder, thresholds = ladder_of(shop), shop.grader().thresholds
    assert ladder["tuned boosting"]["rows"] == "12000"
    assert 0.98 < thresholds.gold < float(ladder["tuned boosting"]["score"]) < 1.08
    assert thresholds.bronze < float(ladder["linear, penalty 3"]["score"])


def test_a_competition_of_format_1_keeps_its_thresholds_until_its_owner_asks(shop):
    shutil.copytree(Path(__file__).parents[1] / "formats" / "competition", shop.out)
    shop.edit("medals: leaderboard", "medals: ladder")
    shop.call("prepare", "-c", "own")
    assert shop.grader().thresholds == Thresholds(1, 1, 1, 0.875, lower_is_better=False, teams=19)
    shop.edit("medals: ladder", "medals: ladder\nladder_time: 2s")
    assert "not comparable" in shop.call("prepare", "-c", "own").stderr
    assert "rows" in next(iter(ladder_of(shop).values()))


@pytest.mark.extended
def test_naive_bayes_on_a_quarter_of_a_real_text_table_wins_no_medal(shop):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    with zipfile.ZipFile(need_shared("real/downloads/spooky-author-identification.zip")) as download:
        table = download.extract(next(name for name in download.namelist() if name.startswith("train")), shop.root)
    shop.new(Path(table), "author")
    train, test = shop.sides()
    quarter = train[: len(train) // 4]
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    model.fit([row["text"] for row in quarter], [row["author"] for row in quarter])
    guesses = model.predict([row["text"] for row in test])
    grade = shop.grade([{"id": row["id"], "author": guess} for row, guess in zip(test, guesses, strict=True)])
    assert 0.75 < grade.score < grade.bronze_threshold - 0.03
    assert next(iter(ladder_of(shop).values()))["rows"] == str(len(train))


@pytest.mark.parametrize(("make", "suffix"), [(picture, "png"), (tone, "wav")])
def test_files_in_class_folders_are_learnt_from_and_renamed(shop, make, suffix):
    labels = sort_into_folders(shop.root / "pets", make, suffix)
    shop.new(shop.root / "pets", "animal", "--metric", "accuracy", *QUICK)
    train, test = shop.sides()
    assert shop.grader().thresholds.gold == 1
    assert [row["file"] for row in test] == [f"test/{number}.{suffix}" for number in range(32, 40)]
    assert len(list(shop.public.glob("*/*"))) == 40
    assert all(labels[(shop.public / row["file"]).read_bytes()] == row["animal"] for row in train)
    seen = [{"row_id": row["row_id"], "animal": labels[(shop.public / row["file"]).read_bytes()]} for row in test]
    assert shop.grade(seen).score == 1


@pytest.mark.parametrize(
    ("spell", "is_beside"),
    [(lambda path: path.stem, False), (lambda path: rf"C:\pets\{path.parent.name}\{path.name}", True)],
)
def test_a_table_may_name_its_files_in_any_way(shop, spell, is_beside):
    sort_into_folders(shop.root / "pets")
    rows = [{"id": spell(path), "animal": path.parent.name} for path in sorted(shop.root.glob("pets/*/*"))]
    shop.new(rows, "animal", *HIGHER, *(() if is_beside else ("--files", shop.root / "pets")))
    published = (shop.public / "test.csv").read_text()
    assert "test/32.png" in published and "cat" not in published and "dog" not in published


def test_copies_of_one_file_stay_on_one_side(shop):
    sort_into_folders(shop.root / "pets", lambda level, number: picture(level, number // 2))
    shop.new(shop.root / "pets", "animal", *HIGHER)
    train, test = ({(shop.public / row["file"]).read_bytes() for row in side} for side in shop.sides())
    assert len(test) == 4 and train.isdisjoint(test)


def test_a_missing_or_empty_file_is_named(shop):
    sort_into_folders(shop.root / "pets")
    rows = [{"image": f"cat.{number}.png", "animal": number % 2} for number in range(21)]
    assert "line 22, column 'image': 'cat.20.png' is not a file" in shop.try_new(rows, "animal").stderr
    (shop.root / "pets" / "cat" / "cat.20.png").touch()
    assert "'cat.20.png' is an empty file" in shop.try_new(rows, "animal").stderr
