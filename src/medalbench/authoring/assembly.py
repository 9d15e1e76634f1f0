"""What the two kinds of users' competitions share: their medals, their revision, and a copy of their definition."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from medalbench.authoring.medals import read_leaderboard
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.facts import PRIVATE_DEFINITION, PRIVATE_LEADERBOARD, Facts
from medalbench.competitions.medals import Thresholds
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.core.errors import UsageError
from medalbench.core.records import MedalSource
from medalbench.data.layout import Prepared
from medalbench.submissions.contract import Contract

if TYPE_CHECKING:
    from medalbench.data.leaks import Scan

ANSWERS = "answers.csv"


def assemble(
    definition: Path,
    competition_id: str,
    *,
    task: str,
    contract: Contract,
    metric: Metric,
    prepare: Callable[[Context], None],
    medals: Thresholds | str | None,
    settings: str,
) -> Competition:
    """`medals` are stated, or a leaderboard's path in the folder, or None if `prepare` writes a ladder.

    `settings` changes whenever results would no longer be comparable, even with the same answers.
    """
    folder = definition.parent
    leaderboard = folder / medals if isinstance(medals, str) else None
    if leaderboard and not leaderboard.is_file():
        raise UsageError(f"{definition} takes its medals from {leaderboard}, which is not there.", "Put it there.")
    scores = read_leaderboard(leaderboard, metric) if leaderboard else []
    source: MedalSource = "leaderboard" if leaderboard else "stated" if medals else "ladder"

    def prepare_and_record(ctx: Context) -> None:
        prepare(ctx)
        for path in filter(None, (definition, leaderboard)):
            ctx.private.write(f"{PRIVATE_DEFINITION}/{competition_id}/{path.relative_to(folder)}", path)
        if scores:
            ctx.private.write(PRIVATE_LEADERBOARD, leaderboard_text(scores))

    return Competition(
        id=competition_id,
        task=task,
        contract=contract,
        metric=metric,
        answers=AnswerTable(ANSWERS),
        prepare=prepare_and_record,
        source=folder,
        same_files=True,
        revision=hashlib.sha256(f"{settings} {scores}".encode()).hexdigest(),
        facts=Facts(medal_source=source, thresholds=medals if isinstance(medals, Thresholds) else None),
    )


def check_public(competition: Competition, folder: Path, *, strip: bool = True) -> "Scan":
    """Strip the metadata of the public files that a recipe wrote into `folder`, and scan them for leaks."""
    from medalbench.authoring.metadata import strip_metadata
    from medalbench.data.leaks import examine

    if strip:
        strip_metadata(folder / "public")
    return examine(Prepared(competition, folder))


def leaderboard_text(scores: list[float]) -> str:
    return "\n".join(["score", *map(repr, scores), ""])
