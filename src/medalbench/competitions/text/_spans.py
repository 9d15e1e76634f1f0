"""Answers that are a span of an article's tokens, YES or NO."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import polars as pl

from medalbench.submissions import limits
from medalbench.submissions.cells import Cells
from medalbench.submissions.contract import Answers, Contract
from medalbench.submissions.kinds import Kind, Text


class Span(msgspec.Struct):
    start_token: int
    end_token: int

    def __str__(self) -> str:
        return f"{self.start_token}:{self.end_token}"


class Annotation(msgspec.Struct):
    yes_no_answer: str
    long_answer: Span
    short_answers: list[Span]


class Example(msgspec.Struct):
    """The little that grading needs of a line, whose article is skipped."""

    example_id: str
    annotations: list[Annotation]


def accepted_answers(line: bytes) -> dict[str, list[str]]:
    """The right answers for each of the two rows of an example."""
    example = msgspec.json.decode(line, type=Example)
    annotation = example.annotations[0]
    verdict = [] if annotation.yes_no_answer == "NONE" else [annotation.yes_no_answer]
    passage = [] if annotation.long_answer.start_token == -1 else [str(annotation.long_answer)]
    return {
        f"{example.example_id}_short": [*verdict, *map(str, annotation.short_answers)],
        f"{example.example_id}_long": passage,
    }


def read_accepted_answers(path: Path, contract: Contract) -> Answers:
    with path.open("rb") as lines:
        accepted = {key: answers for line in lines for key, answers in accepted_answers(line).items()}
    keys = pl.DataFrame({contract.key_names[0]: list(accepted)})
    return Answers(keys, pl.Series(list(accepted.values()), dtype=pl.List(pl.String)))


@dataclass(frozen=True)
class SpanOrVerdict(Kind):
    """Parsed to one spelling for each answer, and to the empty text for none."""

    family = "text"

    @property
    def expects(self) -> str:
        return "a span such as 12:34, YES, NO, or nothing"

    def parse(self, cells: Cells) -> pl.Series:
        cells.refuse_longer_than(limits.MAX_NUMBER_LENGTH)
        answers = pl.Series([_respelled(cell.strip()) for cell in Text().parse(cells)], dtype=pl.String)
        cells.refuse(answers.is_null(), "is not an answer", f"Each cell must be {self.expects}.")
        return answers


def _respelled(cell: str) -> str | None:
    if cell in ("", "YES", "NO"):
        return cell
    start, _, end = cell.partition(":")
    try:
        return str(Span(int(start), int(end)))
    except ValueError:
        return None
