"""The attempts that an export holds, each with its grade as `report` counts it."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from medalbench.catalog import Catalog
from medalbench.core.errors import MedalbenchError
from medalbench.core.files import DamagedFileError
from medalbench.core.records import Grade
from medalbench.data.layout import DataDir
from medalbench.gateway.conversations import Conversation, read_conversations
from medalbench.gateway.messages import Tool
from medalbench.grading import reward_of
from medalbench.results.evaluation import GradedAttempt
from medalbench.results.loading import evaluation_of_run
from medalbench.results.ranks import with_ranks
from medalbench.store.reader import Run

FILTERS: dict[str, Callable[[Grade], bool]] = {
    "valid": lambda grade: grade.valid_submission,
    "invalid": lambda grade: grade.status in ("invalid", "missing"),
    "above-median": lambda grade: grade.above_median,
    "medal": lambda grade: grade.any_medal,
    "silver": lambda grade: grade.silver_medal or grade.gold_medal,
    "gold": lambda grade: grade.gold_medal,
}
_PLACES = dict.fromkeys(["any_medal", "gold_medal", "silver_medal", "bronze_medal", "above_median"], False)


class Export:
    """Every attempt of a run that has a result, or `only` those that pass one of FILTERS and were not disqualified.

    Reading their conversations notes the attempts `without_calls`, and the `damage` to files.
    """

    def __init__(self, run: Run, only: str | None = None) -> None:
        self.run, self.filtered = run, bool(only)
        self.results = {each.id: each.result for each in run.attempts if each.result}
        self._events = {each.id: each.files.events for each in run.attempts if each.files}
        self.without_calls: list[str] = []
        self.damage: list[str] = []
        evaluation = evaluation_of_run(run)
        ranked = with_ranks(evaluation, Catalog(), DataDir.at(evaluation.data_dir)).attempts
        self.attempts = [
            replace(each, **_PLACES) if each.disqualified else each
            for each in sorted(ranked, key=lambda each: each.id)
            if not only or (FILTERS[only](each) and not each.disqualified)
        ]
        if not self.attempts:
            cause = f"passes --only {only}" if ranked else "has a result yet"
            raise MedalbenchError(f"No attempt of {run.path} {cause}.", f"See them with: medalbench status {run.path}")

    def conversations(self, attempt: GradedAttempt, *, prompt_token_ids: bool = False) -> list[Conversation]:
        """Those in which the model replied at least once."""
        try:
            found = read_conversations(self._events[attempt.id], prompt_token_ids=prompt_token_ids)
        except DamagedFileError as error:
            self.damage.append(error.cause)
            return []
        answered = [conversation for conversation in found if any(step.reply for step in conversation.steps)]
        if not answered:
            self.without_calls.append(attempt.id.name)
        return answered

    def nothing_recorded(self) -> MedalbenchError:
        if self.damage:
            return MedalbenchError(self.damage[0], "Restore it from a copy.")
        return MedalbenchError(
            f"The attempts of {self.run.path} have no model calls on record.",
            "Only calls through the gateway are recorded: run the agent with --model.",
        )


def scores_of(grade: Grade) -> dict[str, float]:
    """A grade as numbers from 0 to 1, which other tools can average over competitions."""
    flags = {name: float(getattr(grade, name)) for name in (*_PLACES, "valid_submission")}
    disqualified = isinstance(grade, GradedAttempt) and grade.disqualified
    return {"reward": 0.0 if disqualified else reward_of(grade), **flags}


def grade_record(attempt: GradedAttempt) -> dict[str, Any]:
    """What an export says of how the attempt went. A grading error has no reward."""
    names = ("status", "score", "percentile", "valid_submission", *_PLACES, "edition", "outcome", "disqualified")
    reward = None if attempt.status == "error" else scores_of(attempt)["reward"]
    return {"reward": reward, **{name: getattr(attempt, name) for name in names}}


def function_schema(tool: Tool) -> dict[str, Any]:
    """A tool in OpenAI's form, which ATIF and chat templates share."""
    parameters = {"type": "object", "properties": {}, **tool.parameters}
    return {
        "type": "function",
        "function": {"name": tool.name, "description": tool.description, "parameters": parameters},
    }
