"""Prepared data that tests share."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock

from medalbench.catalog import Catalog
from medalbench.data.install import install, opened
from medalbench.data.layout import DataDir


@cache
def session_folder(name):
    """A folder for the tests of this process."""
    folder = Path(tempfile.mkdtemp(prefix=f"medalbench-{name}-"))
    folder.chmod(0o755)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def common_folder(name):
    """A folder for the tests of all workers, so that what takes long is made once."""
    return Path(os.environ["MEDALBENCH_TEST_COMMON_DIR"], name)


def prepare_into(data_dir, competition, download=None, split_key=None, sizes=None):
    prepared = data_dir.locate(competition)
    if not prepared.has_answers():
        with opened(competition, download) as archive:
            install(prepared, archive, split_key=split_key, sizes=sizes, verify=False)


def prepare_once(name, competition, *arguments):
    """The data directory `common_folder(name)`, with this competition. Leave it unchanged."""
    data_dir = DataDir(common_folder(name))
    with FileLock(common_folder(f"{name}-{competition.id}.lock")):
        prepare_into(data_dir, competition, *arguments)
    return data_dir


def starter_data(*ids):
    """The path of a data directory with these starter competitions, or all of them. Leave it unchanged."""
    catalog, data_dir = Catalog(), DataDir(session_folder("starter"))
    for competition_id in ids or catalog.suite("starter"):
        competition = catalog.get(competition_id)
        # Each process has a copy, as tests copy the whole directory while another worker may be preparing.
        if not (copy := data_dir.locate(competition)).has_answers():
            shutil.copytree(prepare_once("starter", competition).locate(competition).folder, copy.folder)
    return data_dir.root
