"""Preparing on a cluster: one job for each competition, writing into a data directory that all nodes share."""

import os
import shutil
import tempfile
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from medalbench.catalog import Catalog
from medalbench.competitions.competition import Competition
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import free_space, write_record
from medalbench.core.progress import tell
from medalbench.core.quantities import parse_duration
from medalbench.core.split_key import digest_of
from medalbench.data.batch import Outcome, PrepareOptions, State, plan_all, prepare_all
from medalbench.data.downloads import is_offline, rules_to_accept
from medalbench.data.kaggle.client import RulesNotAcceptedError
from medalbench.data.kaggle.transport import QuotaError
from medalbench.data.layout import DataDir
from medalbench.data.plan import Planned
from medalbench.episode.spec import Limits, Placement, Share
from medalbench.runner.executors import executor_name, open_executor
from medalbench.runner.executors.protocol import Executor, Job, JobEnd
from medalbench.runner.planning import parse_pairs

_SPLIT_KEY = "MEDALBENCH_SPLIT_KEY"
_POLL_SECONDS = 1.0
# A job's default time allows for a download and a disk as slow as this, in bytes a second.
_SLOWEST_PACE = 20e6


class _Order(msgspec.Struct, frozen=True):
    """A job's argument. Schedulers store it, so the split key travels apart, as a variable."""

    competition_id: str
    editions: list[str]
    data_dir: str
    competitions_dirs: tuple[str, ...]
    options: dict[str, bool]
    folders: dict[str, str]
    split_key_digest: str | None
    result: str


class _Result(msgspec.Struct, frozen=True):
    state: State
    warnings: list[str]
    error: tuple[str, str, str] | None


@dataclass(frozen=True)
class _Work:
    steps: list[Planned]
    job: Job

    @property
    def disk(self) -> int:
        return sum(step.need.download + step.need.disk for step in self.steps if step.need)

    @property
    def downloads(self) -> bool:
        return any(step.from_kaggle for step in self.steps)

    def failed(self, error: MedalbenchError) -> list[Outcome]:
        return [Outcome(step.competition.id, "failed", error=error) for step in self.steps]


def placement_for(
    data_dir: DataDir,
    catalog: Catalog,
    workers: int,
    executor: str,
    ray_address: str | None,
    slurm: Sequence[str],
    time_limit: str | None,
) -> Placement:
    """From `prepare`'s flags."""
    name = executor_name(executor)
    flags = (("--ray-address", ray_address, "ray"), ("--slurm", slurm, "slurm"), ("--time-limit", time_limit, "slurm"))
    for flag, value, needed in flags:
        if value and name != needed:
            raise UsageError(f"{flag} does nothing with the {name} executor.", f"Add --executor {needed}.")
    return Placement(
        data_dir=str(data_dir.root),
        competitions_dirs=tuple(map(str, catalog.competitions_dirs)),
        workers=workers,
        executor=name,
        ray_address=ray_address,
        slurm_options=parse_pairs(slurm, "--slurm"),
    )


def prepare_on_cluster(
    competitions: Sequence[Competition], placement: Placement, options: PrepareOptions, time_limit: str | None = None
) -> list[Outcome]:
    """As `prepare_all`, with the recipes run by `placement`'s executor."""
    data_dir = DataDir(Path(placement.data_dir))
    seconds = parse_duration(time_limit) if time_limit else None
    steps = plan_all(competitions, data_dir, options)
    if unaccepted := list(dict.fromkeys(step.competition.id for step in steps if step.rules_to_accept)):
        tell(rules_to_accept(unaccepted))
    due = list(dict.fromkeys(step.competition.id for step in steps if step.need and not step.error))
    outcomes = _run_jobs(due, steps, placement, options, seconds) if due else []
    rest = [step for step in steps if step.competition.id not in due]
    outcomes += [Outcome(step.competition.id, "failed", error=step.error) for step in rest if step.error]
    outcomes += prepare_all([step.competition for step in rest if not step.error], data_dir, options)
    order = [competition.id for competition in competitions]
    return sorted(outcomes, key=lambda outcome: order.index(outcome.competition_id))


def _run_jobs(
    ids: list[str], steps: list[Planned], placement: Placement, options: PrepareOptions, time_limit: float | None
) -> list[Outcome]:
    needs = [step.need for step in steps if step.need]
    limits = Limits(
        time_seconds=time_limit or 3600 + max(need.download + need.disk for need in needs) / _SLOWEST_PACE,
        memory_bytes=max(need.memory for need in needs) or None,
    )
    if options.split_key is not None:
        os.environ[_SPLIT_KEY] = options.split_key  # Slurm's jobs inherit it.
    passed = ("KAGGLE_", "MEDALBENCH_REFERENCE_URL", _SPLIT_KEY)
    secrets = {name: value for name, value in os.environ.items() if name.startswith(passed)}
    with closing(open_executor(placement, limits, secrets)) as executor:
        executor.check()
        root = Path(placement.data_dir)
        root.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=".jobs-", dir=root))
        by_id = ([step for step in steps if step.competition.id == name] for name in ids)
        outcomes = _drive(executor, deque(_work(group, folder, placement, options) for group in by_id), root)
    with suppress(OSError):  # It holds the logs of lost jobs, if any.
        folder.rmdir()
    return outcomes


def _work(steps: list[Planned], folder: Path, placement: Placement, options: PrepareOptions) -> _Work:
    competition_id = steps[0].competition.id
    flags = {name: value for name, value in vars(options).items() if isinstance(value, bool)}
    order = _Order(
        competition_id,
        [step.competition.edition for step in steps],
        placement.data_dir,
        placement.competitions_dirs,
        flags | {"offline": options.offline or is_offline()},
        {name: str(value.resolve()) for name, value in vars(options).items() if isinstance(value, Path)},
        None if options.split_key is None else digest_of(options.split_key),
        str(folder / competition_id / "result.json"),
    )
    job = Job(
        name=f"prepare-{competition_id}-{folder.name.removeprefix('.jobs-')}",
        label=competition_id,
        function=f"{__name__}:run_job",
        argument=msgspec.json.encode(order).decode(),
        folder=str(folder / competition_id),
        done=order.result,
    )
    return _Work(steps, job)


def _drive(executor: Executor, queue: deque[_Work], root: Path) -> list[Outcome]:
    """Keep the executor busy, as far as the shared disk and Kaggle's quota allow."""
    running: dict[str, _Work] = {}
    outcomes: list[Outcome] = []
    try:
        while queue or running:
            while queue and len(running) < executor.capacity:
                if running and sum(work.disk for work in (queue[0], *running.values())) > free_space(root):
                    break
                work = queue.popleft()
                quota = next((one.error for one in outcomes if isinstance(one.error, QuotaError)), None)
                if quota and work.downloads:
                    outcomes += work.failed(quota)
                    continue
                Path(work.job.folder).mkdir()
                running[work.job.name] = work
                executor.submit(work.job)
                tell(f"{work.job.label}: submitted")
            for name, end in executor.poll([work.job for work in running.values()], _POLL_SECONDS).items():
                outcomes += _collect(running.pop(name), end)
    finally:
        executor.cancel([work.job for work in running.values()])
    return outcomes


def _collect(work: _Work, end: JobEnd) -> list[Outcome]:
    competition_id = work.job.label
    try:
        os.listdir(work.job.folder)  # noqa: PTH208 - NFS would go on taking the result for absent.
        results = msgspec.json.decode(Path(work.job.done).read_bytes(), type=list[_Result])
    except FileNotFoundError:
        cause = f"Its job ended without a result. {end.reason}".strip()
        outcomes = work.failed(MedalbenchError(cause, "Repeat the command, which goes on where it stopped."))
    else:
        outcomes = [Outcome(competition_id, one.state, one.warnings, _error(one, competition_id)) for one in results]
        shutil.rmtree(work.job.folder, ignore_errors=True)
    for outcome in outcomes:
        tell("\n  warning: ".join([f"{competition_id}: {outcome.state}", *outcome.warnings]))
    return outcomes


def _error(result: _Result, competition_id: str) -> MedalbenchError | None:
    if result.error is None:
        return None
    kind, cause, next_step = result.error
    if kind == RulesNotAcceptedError.__name__:
        return RulesNotAcceptedError(competition_id)
    return (QuotaError if kind == QuotaError.__name__ else MedalbenchError)(cause, next_step)


def run_job(argument: str, share: Share, stop: threading.Event) -> None:
    """On the node: prepare one competition, and leave what came of it in the job's folder."""
    order = msgspec.json.decode(argument, type=_Order)
    settings = {**order.options, **{name: Path(path) for name, path in order.folders.items()}}
    options = PrepareOptions(**settings)  # type: ignore[arg-type]
    if order.split_key_digest:
        options = replace(options, split_key=os.environ.get(_SPLIT_KEY))
        if not options.split_key or digest_of(options.split_key) != order.split_key_digest:
            raise MedalbenchError(f"The node did not get {_SPLIT_KEY}.", "Let jobs inherit your variables.")
    catalog = Catalog([Path(folder) for folder in order.competitions_dirs])
    with suppress(KeyboardInterrupt):  # This is how `stop` ends the work.
        competitions = catalog.get_all([order.competition_id], order.editions)
        outcomes = prepare_all(competitions, DataDir(Path(order.data_dir)), options, stop)
        write_record(Path(order.result), [_result_of(outcome) for outcome in outcomes])


def _result_of(outcome: Outcome) -> _Result:
    error = outcome.error
    described = (type(error).__name__, error.cause, error.next_step) if error else None
    return _Result(outcome.state, list(outcome.warnings), described)
