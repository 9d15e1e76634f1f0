"""A competition with its own recipe or metric: a folder with a competition.py."""

import hashlib
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

from medalbench.authoring.assembly import assemble, check_public
from medalbench.authoring.folders import MODULE, ORIGINALS
from medalbench.authoring.medals import Medals, thresholds_from
from medalbench.authoring.metrics import scoring_named
from medalbench.competitions import competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import file_digest
from medalbench.core.records import Edition
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Kind, Number, Text

_REPLAYABLE = Flaw(
    "leak",
    "Without a split key, whoever has the whole data can replay the recipe's draws.",
    mended="Every draw is seeded from the content of the competition's data.",
)


@dataclass(frozen=True, kw_only=True)
class Competition:
    """What a competition.py sets `COMPETITION` to. Its id is the name of its folder."""

    # A few sentences for the agent.
    task: str
    # The column that names each row of a submission. It is compared as text.
    key: str
    # The columns that an agent predicts.
    columns: Mapping[str, Number | Text]
    # The name of a built-in metric, or one of your own.
    metric: Metric | str
    # Writes the agent's data, with a sample_submission.csv, to `ctx.public`, and answers.csv to `ctx.private`.
    prepare: Callable[[Context], None]
    # Stated thresholds, or the name of a leaderboard in the competition's folder.
    medals: Medals | str
    # Whether public images and sound keep their metadata, for a task that needs it.
    keep_metadata: bool = False

    def __post_init__(self) -> None:
        kinds = list(self.columns.values()) if isinstance(self.columns, Mapping) else []
        problems = {
            "`task` and `key` must be text": not all(isinstance(text, str) and text for text in (self.task, self.key)),
            "`columns` must be like {'price': Number()}": not kinds or not all(isinstance(k, Kind) for k in kinds),
            "`metric` must be a name or a Metric": not isinstance(self.metric, Metric | str),
            "`prepare` must be a function": not callable(self.prepare),
            "`medals` must be Medals or a leaderboard's name": not isinstance(self.medals, Medals | str),
        }
        if problem := next((text for text, holds in problems.items() if holds), None):
            raise TypeError(problem)


def load_scripted(folder: Path, competition_id: str, edition: Edition = "v1") -> competition.Competition:
    path = folder / MODULE
    stated = getattr(_execute(path, competition_id), "COMPETITION", None)
    if not isinstance(stated, Competition):
        raise UsageError(f"{path} defines no competition.", "Set COMPETITION to a medalbench.define.Competition.")
    try:
        metric = _metric_named(stated.metric, len(stated.columns)) if isinstance(stated.metric, str) else stated.metric
        medals = stated.medals if isinstance(stated.medals, str) else thresholds_from(stated.medals, metric)
    except UsageError as error:
        raise UsageError(f"{path}: {error.cause}", error.next_step) from error

    def prepare(ctx: Context) -> None:
        try:
            stated.prepare(ctx)
        except Exception as error:
            raise _located(error, path) from error

    def finish(made: competition.Competition, prepared: Path) -> tuple[str, ...]:
        return check_public(made, prepared, strip=not stated.keep_metadata).places()

    def prepare_unguessably(ctx: Context) -> None:
        ctx.entropy += _digest_of_data(folder, medals if isinstance(medals, str) else MODULE)
        first.prepare(ctx)

    first = assemble(
        path,
        competition_id,
        task=stated.task,
        contract=Contract(TextKey(stated.key), stated.columns),
        metric=metric,
        prepare=prepare,
        medals=medals,
        settings=f"{stated.key} {list(stated.columns)} {metric.name} {metric.lower_is_better} {stated.medals}",
    )
    first = replace(first, finish=finish, flaws=(_REPLAYABLE,), same_files=False)
    return first if edition == "v1" else first.corrected(prepare=prepare_unguessably)


def _metric_named(name: str, columns: int) -> Metric:
    """Several columns are pooled, unless the name says "mean column-wise"."""
    return scoring_named(name).over(columns if "column" in name.lower() else 1)


def _digest_of_data(folder: Path, leaderboard: str) -> bytes:
    """Of the folder's data files, so that editing the module keeps the split. Without any, the module is the data."""
    names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    data = [
        name
        for name in names
        if str(name) not in (MODULE, ORIGINALS, leaderboard) and not any(part[0] == "." for part in name.parts)
        if name.suffix != ".pyc"
    ]
    return hashlib.sha256(" ".join(file_digest(folder / name) for name in data or [Path(MODULE)]).encode()).digest()


def _execute(path: Path, competition_id: str) -> ModuleType:
    """Not through import, whose bytecode would change the folder's fingerprint."""
    module = ModuleType(f"medalbench_competition_{competition_id.replace('-', '_')}")
    module.__file__ = str(path)
    # Dataclasses look their module up.
    sys.modules[module.__name__] = module
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise _located(error, path) from error
    return module


def _located(error: BaseException, path: Path) -> MedalbenchError:
    """The error with the last line of the user's module that it passed through."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    cause = error.cause.rstrip(".") if isinstance(error, MedalbenchError) else f"{type(error).__name__}: {error}"
    return UsageError(
        f"{path}{f', line {line}' if line else ''}: {cause}.", "Fix it; MEDALBENCH_DEBUG=1 shows the whole traceback."
    )
