"""Prepared data that the tests of one process share."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from medalbench.catalog import Catalog
from medalbench.data.install import install, opened
from medalbench.data.layout import DataDir


@cache
def session_folder(name):
    folder = Path(tempfile.mkdtemp(prefix=f"medalbench-{name}-"))
    folder.chmod(0o755)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def prepare_into(data_dir, competition, download=None, split_key=None, sizes=None):
    prepared = data_dir.locate(competition)
    if not prepared.has_answers():
        with opened(competition, download) as archive:
            install(prepared, archive, split_key=split_key, sizes=sizes, verify=False)


def starter_data(*ids):
    """The path of a data directory with these starter competitions, or all three. Leave it unchanged."""
    catalog, data_dir = Catalog(), DataDir(session_folder("starter"))
    for competition_id in ids or catalog.suite("starter"):
        prepare_into(data_dir, catalog.get(competition_id))
    return data_dir.root
