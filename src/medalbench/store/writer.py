"""The writes that change a run's state, in the order that makes a crash between any two harmless."""

import os
import shutil
from pathlib import Path

from medalbench.core.files import to_json, write_record
from medalbench.store.layout import SPARE_RECORD, AttemptDir, TryDir, names_in, try_numbers
from medalbench.store.reader import Attempt, read_if_whole
from medalbench.store.records import Pending, Result, RunRecord, Start

_RESERVE_BYTES = 2**18


def write_run_record(run: Path, record: RunRecord) -> None:
    write_record(run / SPARE_RECORD, record)
    write_record(run / "run.json", record)


def open_try(attempt: AttemptDir, number: int, start: Start) -> TryDir:
    """Make the try's folder, whole with its `start.json`. It fails if another runner has made it."""
    files = attempt.try_dir(number)
    draft = attempt.path / f".try-{number}.{os.urandom(4).hex()}.tmp"
    try:
        write_record(draft / files.start.name, start)
        draft.rename(files.path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return files


def reserve_space(files: TryDir) -> None:
    """Room for `write_pending`, should the disk fill. Random bytes, since file systems compress zeros."""
    files.reserve.write_bytes(os.urandom(_RESERVE_BYTES))


def write_pending(files: TryDir, pending: Pending) -> None:
    """Write into the reserved file where there is one, so that no other writer can take its space first."""
    if not files.reserve.exists():
        write_record(files.pending, pending)
        return
    with files.reserve.open("r+b") as file:
        file.write(to_json(pending).encode())
        file.truncate()
        file.flush()
        os.fsync(file.fileno())
    files.reserve.replace(files.pending)


def close_try(attempt: AttemptDir, result: Result) -> None:
    files = attempt.try_dir(result.try_number)
    write_record(files.end, result)
    settle(attempt, result)
    files.pending.unlink(missing_ok=True)


def settle(attempt: AttemptDir, result: Result) -> None:
    """Make a try's result the attempt's, unless the fault was ours or the try was given up for a later one."""
    if result.outcome != "harness_error" and result.try_number == max(try_numbers(names_in(attempt.path))):
        write_record(attempt.result, result)


def restore_result(attempt: Attempt) -> bool:
    """Write `result.json` from the try's own copy, where a crash or a cut-off file has left it out."""
    if not attempt.finished or read_if_whole(attempt.directory.result, Result) == attempt.result:
        return False
    assert attempt.result
    settle(attempt.directory, attempt.result)
    return True
