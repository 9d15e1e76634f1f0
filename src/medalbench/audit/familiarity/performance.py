"""The paper's normalised performance: 0 at the sample submission's score, and 1 at the gold threshold."""

from medalbench.competitions.competition import Competition
from medalbench.core.errors import MedalbenchError
from medalbench.data.layout import DataDir
from medalbench.grading import Grader
from medalbench.results.evaluation import Evaluation


class NoPerformanceError(MedalbenchError):
    """The competition has no place in the correlation."""


def performance_of(competition: Competition, data_dir: DataDir, evaluation: Evaluation) -> float:
    """The mean over seeds, unclipped. An attempt that is absent, unscored or disqualified counts 0."""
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
