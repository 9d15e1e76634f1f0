"""Preparing on Python 3.12.3, as Ubuntu 24.04 has it."""

import subprocess

import pytest

from tests.support.cli import call
from tests.support.downloads import tree
from tests.support.needs import REPOSITORY, TOOLS, need
from tests.support.packs import Pack

pytestmark = pytest.mark.system

# Between them, they write every kind of archive, and tables with every option.
PACKING = [
    "inaturalist-2019-fgvc6",
    "invasive-species-monitoring",
    "movie-review-sentiment-analysis-kernels-only",
    "text-normalization-challenge-russian-language",
    "ventilator-pressure-prediction",
]


@pytest.fixture
def python():
    program = TOOLS / "venv3.12.3/bin/python"
    need(program.exists(), "needs Python 3.12.3; .ci/setup.d/python3.12.3.sh installs it")

    def run(*words):
        done = subprocess.run([program, "-m", *words], cwd=REPOSITORY, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_threads_read_zips_and_carriage_returns_are_quoted(python):
    steps = "tests/competitions/steps"
    python("pytest", "-q", "-p", "no:cacheprovider", f"{steps}/test_zips.py", f"{steps}/test_csv_writer.py")


def test_prepared_files_have_the_same_bytes(python, tmp_path):
    for competition_id in PACKING:
        (tmp_path / f"{competition_id}.zip").symlink_to(Pack(competition_id).folder / "raw.zip")
    words = ["prepare", "-c", ",".join(PACKING), "--source", tmp_path, "--skip-verification", "--data-dir"]

    python("medalbench", *words, tmp_path / "there")

    assert call(*words, tmp_path / "here").returncode == 0
    assert tree(tmp_path / "there") == tree(tmp_path / "here")
