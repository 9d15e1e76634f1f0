"""`mlebench.registry`."""

import shutil
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from medalbench import grading
from medalbench.catalog import Catalog
from medalbench.catalog.lookup import SUITES
from medalbench.compat.grade_helpers import Grader
from medalbench.competitions.facts import PRIVATE_LEADERBOARD, recorded_facts
from medalbench.competitions.medals import kaggle_scores
from medalbench.core.files import write_atomically
from medalbench.data.descriptions import describe
from medalbench.data.layout import DataDir


class Competition:
    """Edition `v1` of a competition in a data directory. Get it from `Registry.get_competition`."""

    def __init__(self, competition_id: str, data_dir: DataDir) -> None:
        competition = Catalog().get(competition_id)
        self._data_dir = data_dir
        self._prepared = data_dir.locate(competition)
        self.id = competition.id
        self.name = competition.facts.name or competition.id
        self.competition_type = "code" if competition.facts.code_competition else "simple"
        self.grader = Grader(competition)
        self.answers = self._prepared.answers_file
        self.raw_dir = data_dir.root / competition.id / "raw"
        self.public_dir = self._prepared.public
        self.private_dir = self._prepared.private

    def __repr__(self) -> str:
        return f"Competition(id={self.id!r})"

    @property
    def description(self) -> str:
        competition = self._prepared.competition
        return describe(competition, self._prepared).text if self._prepared.has_public_files() else competition.task

    @property
    def sample_submission(self) -> Path:
        """The plain file, which is private where the public one is packed."""
        sample = self._prepared.competition.sample or ""
        return self.public_dir / sample if sample.endswith(".csv") else self.private_dir / "sample_submission.csv"

    @property
    def gold_submission(self) -> Path:
        gold = self.private_dir / "gold_submission.csv"
        return gold if gold.exists() else self.answers

    @property
    def leaderboard(self) -> Path:
        if not self._prepared.competition.from_kaggle:
            return self.private_dir / PRIVATE_LEADERBOARD
        path = self._prepared.texts / "leaderboard.csv"
        if not path.exists():
            write_atomically(path, "\n".join(["score", *map(repr, kaggle_scores(self.id)), ""]))
        return path

    @property
    def checksums(self) -> Path:
        path = self._prepared.texts / "checksums.yaml"
        if not path.exists():
            write_atomically(path, msgspec.yaml.encode(self._prepared.competition.facts.md5))
        return path

    def prepare_fn(self, raw: Path, public: Path, private: Path) -> None:
        """Run the recipe on an unpacked download."""
        from medalbench.competitions.steps.archives import FolderArchive
        from medalbench.data.recipe import run_recipe

        Path(public).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=Path(public).parent) as draft:
            run_recipe(self._prepared.competition, FolderArchive(Path(raw), str(raw)), Path(draft))
            for side, target in (("public", public), ("private", private)):
                shutil.copytree(Path(draft, side), target, copy_function=shutil.move, dirs_exist_ok=True)

    @cached_property
    def _file_grader(self) -> grading.Grader:
        return grading.Grader(self._prepared.competition, self._data_dir)


class Registry:
    def __init__(self, data_dir: Path | str | None = None) -> None:
        self._data_dir = data_dir and DataDir.at(data_dir).root

    def get_competition(self, competition_id: str) -> Competition:
        return Competition(competition_id, DataDir(self.get_data_dir()))

    def set_data_dir(self, new_data_dir: Path) -> "Registry":
        """A new registry; this one is unchanged."""
        return Registry(new_data_dir)

    def get_data_dir(self) -> Path:
        return DataDir.at(self._data_dir).root

    def list_competition_ids(self) -> list[str]:
        return sorted(recorded_facts())

    def get_lite_competition_ids(self) -> list[str]:
        return Catalog().suite("low")

    def get_competitions_dir(self) -> Path:
        """The folder with one folder for each competition. Its official texts are in `ID/texts`."""
        return self.get_data_dir()

    def get_splits_dir(self) -> Path:
        """A folder of `SUITE.txt` files, which this call writes."""
        folder = self.get_data_dir() / ".splits"
        for suite in SUITES:
            write_atomically(folder / f"{suite}.txt", "\n".join(Catalog().suite(suite)) + "\n")
        return folder


registry = Registry()


def __getattr__(name: str) -> Any:
    """`from medalbench.compat import registry` gives this module, which so serves as the registry too."""
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(registry, name)
