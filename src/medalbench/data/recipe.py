"""Running one competition's recipe into an empty folder, and telling a damaged download from a fault of ours."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from medalbench.competitions.competition import Competition
from medalbench.competitions.steps.archives import Archive, FileArchive
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath, Scratch
from medalbench.competitions.steps.output import Output
from medalbench.competitions.steps.zips import ZipArchive
from medalbench.core.errors import MedalbenchError
from medalbench.core.progress import tell
from medalbench.core.split_key import entropy_of
from medalbench.submissions.contract import read_predictions

# Without verification, a larger download's unused members are not worth reading.
_ALWAYS_CHECKED_SIZE = 256 * 2**20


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


def check_download(competition: Competition, download: Archive, verify: bool) -> list[str]:
    """Check the CRCs that the recipe has not, unless the zip is the published one. Return warnings."""
    if not isinstance(download, ZipArchive) or (verify and is_published(competition, download)):
        return []
    download.check_opened()
    if verify or download.path.stat().st_size < _ALWAYS_CHECKED_SIZE:
        download.check_unread()
    if verify and competition.facts.md5:
        return ["The zip's own MD5 is not the published one; it was probably packed again."]
    return []


def whose_fault(competition: Competition, download: Archive) -> str:
    """What to do about a wrong result from a download in which no member is damaged."""
    report = "Keep the download, as another copy would give the same, and report this with your version of pandas."
    if is_published(competition, download):
        return f"{download.label} has the published MD5, so the fault is medalbench's. {report}"
    return (
        f"{download.label} is not damaged, but it is not the published zip either. "
        f"If it holds Kaggle's files unchanged, the fault is medalbench's. {report}"
    )


@contextmanager
def naming_damage(competition: Competition, download: Archive, inner: Sequence[ZipArchive]) -> Iterator[None]:
    """If the recipe fails, look for damage first: a parser meets a bad byte before the CRC at the member's end does."""
    try:
        yield
    except Exception as error:
        if not isinstance(download, ZipArchive) or isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        for archive in (download, *inner):
            archive.check_opened()
        if download.path.stat().st_size >= _ALWAYS_CHECKED_SIZE:
            tell(f"{competition.id}: the recipe failed; reading {download.label} for damage")
        if is_published(competition, download):
            cause = error.cause if isinstance(error, MedalbenchError) else f"{type(error).__name__}: {error}."
            raise MedalbenchError(f"The recipe failed. {cause}", whose_fault(competition, download)) from error
        for archive in (download, *inner):
            archive.check_unread()
        raise


def is_published(competition: Competition, download: Archive) -> bool:
    published = competition.facts.md5
    return published is not None and isinstance(download, ZipArchive) and download.md5 == published.zip
