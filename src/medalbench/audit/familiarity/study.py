"""A model's familiarity with each competition's texts, its correlation with performance, and their table and plot."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import msgspec

from medalbench.competitions.competition import Competition
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import open_atomically
from medalbench.core.text import counted, read_text
from medalbench.data.descriptions import DescriptionKind, describe
from medalbench.data.layout import DataDir
from medalbench.grading import Grader
from medalbench.results.evaluation import Evaluation

_POST_SUFFIXES = (".txt", ".md")
_PLOT_FORMATS = ("png", "svg", "pdf")


@dataclass(frozen=True)
class Documents:
    description: DescriptionKind
    texts: dict[str, str]


class Document(msgspec.Struct, frozen=True):
    name: str
    tokens: int
    familiarity: float


class Row(msgspec.Struct, frozen=True, kw_only=True):
    """`left_out` says why a competition has no performance although a run was given."""

    competition_id: str
    familiarity: float
    description: DescriptionKind
    documents: tuple[Document, ...]
    performance: float | None = None
    left_out: str | None = None


class Correlation(msgspec.Struct, frozen=True):
    """Pearson's r, with its two-sided p."""

    r: float
    p_value: float
    competitions: int


class Study(msgspec.Struct, frozen=True):
    """What `familiarity --json` prints."""

    model: str
    competitions: Sequence[Row]
    correlation: Correlation | None


def measure(competition_id: str, documents: Documents, probabilities: Callable[[str], list[float]]) -> Row:
    """Documents weigh the same, whatever their length. One of a single token has nothing to score."""
    scored = ((name, probabilities(text)) for name, text in documents.texts.items())
    means = tuple(Document(name, len(values), fmean(values)) for name, values in scored if values)
    return Row(
        competition_id=competition_id,
        familiarity=fmean(document.familiarity for document in means),
        description=documents.description,
        documents=means,
    )


def with_performance(row: Row, competition: Competition, data_dir: DataDir, evaluation: Evaluation) -> Row:
    try:
        return msgspec.structs.replace(row, performance=performance_of(competition, data_dir, evaluation))
    except NoPerformanceError as error:
        return msgspec.structs.replace(row, left_out=error.cause)


def correlate(rows: Sequence[Row]) -> Correlation | None:
    """None with fewer than three competitions, or where either measure is the same in all."""
    familiarity = [row.familiarity for row in rows if row.performance is not None]
    performance = [row.performance for row in rows if row.performance is not None]
    if len(familiarity) < 3 or len(set(familiarity)) == 1 or len(set(performance)) == 1:
        return None
    from scipy.stats import pearsonr

    result = pearsonr(familiarity, performance)
    return Correlation(float(result.statistic), float(result.pvalue), len(familiarity))


def documents_of(competition: Competition, data_dir: DataDir, posts: Path | None) -> Documents:
    """The description as it was published, so without our errata, and the posts in `posts/ID`."""
    # Without the official text, the brief is made from the public files.
    has_official = (data_dir.locate(competition).texts / "description.md").is_file()
    description = describe(replace(competition, errata=()), data_dir.require(competition, public=not has_official))
    texts = {"description": description.text}
    if posts and not posts.is_dir():
        raise UsageError(f"--posts {posts} is not a folder.", "Lay the posts out as DIR/ID/*.txt or DIR/ID/*.md.")
    for path in sorted((posts / competition.id).glob("*")) if posts else ():
        if path.suffix.lower() in _POST_SUFFIXES and path.is_file() and (text := read_text(path, "post")).strip():
            texts[path.name] = text.replace("\r\n", "\n")
    return Documents(description.kind, texts)


class NoPerformanceError(MedalbenchError):
    """The competition has no place in the correlation."""


def performance_of(competition: Competition, data_dir: DataDir, evaluation: Evaluation) -> float:
    """The mean over seeds, from 0 at the sample submission's score to 1 at gold. Without a score, it is 0."""
    if competition.id not in evaluation.competitions:
        raise NoPerformanceError("it is not in the run")
    grader = Grader(competition, data_dir)
    sample, gold = _sample_score(grader, data_dir), grader.thresholds.gold
    if grader.thresholds.medal_for(sample) == "gold":
        raise NoPerformanceError("its sample submission reaches the gold threshold")
    attempts = (attempt for attempt in evaluation.on([competition.id]).attempts if not attempt.disqualified)
    scores = [attempt.score for attempt in attempts if attempt.score is not None]
    return sum((score - sample) / (gold - sample) for score in scores) / evaluation.seeds


def _sample_score(grader: Grader, data_dir: DataDir) -> float:
    """A few competitions keep their only valid sample among the private files."""
    prepared = data_dir.locate(grader.competition)
    public = [prepared.public / grader.competition.sample] if grader.competition.sample else []
    for path in (*public, *sorted(prepared.private.glob("*sample*submission*"))):
        if (score := grader.grade(path).score) is not None:
            return score
    raise NoPerformanceError("no sample submission of it can be scored")


def study_lines(study: Study) -> Iterator[str]:
    rows = study.competitions
    has_run = any(row.performance is not None or row.left_out for row in rows)
    width = max(len("Competition"), *(len(row.competition_id) for row in rows))
    yield f"{'Competition':{width}}  Documents  Tokens  Familiarity" + ("  Performance" if has_run else "")
    for row in rows:
        tokens = sum(document.tokens for document in row.documents)
        performance = f"  none: {row.left_out}" if row.performance is None else f"{row.performance:13.3f}"
        line = f"{row.competition_id:{width}}{len(row.documents):11}{tokens:8}{row.familiarity:13.4f}"
        yield line + performance if has_run else line
    if study.correlation:
        yield f"\n{_describe(study.correlation)}."
    elif has_run:
        yield "\nNo correlation: it takes three competitions that differ in familiarity and in performance."
    if briefs := sum(row.description == "brief" for row in rows):
        yield (
            f"\nWith no official description, the generated brief was scored for {counted(briefs, 'competition')}."
            "\nThat text was never on a competition's page, so its figure says nothing about contamination."
        )


def plot_format(path: Path) -> str:
    if (suffix := path.suffix.lower().removeprefix(".")) not in _PLOT_FORMATS:
        raise UsageError(
            f"The name {path} does not say which kind of picture to write.", "End it in .png, .svg or .pdf."
        )
    return suffix


def write_plot(study: Study, path: Path) -> None:
    import numpy as np
    from matplotlib.figure import Figure

    familiarity = [row.familiarity for row in study.competitions if row.performance is not None]
    performance = [row.performance for row in study.competitions if row.performance is not None]
    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.scatter(familiarity, performance, color="#2563a8", alpha=0.8)
    if study.correlation:
        ends = [min(familiarity), max(familiarity)]
        axes.plot(ends, np.polyval(np.polyfit(familiarity, performance, 1), ends), color="#666666", linestyle="--")
        axes.set_title(_describe(study.correlation))
    axes.set_xlabel(f"Mean token probability under {study.model}", parse_math=False)
    axes.set_ylabel("Performance (0: sample submission, 1: gold)")
    axes.spines[["top", "right"]].set_visible(False)
    with open_atomically(path) as file:
        figure.savefig(file, format=plot_format(path), dpi=150)


def _describe(correlation: Correlation) -> str:
    return (
        f"Pearson's r = {correlation.r:.2f}, p = {correlation.p_value:.2g}, on {correlation.competitions} competitions"
    )
