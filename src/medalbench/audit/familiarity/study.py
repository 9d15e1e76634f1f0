"""Familiarity with each competition, and its correlation with performance."""

from collections.abc import Callable, Sequence
from statistics import fmean

import msgspec

from medalbench.audit.familiarity.documents import Documents
from medalbench.audit.familiarity.performance import NoPerformanceError, performance_of
from medalbench.competitions.competition import Competition
from medalbench.data.descriptions import DescriptionKind
from medalbench.data.layout import DataDir
from medalbench.results.evaluation import Evaluation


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
