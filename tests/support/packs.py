"""The miniatures of the 82 competitions in tests/miniatures."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

from medalbench.catalog import Catalog
from medalbench.competitions.facts import recorded_facts
from medalbench.grading import Grader
from tests.support.data import prepare_once, session_folder
from tests.support.needs import REPOSITORY

KAGGLE_IDS = list(recorded_facts())

# These miniatures were recorded with a smaller fixed test size, which their recipes ask for as `ctx.size("test", ...)`.
SHRUNK_SIZES = {
    "AI4Code": {"test": 25},
    "alaska2-image-steganalysis": {"test": 56},
    "tabular-playground-series-may-2022": {"test": 60},
}


@dataclass(frozen=True)
class Pack:
    id: str

    @property
    def folder(self) -> Path:
        return REPOSITORY / "tests" / "miniatures" / self.id

    @property
    def expected(self):
        return json.loads((self.folder / "expected.json").read_text())

    def prepared(self, edition="v1", split_key=None):
        """The miniature as our recipe prepares it. It is shared by all tests, so leave it unchanged."""
        competition = Catalog().get(self.id, edition)
        name, sizes = f"miniatures-{split_key or 'public'}", SHRUNK_SIZES.get(self.id)
        data_dir = prepare_once(name, competition, self.folder / "raw.zip", split_key, sizes)
        return data_dir.require(competition)

    def grader(self, edition="v1", split_key=None):
        prepared = self.prepared(edition, split_key)
        return Grader(prepared.competition, prepared.folder.parents[1])

    def submission(self, case):
        """One of the pack's submissions, such as `perfect` or `noisy`, for the split of `v1`."""
        folder = session_folder("submissions") / self.id
        if not folder.exists():
            with zipfile.ZipFile(self.folder / "submissions.zip") as archive:
                archive.extractall(folder)
        return folder / f"{case}.csv"
