"""A model's familiarity with each competition's texts, and its correlation with the agent's performance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import msgspec

from medalbench.competitions.competition import Competition
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.text import read_text
from medalbench.data.descriptions import DescriptionKind, describe
from medalbench.data.layout import DataDir
from medalbench.grading import Grader
from medalbench.results.evaluation import Evaluation

_POST_SUFFIXES = (".txt", ".md")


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
