"""`mlebench.data`."""

from typing import Any

from medalbench.api.data import prepare
from medalbench.compat.registry import Competition
from medalbench.compat.utils import read_csv
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.data.downloads import is_offline
from medalbench.data.texts import Texts


def is_dataset_prepared(competition: Competition, grading_only: bool = False) -> bool:
    prepared = competition._data_dir.locate(competition._prepared.competition)
    return prepared.has_answers() and (grading_only or prepared.has_public_files())


def download_and_prepare_dataset(
    competition: Competition,
    keep_raw: bool = True,
    overwrite_checksums: bool = False,
    overwrite_leaderboard: bool = False,
    skip_verification: bool = False,
) -> None:
    if overwrite_checksums or overwrite_leaderboard:
        raise UsageError("The checksums and leaderboards define the benchmark, and are fixed.", "Overwrite neither.")
    prepare(competition.id, keep_raw=keep_raw, skip_verification=skip_verification, data_dir=competition._data_dir.root)


def get_leaderboard(competition: Competition) -> Any:
    """The whole leaderboard as a pandas table, fetched if the data directory lacks it."""
    if not competition.leaderboard.exists():
        Texts(None, offline=is_offline()).fetch(competition._prepared)
    if not competition.leaderboard.exists():
        raise MedalbenchError(
            f"There is no leaderboard at {competition.leaderboard}; grade_csv needs none.",
            f"Add it with `medalbench prepare -c {competition.id}`, online or with --reference-dir.",
        )
    return read_csv(competition.leaderboard)
