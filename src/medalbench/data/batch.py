"""Preparing many competitions, several at a time. One that fails does not stop the rest."""

import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Literal

from medalbench.competitions.competition import Competition
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import free_space
from medalbench.core.progress import tell
from medalbench.core.quantities import format_duration, format_size
from medalbench.core.split_key import digest_of
from medalbench.data.downloads import Downloads, is_offline, rules_to_accept
from medalbench.data.existing import is_stale, is_usable, verify_existing
from medalbench.data.install import clear_the_way, install, opened
from medalbench.data.integrity import DamagedDataError
from medalbench.data.layout import DataDir
from medalbench.data.locks import locked
from medalbench.data.needs import Need, Reservations, estimated_need, need_of
from medalbench.data.plan import Planned, peak_disk
from medalbench.data.progress import PreparationProgress
from medalbench.data.texts import Texts

State = Literal["prepared", "already prepared", "failed"]

_SECONDS_BETWEEN_LINES = 30
_SECONDS_TO_TIDY_UP = 3


@dataclass(frozen=True, kw_only=True)
class PrepareOptions:
    source: Path | None = None
    reference_dir: Path | None = None
    offline: bool = False
    verify: bool = True
    keep_raw: bool = False
    answers_only: bool = False
    split_key: str | None = field(default=None, repr=False)
    check_resources: bool = True
    workers: int = 2


@dataclass(frozen=True)
class Outcome:
    competition_id: str
    state: State
    warnings: Sequence[str] = ()
    error: MedalbenchError | None = None


def plan_all(competitions: Sequence[Competition], data_dir: DataDir, options: PrepareOptions) -> list[Planned]:
    """What `prepare_all` would do. It changes nothing, and spends no download quota."""
    with PreparationProgress() as progress:
        return _Batch(data_dir, options, progress).plan(competitions)


def prepare_all(
    competitions: Sequence[Competition],
    data_dir: DataDir,
    options: PrepareOptions | None = None,
    stop: threading.Event | None = None,
) -> list[Outcome]:
    """Each competition's outcome, in order. Editions that follow each other share one download.

    Progress and warnings go to standard error. `stop` ends the work as Ctrl-C does.
    """
    options = options or PrepareOptions()
    with PreparationProgress(stop) as progress:
        batch = _Batch(data_dir, options, progress)
        batch.look_ahead(competitions)
        pool = ThreadPoolExecutor(options.workers)
        by_id = groupby(competitions, lambda competition: competition.id)
        work = [pool.submit(batch.prepare_editions, list(editions)) for _, editions in by_id]
        try:
            while wait(work, _SECONDS_BETWEEN_LINES).not_done:
                progress.log()
        except KeyboardInterrupt:
            progress.stop_workers()
            # A worker can be minutes from noticing, inside one huge file or waiting for a server or a lock.
            wait([each for each in work if not each.cancel()], _SECONDS_TO_TIDY_UP)
            raise
        finally:
            pool.shutdown(wait=False)
        return [outcome for each in work for outcome in each.result()]


def own_to_prepare(competitions: Sequence[Competition], data_dir: DataDir) -> list[Competition]:
    """Those that bring their own data, where it is absent or they were edited since."""
    places = [data_dir.locate(competition) for competition in competitions if competition.source]
    return [place.competition for place in places if not place.has_public_files() or is_stale(place)]


def prepare_own(competitions: Sequence[Competition], data_dir: DataDir) -> None:
    due = own_to_prepare(competitions, data_dir)
    options = PrepareOptions(split_key=os.environ.get("MEDALBENCH_SPLIT_KEY") or None)
    for outcome in prepare_all(due, data_dir, options) if due else ():
        if outcome.error:
            raise outcome.error


class _Batch:
    def __init__(self, data_dir: DataDir, options: PrepareOptions, progress: PreparationProgress) -> None:
        if options.workers < 1:
            raise UsageError(f"There cannot be {options.workers} workers.", "Give 1 or more.")
        if data_dir.root.exists() and not data_dir.root.is_dir():
            raise UsageError(f"The data directory {data_dir.root} is a file.", "Give a folder as --data-dir.")
        if options.split_key is not None:
            digest_of(options.split_key)  # Refuses an empty key before any work.
        self._data_dir, self._options, self._progress = data_dir, options, progress
        offline = options.offline or is_offline()
        self._downloads = Downloads(data_dir, options.source, offline=offline, keep=options.keep_raw)
        self._texts = Texts(options.reference_dir, offline=offline)
        self._space = Reservations(refusing=options.check_resources)
        self._refused: dict[str, MedalbenchError] = {}
        # What is known about each prepared folder, since a check may read millions of names.
        self._usable: set[Path] = set()
        self._damage: dict[Path, str] = {}

    def plan(self, competitions: Sequence[Competition]) -> list[Planned]:
        steps: list[Planned] = []
        for competition in competitions:
            try:
                steps.append(self._planned(competition, [step.competition for step in steps if step.need]))
            except (MedalbenchError, OSError) as error:
                steps.append(Planned(competition, None, error=_explained(error)))
        wanted = list(dict.fromkeys(step.competition.id for step in steps if step.from_kaggle))
        unaccepted, self._refused = self._downloads.ask_about(wanted) if wanted else ([], {})
        return [
            replace(step, rules_to_accept=name in unaccepted, error=step.error or self._refused.get(name))
            for step, name in ((step, step.competition.id) for step in steps)
        ]

    def look_ahead(self, competitions: Sequence[Competition]) -> None:
        """Tell of every obstacle before the first download, so that the user can see to them all meanwhile."""
        steps = self.plan(competitions)
        if unaccepted := list(dict.fromkeys(step.competition.id for step in steps if step.rules_to_accept)):
            tell(rules_to_accept(unaccepted))
        with suppress(OSError):  # It comes up again in its turn.
            peak, free = peak_disk(steps, self._options.workers), free_space(self._data_dir.root)
            if len(steps) > 1 and peak > free:
                tell(
                    f"warning: All of them take up to {format_size(peak)}, and {self._data_dir.root} has "
                    f"{format_size(free)} free. Each one is prepared if it still fits in its turn."
                )

    def _planned(self, competition: Competition, earlier: Sequence[Competition]) -> Planned:
        if self._is_usable(competition):
            return Planned(competition, None)
        need = self._estimated_need(competition)
        if twin := next((other for other in earlier if other.id == competition.id), None):
            shared = twin.has_files_of_v1 and competition.has_files_of_v1
            return Planned(competition, Need() if shared else replace(need, download=0))
        return Planned(competition, need, self._downloads.needs_kaggle(competition))

    def _estimated_need(self, competition: Competition) -> Need:
        is_local = competition.from_kaggle and not self._downloads.needs_kaggle(competition)
        zip_size = self._downloads.require_local(competition).stat().st_size if is_local else None
        need = estimated_need(competition, answers_only=self._options.answers_only, zip_size=zip_size)
        return replace(need, download=max(0, need.download - self._downloads.bytes_fetched(competition)))

    def prepare_editions(self, editions: Sequence[Competition]) -> list[Outcome]:
        """Editions of one competition. Its download is kept until all of them are there."""
        labels = [f"{one.id} ({one.edition})" if len(editions) > 1 else one.id for one in editions]
        outcomes = list(map(self._prepare_and_tell, editions, labels))
        if {outcome.state for outcome in outcomes} - {"already prepared"} == {"prepared"}:
            with suppress(OSError):
                self._downloads.release(editions[0])
        return outcomes

    def _prepare_and_tell(self, competition: Competition, label: str) -> Outcome:
        started = time.monotonic()
        try:
            outcome = self._prepare(competition)
        except Exception as error:
            if os.environ.get("MEDALBENCH_DEBUG"):
                raise
            outcome = Outcome(competition.id, "failed", error=_explained(error))
            with suppress(OSError):
                (self._data_dir.root / competition.id).rmdir()
        took = f" in {format_duration(time.monotonic() - started)}" if outcome.state == "prepared" else ""
        tell("\n  warning: ".join([f"{label}: {outcome.state}{took}", *outcome.warnings]))
        return outcome

    def _prepare(self, competition: Competition) -> Outcome:
        if competition.id in self._refused:
            raise self._refused[competition.id]
        if not self._is_usable(competition):
            waiting = f"{competition.id}: waiting for another medalbench that is preparing it"
            with locked(self._data_dir.root / competition.id / ".lock", lambda: tell(waiting)):
                if not self._is_usable(competition):
                    return Outcome(competition.id, "prepared", self._make(competition))
        prepared = self._data_dir.locate(competition)
        if competition.grading_differs:  # So that grading knows that both editions are in use.
            prepared.link_shared_copy()
        warnings = verify_existing(prepared) if self._options.verify else []
        return Outcome(competition.id, "already prepared", warnings + self._fetch_texts(competition))

    def _make(self, competition: Competition) -> list[str]:
        options, prepared = self._options, self._data_dir.locate(competition)
        if prepared.folder in self._damage:
            tell(f"{self._damage[prepared.folder]} Repairing it.")
        # A repair never takes the agent's files away.
        answers_only = options.answers_only and not prepared.public.is_dir()
        clear_the_way(prepared)  # Before any check of free space.
        what, download = f"Preparing {competition.id}", None
        if competition.from_kaggle:
            need = self._estimated_need(competition) if self._downloads.needs_kaggle(competition) else None
            with (
                self._space.reserve(prepared.folder.parent, need, what) if need else nullcontext(),
                self._progress.step(f"{competition.id}: downloading") as step,
            ):
                download = self._downloads.fetch(competition, step.update)
        with opened(competition, download) as archive:
            with self._progress.step(f"{competition.id}: downloading") as step:
                extras = self._downloads.fetch_extras(competition, archive, step.update)
            warnings = self._fetch_texts(competition)
            need = need_of(competition, archive, answers_only=answers_only)
            with (
                self._space.reserve(prepared.folder.parent, need, what),
                self._progress.step(f"{competition.id}: preparing") as step,
            ):
                warnings += install(
                    prepared,
                    archive,
                    verify=options.verify,
                    answers_only=answers_only,
                    split_key=options.split_key,
                    extras=extras,
                    on_written=step.advance,
                )
        prepared.link_shared_copy()
        return warnings

    def _fetch_texts(self, competition: Competition) -> list[str]:
        return [] if self._options.answers_only else self._texts.fetch(self._data_dir.locate(competition))

    def _is_usable(self, competition: Competition) -> bool:
        prepared = self._data_dir.locate(competition)
        options = self._options
        try:
            if prepared.folder in self._usable or is_usable(
                prepared, answers_only=options.answers_only, split_key=options.split_key
            ):
                self._usable.add(prepared.folder)
        except DamagedDataError as error:
            self._damage[prepared.folder] = error.cause
        return prepared.folder in self._usable


def _explained(error: Exception) -> MedalbenchError:
    if isinstance(error, MedalbenchError):
        return error
    if isinstance(error, OSError) and error.strerror:
        return MedalbenchError.from_os_error(error)
    return MedalbenchError(
        f"The recipe failed with {type(error).__name__}: {error}.",
        "Check that its input is whole and unchanged; MEDALBENCH_DEBUG=1 shows where it failed.",
    )
