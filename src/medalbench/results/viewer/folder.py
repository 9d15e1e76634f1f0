"""The answers of `medalbench view`: what the page asks for, read from a run or a folder of runs as they are now."""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.text import printable
from medalbench.results.viewer import files
from medalbench.results.viewer.attempt import AttemptPage, page_of
from medalbench.results.viewer.conversation import Conversation, Steps
from medalbench.results.viewer.grid import Entry
from medalbench.results.viewer.watching import WatchedRun, load_own_attempt
from medalbench.store.files import is_inside
from medalbench.store.layout import AttemptDir, TryDir
from medalbench.store.locks import has_runner
from medalbench.store.reader import Attempt, read_if_whole, read_run_record
from medalbench.store.records import Result

if TYPE_CHECKING:
    from medalbench.results.evaluation import Evaluation

_DEEPEST_RUN = 4
# Of trajectories, besides the one that is being read. They take about three times their size in memory.
_KEPT_BYTES = 16 * 2**20
_MOST_KEPT = 16


class NotFoundError(UsageError):
    """The address names nothing in the folder."""


class Folder:
    """Every name in a request is looked up among the names that are there, and never joined to a path."""

    def __init__(self, path: Path) -> None:
        self.path = (path.parent if path.name == "run.json" else path).resolve()
        self._runs: dict[str, WatchedRun] = {}
        self._runs = self._find_runs()
        self._conversations: dict[TryDir, Conversation] = {}
        self._reading, self._computing = threading.Lock(), threading.Lock()
        if not self._runs:
            found = "holds no run" if path.is_dir() else "is not a folder" if path.exists() else "does not exist"
            raise UsageError(
                f"{path} {found}.",
                "Name a folder that `medalbench run --out` wrote, or a folder of them. "
                "For grading reports, use `medalbench report --html`.",
            )

    def read_ahead(self) -> None:
        """Read the grids, so that they are ready when the page asks. It will show any error."""
        for run in self._runs.values():
            with suppress(MedalbenchError, OSError):
                run.grid()

    def answer(self, address: Sequence[str], options: Mapping[str, int | str]) -> Any:
        """The document at an address, as `load` in data.js spells it."""
        match address:
            case ["runs"]:
                self._runs = self._find_runs()
                return list(self._runs)
            case ["run", run]:
                return self._run(run).grid()
            case ["report", run]:
                return self._report(run)
            case ["compare", a, b]:
                return self._compare(a, b)
            case ["attempt", run, competition, seed]:
                return self._page(self._attempt(run, competition, seed), options)
            case ["steps", run, competition, seed]:
                return self._steps(_try(self._attempt(run, competition, seed), options), int(options.get("after", 0)))
            case ["file", run, competition, seed, name]:
                return _file(_try(self._attempt(run, competition, seed), options), name, options)
        raise NotFoundError("There is no such page.")

    def _find_runs(self) -> dict[str, WatchedRun]:
        runs = {}
        for folder, folders, names in os.walk(self.path):
            place = Path(folder)
            parts = place.relative_to(self.path).parts
            if is_run := "run.json" in names and is_inside(place / "run.json", place):
                name = printable("/".join(parts) or place.name)
                runs[name] = self._runs.get(name) or WatchedRun(place, name)
            deeper = [] if is_run or len(parts) >= _DEEPEST_RUN else folders
            folders[:] = sorted(name for name in deeper if not name.startswith("."))
        return runs

    def _run(self, name: str) -> WatchedRun:
        if name not in self._runs:
            self._runs = self._find_runs()
        run = self._runs.get(name)
        if run is None or not is_inside(run.path / "run.json", self.path):
            raise NotFoundError(f"There is no run named {name} in this folder.")
        return run

    def _attempt(self, run: str, competition: str, seed: str) -> Attempt:
        path = self._run(run).path
        identity = read_run_record(path).spec.identity
        if competition not in identity.competitions or seed not in map(str, identity.seed_numbers):
            raise NotFoundError(f"{run} has no attempt {competition}/seed-{seed}.")
        directory = AttemptDir(path, competition, int(seed))
        return load_own_attempt(directory, inside=is_inside(directory.path, path))

    def _page(self, attempt: Attempt, options: Mapping[str, int | str]) -> AttemptPage:
        if "try" not in options or (folder := _try(attempt, options)) == attempt.files:
            return page_of(Entry.of(attempt, runner_active=has_runner(attempt.directory.run)))
        earlier = replace(attempt, tries=folder.number, result=read_if_whole(folder.end, Result), regrades=())
        page = page_of(Entry.of(earlier, runner_active=False))
        page.tries = attempt.tries
        if not earlier.result:
            page.cell.mark, page.cell.why = "interrupted", "This try ended without a result."
        page.cell.why = f"{page.cell.why} A later try counts.".strip()
        return page

    def _steps(self, folder: TryDir, after: int) -> Steps:
        with self._reading:
            kept = self._conversations
            conversation = kept.pop(folder, None) or Conversation(folder)
            while len(kept) >= _MOST_KEPT or sum(other.bytes_read for other in kept.values()) > _KEPT_BYTES:
                del kept[next(iter(kept))]
            kept[folder] = conversation
            return conversation.page(after)

    # The statistics are imported only here, so that the grid and the attempts never wait for them.

    def _report(self, run: str) -> Any:
        with self._computing:
            from medalbench.catalog import Catalog
            from medalbench.data.layout import DataDir
            from medalbench.results.report import summarise
            from medalbench.results.viewer.figures import figures_of

            # Not the data directory that the run names, which lies outside. The grades hold their ranks.
            return figures_of(summarise(self._evaluation(run), Catalog(), DataDir(self.path / ".no-data")))

    def _compare(self, a: str, b: str) -> Any:
        with self._computing:
            from medalbench.catalog import Catalog
            from medalbench.results.viewer.figures import verdict_on

            return verdict_on(self._evaluation(a), self._evaluation(b), Catalog())

    def _evaluation(self, run: str) -> "Evaluation":
        from medalbench.results.loading import evaluation_of_run

        return evaluation_of_run(self._run(run).load())


def _try(attempt: Attempt, options: Mapping[str, int | str]) -> TryDir:
    number = int(options.get("try", attempt.files.number if attempt.files else 0))
    if not 1 <= number <= attempt.tries:
        raise NotFoundError(f"{attempt.name} has no such try.")
    return attempt.directory.try_dir(number)


def _file(folder: TryDir, name: str, options: Mapping[str, int | str]) -> files.Text:
    if path := files.logs_of(folder).get(name):
        if "find" in options:
            return files.search_log(path, str(options["find"]))
        return files.read_log(path, **{key: int(options[key]) for key in ("start", "end") if key in options})
    if path := files.code_of(folder).get(name):
        return files.read_code(path)
    raise NotFoundError(f"This attempt has no file {name}.")
