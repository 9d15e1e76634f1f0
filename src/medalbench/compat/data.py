"""`mlebench.data`."""

from typing import Any

from medalbench.api.data import prepare
from medalbench.compat.registry import Competition
from medalbench.core.errors import MedalbenchError, UsageError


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
    prepare(
        competition.id,
        edition="v1",
        keep_raw=keep_raw,
        skip_verification=skip_verification,
        data_dir=competition._data_dir.root,
    )


def get_leaderboard(competition: Competition) -> Any:
    """The leaderboard as a pandas table with the column `score`, best first."""
    import pandas as pd

    leaderboard = competition._file_grader.leaderboard
    if leaderboard is None:
        raise MedalbenchError(f"{competition.id} has stated thresholds and no leaderboard.", "grade_csv needs none.")
    return pd.DataFrame({"score": leaderboard.scores})
