"""Looking at a prepared miniature, and handing in predictions for it, as an agent would."""

import tempfile
from pathlib import Path

import pandas as pd

from medalbench.catalog import Catalog
from medalbench.data.layout import DataDir
from medalbench.grading import Grader
from tests.support.data import prepare_into, session_folder
from tests.support.downloads import zipped
from tests.support.packs import Pack


class Miniature:
    """The competition's pack, or else a download made of `files`."""

    def __init__(self, competition_id, edition, files=None):
        self.prepared = _prepare(competition_id, edition, files) if files else Pack(competition_id).prepared(edition)
        self.grader = Grader(self.prepared.competition, self.prepared.folder.parents[1])

    def public(self, name, **options):
        return _read(self.prepared.public / name, options)

    def answers(self):
        return _read(self.prepared.answers_file, {})

    def grade(self, table):
        path = _new_folder() / "submission.csv"
        table.to_csv(path, index=False)
        return self.grader.grade(path)

    def score(self, table):
        grade = self.grade(table)
        assert grade.status == "graded", grade.message
        return grade.score


def both_editions(competition_id, files=None):
    return Miniature(competition_id, "v1", files), Miniature(competition_id, "corrected", files)


def _prepare(competition_id, edition, files):
    competition, data_dir = Catalog().get(competition_id, edition), DataDir(_new_folder())
    download = _new_folder() / "raw.zip"
    download.write_bytes(zipped(files))
    prepare_into(data_dir, competition, download)
    return data_dir.require(competition)


def _new_folder():
    return Path(tempfile.mkdtemp(dir=session_folder("editions")))


def _read(path, options):
    """Every cell as the text that it holds."""
    return pd.read_csv(path, dtype=str, na_filter=False, **options)
