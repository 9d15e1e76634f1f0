"""The ladder learns from each kind of input, and files keep no trace of their labels."""

import io
import random
import wave

import numpy as np
import pytest
from PIL import Image

from medalbench.authoring import ladder
from tests.support.authoring import HIGHER, houses, rows_in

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


@pytest.mark.parametrize("kind", INPUTS)
def test_it_learns_from(shop, kind):
    shop.new([{"x": INPUTS[kind](number % 2), "y": number % 2} for number in range(80)], "y", "--accept-leaks")
    ladder = {row["model"]: float(row["score"]) for row in rows_in(shop.public.parent / "private" / "leaderboard.csv")}
    assert ladder["class frequencies"] == 0.5
    assert shop.grader().thresholds.gold == 1
    assert shop.grader().grade(shop.public / "sample_submission.csv").medal_source == "ladder"


@pytest.mark.parametrize(("target", "metric"), [("price", "pearson"), ("price", "rmsle"), ("kind", "log-loss")])
def test_its_gold_beats_the_sample_in_the_smallest_table(shop, target, metric):
    shop.new(houses(24), target, "--metric", metric, "--test-share", "0.25")
    assert not shop.grader().grade(shop.public / "sample_submission.csv").any_medal


def test_it_sees_a_bounded_sample_of_a_large_table(shop, monkeypatch):
    seen, real = [], ladder.feature_matrix
    monkeypatch.setattr(ladder, "MOST_ROWS", 40)
    monkeypatch.setattr(ladder, "feature_matrix", lambda table, files: seen.append(table.shape) or real(table, files))
    shop.new(houses(400), "sold")
    assert seen == [(80, 6)]


@pytest.mark.parametrize(("make", "suffix"), [(picture, "png"), (tone, "wav")])
def test_files_in_class_folders_are_learnt_from_and_renamed(shop, make, suffix):
    labels = sort_into_folders(shop.root / "pets", make, suffix)
    shop.new(shop.root / "pets", "animal", "--metric", "accuracy")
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
