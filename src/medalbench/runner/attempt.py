"""One attempt, as one function of a job. This machine, Ray and Slurm only decide where it is called."""

import os
import shutil
import threading
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import read_record, write_record
from medalbench.episode.sources import Sources
from medalbench.episode.spec import Limits, Spec
from medalbench.episode.staging import Stage
from medalbench.gateway.events import Usage, read_usage
from medalbench.gateway.server import Gateway
from medalbench.runner.finishing import finish
from medalbench.runner.job import Job, ungraded_result
from medalbench.runner.preflight import check_same_image
from medalbench.runner.supervision import AbandonedError, Supervisor
from medalbench.sandboxes.choice import sandbox_named
from medalbench.sandboxes.hardware import this_machine
from medalbench.sandboxes.protocol import Sandbox
from medalbench.sandboxes.workspace import disk_usage, remove_workspace
from medalbench.store.locks import beat, sign_off, working_on
from medalbench.store.reader import read_if_whole, read_run_record
from medalbench.store.records import FORMAT_VERSION, Pending, RunRecord, Start, now

_RESERVE_BYTES = 2**18
_FULL_BYTES = 2**20


def run_job(job: Job, stop: threading.Event) -> None:
    """Take the try as far as its `end.json`, from wherever it stands. Setting `stop` abandons a running agent."""
    files = job.files
    record = read_run_record(Path(job.run))
    start = read_record(files.start, Start, newest_version=FORMAT_VERSION)
    with working_on(files):
        pending = read_if_whole(files.pending, Pending)
        if pending is None:
            # An agent never starts twice in one try, whatever a cluster requeues, nor after the try was given up.
            if files.progress.exists() or job.attempt.try_dir(job.try_number + 1).path.exists():
                return
            pending = _run_agent(job, record, start, stop)
        if pending is not None:
            finish(job, record, pending)


def _run_agent(job: Job, record: RunRecord, start: Start, stop: threading.Event) -> Pending | None:
    files = job.files
    beat(files, 0.0, Usage())
    # Room for the agent's ending, should the disk fill meanwhile. Random bytes, since file systems compress zeros.
    files.reserve.write_bytes(os.urandom(_RESERVE_BYTES))
    workspace = start.placement.workspaces(record.run_id) / job.name
    result = replace(ungraded_result(job, record, start.restarts), hardware=this_machine())
    try:
        pending = _supervised(job, record, start, Pending(result=result, workspace=str(workspace)), stop)
    except AbandonedError:
        pending = None
    except Exception as error:
        detail = str(error) if isinstance(error, MedalbenchError | OSError) else f"medalbench failed: {error!r}"
        failed = replace(result, detail=detail, ended_at=now(), usage=read_usage(files.events))
        pending = None if stop.wait(0.5) else Pending(result=failed, workspace=str(workspace))
    files.reserve.unlink(missing_ok=True)
    if pending is None:
        remove_workspace(workspace)
        sign_off(files, read_usage(files.events))
    else:
        write_record(files.pending, pending)
    return pending


def _supervised(job: Job, record: RunRecord, start: Start, blank: Pending, stop: threading.Event) -> Pending:
    spec, files, workspace = Spec(record.spec.identity, start.placement), job.files, Path(blank.workspace)
    sources = Sources(spec)
    prepared = sources.unchanged(job.competition_id, record.competitions[job.competition_id])
    check_same_image(spec.identity)
    sandbox = sandbox_named(spec.identity.sandbox)
    workspace.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    workspace.mkdir(mode=0o700)
    shutil.copytree(Path(job.run, "agent"), workspace / "home" / "agent", symlinks=True)
    stage = Stage(spec=spec, prepared=prepared, seed=job.seed, workspace=workspace, cores=job.cores, gpus=job.gpus)
    request = stage.request(hidden=[Path(job.run), workspace.parent], log=files.output)
    validate = sources.grader(job.competition_id).validate
    with Gateway(spec.gateway_settings(), stage.socket, files.events, validate=validate) as gateway:
        supervisor = Supervisor(job, spec.identity, request, gateway, stop)
        if stop.is_set():
            raise AbandonedError
        with sandbox.start(request) as handle:
            ending = supervisor.watch(handle)
    outage = gateway.outage
    result = replace(
        blank.result,
        outcome=ending.outcome,
        detail=ending.detail,
        exit_code=ending.exit_code,
        seconds=ending.seconds,
        ended_at=now(),
        snapshots=tuple(supervisor.snapshots),
        usage=gateway.usage,
        outage=supervisor.saw_outage or outage is not None,
        limits=_enforcement(sandbox, spec.identity.limits),
        gaps=(*sandbox.gaps, *stage.gaps(request)),
    )
    pending = replace(blank, result=result, excuse=_disk_filled(workspace))
    if outage is None:
        return pending
    excused = replace(pending, excuse=f"The provider of {outage.model} was down: {outage.reason}")
    # Asking the provider may take a minute, and a crash meanwhile must not start the agent again.
    with suppress(OSError):
        write_record(files.pending, excused)
    return excused if gateway.confirms(outage) else pending


def _disk_filled(workspace: Path) -> str:
    """A sentence if the workspace's disk is full, and not mostly with the agent's own files."""
    with suppress(OSError):
        disk = shutil.disk_usage(workspace)
        if disk.free < _FULL_BYTES and disk_usage(workspace) < disk.total / 2:
            return f"The disk of {workspace.parents[1]} was full."
    return ""


def _enforcement(sandbox: Sandbox, limits: Limits) -> dict[str, str]:
    """How each limit that was set is held. An agent outside a sandbox can write and connect anywhere."""
    if_isolated = "enforced" if sandbox.isolated else "advisory"
    held = {
        "time": "enforced",
        "log_size": "enforced",
        "steps": limits.steps and "advisory",
        "disk": limits.disk_bytes and if_isolated,
        "max_tokens": limits.max_tokens and "enforced",
        "max_cost": limits.max_cost and "enforced",
        "network": if_isolated,
        **sandbox.limits,
        "memory": limits.memory_bytes and sandbox.limits["memory"],
    }
    return {name: how for name, how in held.items() if isinstance(how, str)}
