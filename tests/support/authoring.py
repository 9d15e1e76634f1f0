"""Small tables, and competitions made from them as a user makes them."""

import csv
import io
import random
import zipfile
from dataclasses import dataclass
from pathlib import Path

from medalbench.catalog import Catalog
from medalbench.data.layout import DataDir
from medalbench.grading import Grader
from tests.support.cli import call

# Stated medals spare a test the ladder.
HIGHER = ("--thresholds", "0.9 0.8 0.7 0.6")
LOWER = ("--thresholds", "0.1 0.2 0.3 0.4")


def houses(count=60):
    """Rows sorted by `kind`, as a careless export has them. `size` tells `kind`, `sold` and `price`, with noise."""
    draw = random.Random(0)
    rows = []
    for number in range(count):
        level = 3 * number // count
        size = round(40 + 30 * level + draw.uniform(-20, 20), 2)
        rows.append(
            {
                "size": size,
                "town": draw.choice(["Köln", "Ulm", "Bonn, Beuel"]),
                "street": f"s{draw.randrange(12)}",
                "listed": f"2024-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}",
                "kind": ["flat", "house", "villa"][level],
                "sold": "yes" if size + draw.uniform(-70, 70) > 75 else "no",
                "price": round(30 * size + draw.uniform(-300, 300), 2),
            }
        )
    return rows


def csv_of(rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def rows_in(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@dataclass
class Workshop:
    """A user's folder, with the competition `own` in `competitions/own` and a data directory."""

    root: Path

    def __post_init__(self):
        self.root.mkdir(exist_ok=True)
        self.out, self.data = self.root / "competitions" / "own", self.root / "data"
        self.flags = ("--competitions-dir", self.out.parent, "--data-dir", self.data)

    @property
    def public(self):
        folder = self.data / "own"
        return folder / ("prepared" if (folder / "prepared").exists() else "prepared-corrected") / "public"

    def try_new(self, table, target, *flags, name="own"):
        """`table` is a path, or rows."""
        if not isinstance(table, Path):
            rows, table = table, self.root / "input.csv"
            table.write_text(csv_of(rows), encoding="utf-8")
        return call(
            "new", name, "--from", table, "--target", target, "--out", self.out, "--data-dir", self.data, *flags
        )

    def new(self, table, target, *flags):
        done = self.try_new(table, target, *flags)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def call(self, *words):
        return call(*words, *self.flags)

    def edit(self, old, new, name="competition.yaml"):
        text = (self.out / name).read_text(encoding="utf-8")
        assert old in text
        (self.out / name).write_text(text.replace(old, new, 1), encoding="utf-8")

    def grader(self):
        return Grader(Catalog([self.out]).get("own", "corrected"), DataDir(self.data))

    def grade(self, rows):
        (self.root / "submission.csv").write_text(csv_of(rows), encoding="utf-8")
        return self.grader().grade(self.root / "submission.csv")

    def sides(self):
        return rows_in(self.public / "train.csv"), rows_in(self.public / "test.csv")


PYTHON_COMPETITION = """\
import pandas as pd

from medalbench.define import Competition, Medals, Metric, Number


def prepare(ctx):
    table = pd.DataFrame({"id": [f"r{x * 7 % 40}" for x in range(40)], "x": range(40), "double": range(0, 80, 2)})
    train, test = ctx.split(table, 0.25)
    ctx.public.write_table("train.csv", train)
    ctx.public.write_table("test.csv", test.drop(columns="double"))
    ctx.public.write_table("sample_submission.csv", test[["id"]].assign(double=0))
    ctx.private.write_table("answers.csv", test)


COMPETITION = Competition(
    task="Double x.",
    key="id",
    columns={"double": Number()},
    metric=Metric("worst-error", lambda truth, predicted: abs(truth - predicted).max(), lower_is_better=True),
    prepare=prepare,
    medals=Medals(gold=1, silver=2, bronze=3, median=4),
)
"""
