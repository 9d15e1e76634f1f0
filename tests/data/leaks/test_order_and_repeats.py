import numpy as np
import pandas as pd
import pytest

from tests.support.leaks import NATURES, Toy, honest_table


def kinds(toy):
    return {kind for kind, _, _ in toy.found()}


IDS = {
    "rank": lambda table: table["y"].rank(method="first").astype(int),
    "loose rank": lambda table: (table["y"] + np.random.default_rng(5).normal(0, 0.6, 600)).rank().astype(int),
    "parity": lambda table: 2 * table["id"] + table["y"],
    "prefix": lambda table: table["y"].map({0: "A", 1: "B"}) + table["id"].astype(str),
    "suffix": lambda table: table["id"].astype(str) + table["y"].map({0: "_n", 1: "_p"}),
    "batches": lambda table: (table["id"] % 12 * 2 + table["y"]) * 10_000 + table["id"],
}


@pytest.mark.parametrize("scheme", IDS)
def test_id_that_predicts(tmp_path, scheme):
    table = honest_table("binary")
    assert Toy.of(tmp_path, table.assign(id=IDS[scheme](table))).found() == {("predictive-id", "test.csv", None)}


@pytest.mark.parametrize("nature", NATURES)
def test_rows_sorted_by_the_answer(tmp_path, nature):
    toy = Toy.of(tmp_path, honest_table(nature).assign(rare=[0] * 599 + [1]))
    toy.write("test.csv", toy.test.sort_values("y", kind="stable").drop(columns="y"))
    assert toy.found() == {("predictive-order", "test.csv", None)}


def test_series_in_the_order_of_its_dates_is_honest(tmp_path):
    table = honest_table("number").assign(id=range(600), day=pd.date_range("2020-01-01", periods=600))
    assert Toy.of(tmp_path, table.assign(y=table["y"] + 2 * table["id"])).found() == set()


def test_recording_whose_classes_come_in_runs_is_honest(tmp_path):
    table = honest_table("named").assign(id=range(600), y=np.repeat(list("abcabdcadbcadbacdcba"), 30))
    assert Toy.of(tmp_path, table).found() == set()


def test_ids_that_start_again_on_each_side_are_honest(tmp_path):
    table = honest_table("binary").assign(id=[*range(450), *range(150)])
    assert Toy.of(tmp_path, table).found() == set()


@pytest.mark.parametrize("nature", NATURES)
@pytest.mark.parametrize("new_ids", [True, False])
def test_test_rows_in_training(tmp_path, nature, new_ids):
    toy = Toy.of(tmp_path, honest_table(nature))
    toy.write("train.csv", pd.concat([toy.train, toy.test[:5].assign(id=toy.test["id"][:5] + 9000 * new_ids)]))
    (finding,) = toy.scan().findings
    assert (finding.kind, finding.file) == ("test-in-training", "train.csv")
    assert "5 of 150" in finding.evidence


@pytest.mark.parametrize("copied", [0, 60])
def test_rows_of_few_values_leak_only_beyond_coincidence(tmp_path, copied):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 5, (600, 6))).add_prefix("c").assign(id=rng.permutation(600))
    toy = Toy.of(tmp_path, table.assign(y=(table["c0"] + table["c1"] + table["c2"] > 6) * 1))
    assert len(toy.test.merge(toy.train, on=[f"c{n}" for n in range(6)])) > 0
    toy.write("train.csv", pd.concat([toy.train, toy.test[:copied].assign(id=range(700, 700 + copied))]))
    assert kinds(toy) == ({"test-in-training"} if copied else set())
