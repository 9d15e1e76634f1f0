"""Running one competition's recipe into an empty folder."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from medalbench.competitions.competition import Competition
from medalbench.competitions.steps.archives import Archive, FileArchive
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath, Scratch
from medalbench.competitions.steps.output import Output
from medalbench.core.errors import MedalbenchError
from medalbench.core.split_key import entropy_of
from medalbench.data.damage import naming_damage
from medalbench.submissions.contract import read_predictions


def run_recipe(
    competition: Competition,
    download: Archive,
    folder: Path,
    *,
    split_key: str | None = None,
    answers_only: bool = False,
    extras: Mapping[str, Path] | None = None,
    sizes: Mapping[str, int] | None = None,
    on_written: Callable[[int], None] = lambda _: None,
) -> Context:
    """Write `public` and `private` into `folder`. `extras` holds the extra downloads that `download` lacks."""
    scratch = Scratch(folder / "scratch")
    root = RawPath(download, "", scratch)
    beside = {name: RawPath(FileArchive(path), path.name, scratch) for name, path in (extras or {}).items()}
    entropy = entropy_of(split_key) if split_key is not None else b""
    ctx = Context(
        download=root,
        public=Output(folder / "public", kept=not answers_only, on_written=on_written),
        private=Output(folder / "private", on_written=on_written),
        corrected=not competition.has_files_of_v1,
        entropy=entropy + download.fingerprint() if competition.unguessable else entropy,
        sizes=sizes or {},
        extras={name: beside.get(name, root / name) for name in competition.extra_downloads},
    )
    with scratch.closing, naming_damage(competition, download, scratch.zips):
        competition.prepare(ctx)
    _require_output(competition, folder, answers_only)
    if competition.source and competition.sample and not answers_only:
        _score_the_sample(competition, folder / "public" / competition.sample, folder / "private")
    return ctx


def _require_output(competition: Competition, folder: Path, answers_only: bool) -> None:
    expected = [f"private/{competition.answers.file}"]
    if not answers_only:
        expected.append(f"public/{competition.sample or ''}")
    if missing := [name for name in expected if not (folder / name).exists()]:
        raise MedalbenchError(
            f"The recipe of {competition.id} did not write {' or '.join(missing)}.",
            "It must write the agent's data through `ctx.public`, and the answers through `ctx.private`.",
        )


def _score_the_sample(competition: Competition, sample: Path, private: Path) -> None:
    """A fault in a user's answers or metric shows now, and not after an agent has worked for hours."""
    part = f"private/{competition.answers.file}"
    try:
        answers = competition.load_answers(private)
        part = f"public/{sample.name}"
        predictions, _ = read_predictions(sample, competition.contract, answers)
        part = f"The metric {competition.metric.name}"
        with np.errstate(all="ignore"):
            float(competition.metric.function(answers.truth, predictions, **answers.context))
    except Exception as error:
        cause = error.cause if isinstance(error, MedalbenchError) else f"{type(error).__name__}: {error}"
        raise MedalbenchError(
            f"The sample submission of {competition.id} cannot be scored. {part}: {cause.splitlines()[0]}",
            "The answers and the sample need the key, the predicted columns and the same rows, each key once.",
        ) from error
