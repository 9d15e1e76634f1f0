"""Reading prepared image competitions as an agent would, and scoring what it would hand in."""

import tempfile
import zipfile
from pathlib import Path

import pandas as pd

from medalbench.catalog import Catalog
from medalbench.data.layout import DataDir
from medalbench.grading import Grader
from tests.support.data import prepare_into
from tests.support.downloads import zipped
from tests.support.packs import Pack


def text_table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def sample_of(prepared):
    return text_table(prepared.public / prepared.competition.sample)


def answers_of(prepared):
    return text_table(prepared.answers_file)


def score_of(prepared, submission):
    """The score of a table, or None if it is refused."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "submission.csv"
        submission.to_csv(path, index=False)
        grade = Grader(prepared.competition, prepared.folder.parents[1]).grade(path)
    assert grade.status in ("graded", "invalid"), grade.message
    return grade.score


def raw_files(competition_id):
    with zipfile.ZipFile(Pack(competition_id).folder / "raw.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}


def prepared_from(files, competition_id, edition, folder):
    """A competition prepared from a download with these files."""
    download = folder / "download.zip"
    download.write_bytes(zipped(files))
    competition, data_dir = Catalog().get(competition_id, edition), DataDir(folder / "data")
    prepare_into(data_dir, competition, download)
    return data_dir.require(competition)
