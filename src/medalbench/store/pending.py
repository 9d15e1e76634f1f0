"""Reading `pending.json`, whose version 1 held a half-made result in place of the evidence."""

import msgspec

from medalbench.core.files import DamagedFileError, read_record
from medalbench.episode.records import Collected, Ending, Evidence, Fault, StopReason
from medalbench.episode.spec import Share
from medalbench.store.layout import TryDir
from medalbench.store.reader import read_if_whole
from medalbench.store.records import PENDING_VERSION, Pending, Result

_STOPPED_BY: dict[str, StopReason] = {"timed_out": "time", "out_of_memory": "memory", "over_budget": "budget"}


class _Version1(msgspec.Struct):
    result: Result
    workspace: str = ""
    collected: bool = False
    refusal: str = ""
    excuse: str = ""


def read_pending(files: TryDir) -> Pending | None:
    try:
        return read_record(files.pending, Pending, newest_version=PENDING_VERSION)
    except FileNotFoundError:
        return None
    except DamagedFileError:
        old = read_if_whole(files.pending, _Version1)
        return _migrate(old) if old else None


def _migrate(old: _Version1) -> Pending:
    result = old.result
    fault = Fault("outage", old.excuse) if old.excuse else None
    evidence = Evidence(
        seconds=result.seconds,
        exit_code=result.exit_code,
        stopped_by=_STOPPED_BY.get(result.outcome),
        fault=Fault("harness", result.detail) if result.outcome == "harness_error" else fault,
    )
    ending = Ending(
        started_at=result.started_at,
        ended_at=result.ended_at,
        evidence=evidence,
        usage=result.usage,
        snapshots=result.snapshots,
        share=Share(cores=result.cores, gpus=result.gpu_devices),
        hardware=result.hardware,
        limits=result.limits,
        gaps=result.gaps,
    )
    collected = Collected(submission_digest=result.submission_digest, refusal=old.refusal, left_out=result.left_out)
    return Pending(ending=ending, workspace=old.workspace, collected=collected if old.collected else None)
