import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from tests.support.leaks import NATURES, Toy, honest_table


def noise(y, spread):
    return np.random.default_rng(1).normal(0, spread, len(y))


def some(y, share):
    return np.random.default_rng(2).random(len(y)) < share


PLANTS = {
    **{f"{nature} copy": (nature, lambda y: y) for nature in NATURES},
    **{f"{nature} for some rows": (nature, lambda y: y.where(some(y, 0.25))) for nature in NATURES},
    "negated": ("binary", lambda y: 1 - y),
    "in words": ("binary", lambda y: y.map({0: "kept", 1: "gone"})),
    "with a few flips": ("binary", lambda y: y.where(~some(y, 0.03), 1 - y)),
    "noisy class": ("binary", lambda y: y + noise(y, 0.15)),
    "scaled noisy class": ("binary", lambda y: 7 - 40 * (y + noise(y, 0.05))),
    "filled in after a success": ("binary", lambda y: np.where(some(y, 0.3) & (y == 1), y.index.astype(str), "")),
    "amount after a success": ("binary", lambda y: (some(y, 0.4) & (y == 1)) * (9 + noise(y, 2))),
    "value that proves": (
        "binary",
        lambda y: np.where(some(y, 0.4) & (y == 1), "paid", np.where(noise(y, 1) > 0, "a", "b")),
    ),
    "placeholder": ("binary", lambda y: np.where(y == 1, -999, 30 + noise(y, 9))),
    "word in a note": ("binary", lambda y: [f"case {n} was {'shut' if v else 'seen'} today" for n, v in y.items()]),
    "number after a cue": ("binary", lambda y: [f"row {n}" + f" [outcome={v}]" * (n % 3 == 0) for n, v in y.items()]),
    "recoded": ("named", lambda y: y.map({"ash": 7, "elm": 2, "oak": 5})),
    "several codes a class": (
        "named",
        lambda y: y.map({"ash": "p", "elm": "q", "oak": "r"}) + y.index.astype(str).str[-1],
    ),
    "for some rows, else a default": ("named", lambda y: y.where(some(y, 0.3), "unknown")),
    "name in a text": ("named", lambda y: [f"Sample {n}." + f" Probably {v.title()}!" * (n % 2) for n, v in y.items()]),
    "part of a code": ("named", lambda y: y.map({"ash": "K", "elm": "L", "oak": "M"}) + "-" + y.index.astype(str)),
    "scaled": ("number", lambda y: 3 - y / 1000),
    "logarithm": ("number", lambda y: np.log(y + 100)),
    "rounded": ("number", lambda y: (y / 30).round()),
    "noisy": ("number", lambda y: y + noise(y, 0.08 * y.std())),
    "among honest values": ("number", lambda y: y.where(some(y, 0.15), (y + noise(y, 20)).round(2))),
    "quoted": ("number", lambda y: [f"lot {n} sold for ${v:.2f} in May" for n, v in y.items()]),
}


@pytest.mark.parametrize(
    ("plant", "in_training"), [*((plant, True) for plant in PLANTS), *((plant, False) for plant in list(PLANTS)[::3])]
)
def test_planted_column_is_named(tmp_path, plant, in_training):
    nature, derive = PLANTS[plant]
    table = honest_table(nature)
    toy = Toy.of(tmp_path, table.assign(extra=derive(table["y"])))
    if not in_training:
        toy.write("train.csv", toy.train.drop(columns="extra"))
    assert toy.found() == {("answer-in-column", "test.csv", "extra")}


def test_answer_cut_from_a_column(tmp_path):
    table = honest_table("binary")
    assert Toy.of(tmp_path, table.assign(y=(table["b"] > 0.2) * 1)).found() == {("answer-in-column", "test.csv", "b")}


def test_columns_that_add_up_to_the_answer(tmp_path):
    table = honest_table("number")
    table["part"] = 30 * table["b"]
    (finding,) = Toy.of(tmp_path, table.assign(total=table["y"] + table["part"]).drop(columns="b")).scan().findings
    assert "- `part` + `total` is the answer" in finding.evidence


@pytest.mark.parametrize("nature", NATURES)
@pytest.mark.parametrize(("rows", "seed"), [(40, 1), (2000, 3)])
def test_honest_table_raises_nothing(tmp_path, nature, rows, seed):
    assert Toy.of(tmp_path, honest_table(nature, rows, seed)).found() == set()


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes", "digits"])
def test_classic_table_raises_nothing(tmp_path, name):
    table = getattr(datasets, f"load_{name}")(as_frame=True).frame.rename(columns={"target": "y"})
    assert Toy.of(tmp_path, table.sample(frac=1, random_state=0).assign(id=range(len(table)))).found() == set()


@pytest.mark.parametrize("test_share", [0, 0.05])
def test_tiny_test_set_is_named_as_a_gap(tmp_path, test_share):
    scan = Toy.of(tmp_path, honest_table("binary", 20), test_share=test_share).scan()
    assert scan.findings == []
    assert "few relations can be told from luck" in " ".join(scan.gaps)


def test_flag_that_is_right_nine_times_in_ten_is_honest(tmp_path):
    table = honest_table("binary")
    assert Toy.of(tmp_path, table.assign(flag=table["y"].where(some(table, 0.9), 1 - table["y"]))).found() == set()


def test_luck_among_many_columns_and_few_rows_raises_nothing(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (40, 100))).add_prefix("c")
    assert Toy.of(tmp_path, table.rename(columns={"c0": "y"}).assign(id=range(40))).found() == set()


@pytest.mark.parametrize("held_out_whole", [True, False])
def test_groups_with_one_label_leak_only_across_the_split(tmp_path, held_out_whole):
    table = honest_table("binary").assign(patient=[f"p{n // 20}" for n in range(600)])
    table["y"] = np.random.default_rng(3).integers(0, 2, 30).repeat(20)
    toy = Toy.of(tmp_path, table if held_out_whole else table.sample(frac=1, random_state=0), test_share=0.3)
    assert toy.found() == (set() if held_out_whole else {("answer-in-column", "test.csv", "patient")})
