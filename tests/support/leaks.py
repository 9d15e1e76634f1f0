"""Competitions made on the spot, into which a test plants a leak."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
from PIL import Image

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import ACCURACY
from medalbench.data.layout import Prepared
from medalbench.data.leaks import examine
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import ClassName, Number

NATURES = ("binary", "named", "number")


def honest_table(nature, rows=600, seed=0):
    """Features that tell much about `y`, and none that gives it away."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows), "count": rng.poisson(3, rows)})
    table["colour"] = rng.choice(["red", "green", "blue"], rows)
    signal = 2 * table["a"] + 0.5 * table["b"] + rng.normal(0, 0.5, rows)
    answers = {"binary": (signal > 0.5) * 1, "named": pd.qcut(signal, 3, ["ash", "elm", "oak"]).astype(str)}
    return table.assign(id=rng.permutation(rows) + 1000, y=answers.get(nature, (50 + 10 * signal).round(2)))


@dataclass
class Toy:
    prepared: Prepared
    train: pd.DataFrame
    test: pd.DataFrame

    @classmethod
    def of(cls, folder, table, kind=None, answers=None, test_share=0.25):
        """The table's last rows are the test set. It has the columns `id` and `y`."""
        kind = kind or (Number() if pd.api.types.is_numeric_dtype(table["y"]) else ClassName())
        competition = Competition(
            id="toy",
            task="A toy.",
            contract=Contract(TextKey("id"), {"y": kind}),
            metric=ACCURACY,
            answers=answers or AnswerTable("test.csv"),
            prepare=lambda ctx: None,
        )
        cut = len(table) - round(len(table) * test_share)
        toy = cls(Prepared(competition, folder), table[:cut], table[cut:])
        toy.prepared.private.mkdir(parents=True)
        toy.test.to_csv(toy.prepared.answers_file, index=False)
        toy.write("train.csv", toy.train)
        toy.write("test.csv", toy.test.drop(columns="y"))
        toy.write("sample_submission.csv", toy.test[["id"]].assign(y=table["y"].iloc[0]))
        return toy

    def path(self, name):
        path = self.prepared.public / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name, content):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        self.path(name).write_bytes(content.encode() if isinstance(content, str) else content)

    def with_images(self):
        for side, part in (("train", self.train), ("test", self.test)):
            for example in part["id"]:
                self.write(f"{side}/{example}.png", picture(example))
        return self

    def scan(self):
        return examine(self.prepared)

    def found(self):
        scan = self.scan()
        assert not [gap for gap in scan.gaps if "Could not be read" in gap]
        return {(finding.kind, finding.file, finding.column) for finding in scan.findings}


def picture(seed, form="PNG", **options):
    pixels = np.random.default_rng(seed).integers(0, 256, (8, 8), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).resize((32, 32)).save(file, form, **options)
    return file.getvalue()
