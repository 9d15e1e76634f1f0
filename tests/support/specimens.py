"""Every built-in competition in both editions, small enough to test, with submissions that suit its split."""

import csv
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

from medalbench.catalog import Catalog
from medalbench.data.install import opened
from medalbench.data.recipe import run_recipe
from medalbench.grading import Grader
from tests.support.data import prepare_once, session_folder
from tests.support.packs import KAGGLE_IDS, SHRUNK_SIZES, Pack

BUILT_IN_IDS = [*KAGGLE_IDS, *Catalog().suite("starter")]
EDITIONS = ("v1", "corrected")


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return path


@dataclass
class Specimen:
    id: str
    edition: str

    @cached_property
    def competition(self):
        return Catalog().get(self.id, self.edition)

    @cached_property
    def prepared(self):
        """Shared by all tests, so leave it unchanged."""
        if self.id in KAGGLE_IDS:
            return Pack(self.id).prepared(self.edition)
        return prepare_once("starter", self.competition).require(self.competition)

    @cached_property
    def grader(self):
        return Grader(self.competition, self.prepared.folder.parents[1])

    @cached_property
    def contract(self):
        return self.competition.contract.with_classes(self.grader.answers.classes)

    @cached_property
    def sample(self):
        """The sample submission's file. A packed one has a plain copy among the private files."""
        name = self.competition.sample
        return self.prepared.public / name if name.endswith(".csv") else self.prepared.private / "sample_submission.csv"

    @cached_property
    def perfect(self):
        """The rows of a submission that gives the answers back."""
        names = [*self.contract.key_names, *self.contract.columns]
        if (gold := self.prepared.private / "gold_submission.csv").exists():
            rows = read_rows(gold)
        else:
            renamed = self.competition.answers.names
            rows = [
                {name: row[renamed.get(name, name)] for name in names} for row in read_rows(self.prepared.answers_file)
            ]
        return [{name: row[name] for name in names} | dict.fromkeys(self.contract.unscored, "0") for row in rows]

    def file_of(self, rows):
        return write_rows(Path(tempfile.mkdtemp(dir=session_folder("specimens"))) / "submission.csv", rows)

    def grade(self, rows):
        return self.grader.grade(self.file_of(rows))

    def draw(self, folder, split_key, *, answers_only=True):
        """Run the recipe. Returns the answers' bytes, and whether it drew anything."""
        download = Pack(self.id).folder / "raw.zip" if self.id in KAGGLE_IDS else None
        options = {"split_key": split_key, "answers_only": answers_only, "sizes": SHRUNK_SIZES.get(self.id)}
        with opened(self.competition, download) as archive:
            ctx = run_recipe(self.competition, archive, folder, **options)
        return (folder / "private" / self.competition.answers.file).read_bytes(), ctx.has_drawn


SPECIMENS = [Specimen(name, edition) for name in BUILT_IN_IDS for edition in EDITIONS]


def for_each_specimen(wanted=lambda specimen: True):
    """The corrected edition is left to the slow tests, which keeps `make test` short."""

    def case(specimen):
        slow = specimen.edition != "v1"
        return pytest.param(specimen, id=f"{specimen.id}-{specimen.edition}", marks=pytest.mark.slow if slow else ())

    return pytest.mark.parametrize("specimen", [case(specimen) for specimen in SPECIMENS if wanted(specimen)])
