import gzip
import json
import os
import sqlite3
import tarfile
import zipfile
from contextlib import closing

import numpy as np
import polars as pl
import py7zr
import pytest

from medalbench.data.leaks import limits
from tests.support.leaks import Toy, honest_table


def zipped(path, name, content):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)


def in_zip_in_tar(path, table):
    zipped(inner := path.parents[1] / "inner.zip", "old/x.csv", table.to_csv(index=False))
    with tarfile.open(path, "w:gz") as archive:
        archive.add(inner, "inner.zip")


def in_seven_zip(path, table):
    with py7zr.SevenZipFile(path, "w", filters=[{"id": py7zr.FILTER_COPY}]) as archive:
        archive.writestr(table.to_csv(index=False), "x.csv")


def in_database(path, table):
    with closing(sqlite3.connect(path)) as database:
        table.to_sql("results", database, index=False)


def lines(template):
    return lambda path, table: path.write_text("".join(template.format(*row) for row in table.to_numpy()))


WRITERS = {
    "deep/er/.backup": lambda path, table: table.sample(frac=1, random_state=0).to_csv(path, index=False),
    "wide.csv": lambda path, table: table.to_csv(path, index=False, sep=";", encoding="utf-16"),
    "headless.tsv": lambda path, table: table.to_csv(path, index=False, header=False, sep="\t"),
    "one_class.csv": lambda path, table: table[table["grade"] == "oak"][["ref"]].to_csv(path, index=False),
    "map.json": lambda path, table: path.write_text(json.dumps({"v": 2, "all": dict(table.to_numpy().tolist())})),
    "records.json": lambda path, table: table.to_json(path, orient="records"),
    "columns.json": lambda path, table: path.write_text(json.dumps(table.to_dict("list"))),
    "nested.jsonl": lines('{{"ref": {}, "meta": {{"grade": "{}"}}}}\n'),
    "run.log": lines("INFO scored item={} as {}\n"),
    "in_order.txt": lines("{1}\n"),
    "in_order.npy": lambda path, table: np.save(path, table["grade"].factorize()[0]),
    "table.parquet": lambda path, table: pl.DataFrame(table.to_dict("list")).write_parquet(path),
    "table.xlsx": lambda path, table: table.to_excel(path, index=False),
    "table.db": in_database,
    "table.csv.gz": lambda path, table: path.write_bytes(gzip.compress(table.to_csv(index=False).encode())),
    "old.tar.gz": in_zip_in_tar,
    "old.7z": in_seven_zip,
}


@pytest.mark.parametrize("name", WRITERS)
def test_answers_in_a_side_file_are_found(tmp_path, name):
    toy = Toy.of(tmp_path, honest_table("named", 200))
    WRITERS[name](toy.path(name), toy.test[["id", "y"]].set_axis(["ref", "grade"], axis=1))
    found = toy.found()
    assert found
    assert all(file.startswith(name) for _, file, _ in found)


def test_side_table_joined_by_another_column(tmp_path):
    table = honest_table("binary").assign(ticket=[f"t{n * 7919 % 10007}" for n in range(600)])
    toy = Toy.of(tmp_path, table)
    toy.write("tickets.csv", table[["ticket"]].assign(closed=table["y"]).sort_values("ticket"))
    assert toy.found() == {("answer-in-column", "tickets.csv", "closed")}


def test_sample_submission_that_holds_the_answers(tmp_path):
    toy = Toy.of(tmp_path, honest_table("number", 100))
    toy.write("sample_submission.csv", toy.test[["id", "y"]])
    assert toy.found() == {("answer-in-column", "sample_submission.csv", "y")}


def test_odd_files_are_named_as_gaps_and_hide_no_leak(tmp_path):
    table = honest_table("binary", 200)
    toy = Toy.of(tmp_path, table.assign(copy=table["y"]))
    odd = {"cut.zip": b"PK\3\4", "cut.parquet": b"PAR1", "cut.json": b'{"a": [', "cut.tfrec": b"\xff" * 20}
    odd |= {"deep.json": b"[" * 100_000, "empty.csv": b"", "quote.csv": b'id,x\n1,"a"b"\n2,"', "model.pkl": b"\x80\0"}
    for name, content in odd.items():
        toy.write(name, content)
    toy.write(os.fsdecode(b"caf\xe9.csv"), "id,id,^.*$,*\n1001,2,3,4\n1002,5,6,7,8\n")
    os.mkfifo(toy.path("pipe"))
    toy.path("loop").symlink_to(".")
    toy.path("dangling").symlink_to("nowhere")
    scan = toy.scan()
    assert [finding.column for finding in scan.findings] == ["copy"]
    for name in ("cut.zip", "cut.parquet", "cut.json", "cut.tfrec", "model.pkl", "pipe", "dangling"):
        assert name in " ".join(scan.gaps)


def test_unpacking_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_FROM_ONE", 1000)
    toy = Toy.of(tmp_path, honest_table("binary", 100))
    toy.write("bomb.gz", gzip.compress(bytes(1 << 20)))
    assert "Only the start was unpacked: bomb.gz." in toy.scan().gaps


def test_large_data_is_sampled_the_same_way_each_time_and_says_so(tmp_path, monkeypatch):
    for name, most in {"TEST_ROWS": 100, "TRAINING_ROWS": 200, "TABLE_CELLS": 600, "FILES": 20}.items():
        monkeypatch.setattr(limits, name, most)
    toy = Toy.of(tmp_path, honest_table("binary", 4000))
    toy.write("z/side.csv", toy.test[["id"]].assign(late=toy.test["y"])[::-1])
    for number in range(50):
        toy.write(f"a/{number}.bin", b"\0")
    scan = toy.scan()
    assert [(finding.file, finding.column) for finding in scan.findings] == [("z/side.csv", "late")]
    assert "100 of 100 test rows" in scan.findings[0].evidence
    for words in ("Of 1,000 test rows, 100 were sampled", "Rows were sampled", "20 were sampled from all folders"):
        assert words in " ".join(scan.gaps)
    assert toy.scan() == scan
