"""Looking at a prepared miniature, and handing in predictions for it, as an agent would."""

import tempfile
import zipfile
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
        pack = Pack(competition_id)
        self.prepared = prepared_from(files, competition_id, edition) if files else pack.prepared(edition)
        self.grader = _grader_of(self.prepared)

    def public(self, name, **options):
        return text_table(self.prepared.public / name, **options)

    def answers(self):
        return answers_of(self.prepared)

    def grade(self, table):
        return self.grader.grade(_written(table))

    def score(self, table):
        grade = self.grade(table)
        assert grade.status == "graded", grade.message
        return grade.score


def both_editions(competition_id, files=None):
    return Miniature(competition_id, "v1", files), Miniature(competition_id, "corrected", files)


def raw_files(competition_id):
    with zipfile.ZipFile(Pack(competition_id).folder / "raw.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def prepared_from(files, competition_id, edition, folder=None):
    """A competition prepared from a download with these files."""
    folder = folder or _new_folder()
    download = folder / "download.zip"
    download.write_bytes(zipped(files))
    competition, data_dir = Catalog().get(competition_id, edition), DataDir(folder / "data")
    prepare_into(data_dir, competition, download)
    return data_dir.require(competition)


def text_table(path, **options):
    """Every cell as the text that it holds."""
    return pd.read_csv(path, dtype=str, na_filter=False, **options)


def sample_of(prepared):
    return text_table(prepared.public / prepared.competition.sample)


def answers_of(prepared):
    return text_table(prepared.answers_file)


def score_of(prepared, table):
    """The score of a table, or None if it is refused."""
    grade = _grader_of(prepared).grade(_written(table))
    assert grade.status in ("graded", "invalid"), grade.message
    return grade.score


def _grader_of(prepared):
    return Grader(prepared.competition, prepared.folder.parents[1])


def _written(table):
    path = _new_folder() / "submission.csv"
    table.to_csv(path, index=False)
    return path


def _new_folder():
    return Path(tempfile.mkdtemp(dir=session_folder("editions")))
