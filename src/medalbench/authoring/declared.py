"""The Competition that a folder with a competition.yaml stands for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from numpy.typing import NDArray

from medalbench.authoring.assembly import ANSWERS, assemble, check_public
from medalbench.authoring.declaration import DESCRIPTION, LEADERBOARD, Declaration, read_declaration
from medalbench.authoring.folders import DECLARATION
from medalbench.authoring.medals import ladder_thresholds
from medalbench.authoring.metrics import CORRELATIONS
from medalbench.competitions.competition import Competition
from medalbench.competitions.facts import PRIVATE_DEFINITION
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import RMSLE
from medalbench.competitions.steps.context import Context
from medalbench.core.quantities import parse_date
from medalbench.core.text import read_text
from medalbench.submissions.cells import MISSING_WORDS, Cells
from medalbench.submissions.checks import ColumnsVary, NamesNotNumbers, RowsSumAboveZero
from medalbench.submissions.contract import Check, Contract
from medalbench.submissions.keys import NumberKey, TextKey
from medalbench.submissions.kinds import PROBABILITY, Boolean, ClassName, Kind, Label, Number

if TYPE_CHECKING:
    from medalbench.data.leaks import Scan

_SPLITS = {
    "group": "No value of `{}` is in both the training and the test rows.",
    "time": "The test rows come after the training rows by `{}`.",
}
_ONLY_THESE_FILES = "The data is train.csv, test.csv and sample_submission.csv alone, all from the first training set."
_ON_KAGGLE = Flaw(
    "published",
    "The test rows come from Kaggle's training set, so an agent with a network can look their labels up.",
    why_not="Kaggle does not publish the labels of its own test set.",
)


@dataclass(frozen=True)
class _ProbabilityOf(Number):
    positive: str = ""

    @property
    def expects(self) -> str:
        return f"the probability of the class '{self.positive}', {super().expects}"

    def parse_answers(self, cells: Cells) -> NDArray[np.float64]:
        """The answers are spelled as the training labels are, so that a leak scan can compare the two."""
        return (cells.text == self.positive).cast(float).to_numpy()


def load_declared(folder: Path, on_scan: Callable[["Scan"], None] = lambda _: None) -> Competition:
    """Reads no table, so that listing and grading are quick. `on_scan` may stop the preparation by raising."""
    declaration = read_declaration(folder / DECLARATION)

    official = folder / DESCRIPTION if declaration.kaggle and (folder / DESCRIPTION).is_file() else None

    def prepare(ctx: Context) -> None:
        from medalbench.authoring.recipe import prepare_table

        prepare_table(ctx, folder, declaration, key_name(declaration), ANSWERS)
        if official:
            ctx.private.write(f"{PRIVATE_DEFINITION}/{declaration.id}/{DESCRIPTION}", official)

    def finish(competition: Competition, prepared: Path) -> tuple[str, ...]:
        from medalbench.authoring.ladder import write_own_ladder

        scan = check_public(competition, prepared)
        on_scan(scan)
        if declaration.medals == "ladder":
            write_own_ladder(competition, declaration, prepared)
        return scan.places()

    competition = assemble(
        folder / DECLARATION,
        declaration.id,
        task=_task(declaration),
        contract=contract_of(declaration),
        metric=declaration.graded_by,
        prepare=prepare,
        medals=declaration.stated_thresholds() or (LEADERBOARD if declaration.medals == "leaderboard" else None),
        settings=declaration.digest(),
    )
    if declaration.medals == "ladder" and not declaration.has_standard_ladder:
        competition = replace(competition, medal_rule=partial(ladder_thresholds, bounds=declaration.scoring.bounds))
    if official:
        description = read_text(official, "description")
        competition = replace(competition, description=description, errata=(competition.task, _ONLY_THESE_FILES))
    ended = str(parse_date(declaration.ended)) if declaration.ended else None
    facts = msgspec.structs.replace(competition.facts, ended=ended)
    return replace(competition, finish=finish, facts=facts, flaws=(_ON_KAGGLE,) if declaration.kaggle else ())


def key_name(declaration: Declaration) -> str:
    """The declared key, or a name for the rows' numbers. A key that is dropped leaves its name to them."""
    return declaration.key or "row_id"


def contract_of(declaration: Declaration) -> Contract:
    scoring = declaration.scoring
    is_numbered = not declaration.key or declaration.key in declaration.drop
    key = NumberKey(key_name(declaration)) if is_numbered else TextKey(declaration.key)

    def asking_for(kind: Kind, *checks: Check) -> Contract:
        return Contract(key, dict.fromkeys(declaration.target, kind), checks=checks)

    if scoring.metric in CORRELATIONS:
        return asking_for(Number(), ColumnsVary())
    if scoring.predicts == "number":
        return asking_for(Number(minimum=0 if scoring.metric == RMSLE else None))
    if scoring.predicts == "probability":
        return asking_for(_ProbabilityOf(0, 1, positive=declaration.positive))
    if scoring.predicts == "probabilities":
        return Contract(key, dict.fromkeys(declaration.classes, PROBABILITY), checks=(RowsSumAboveZero(),))
    if declaration.has_numbered_classes:
        return asking_for(Label())
    # Format 1 compares True and False as names, and its grades must stay as they are.
    if declaration.classes == ("False", "True") and declaration.format_version > 1:
        return asking_for(Boolean())
    checks = (NamesNotNumbers(),) if all(map(_is_word, declaration.classes)) else ()
    return asking_for(ClassName(blank=None, literal=True), *checks)


def _is_word(name: str) -> bool:
    """Whether no program would take a class's name for a number, a truth value or a missing one."""
    try:
        float(name)
    except ValueError:
        return name.lower() not in ("true", "false") and name not in MISSING_WORDS
    return False


def _task(declaration: Declaration) -> str:
    target = " and ".join(f"`{name}`" for name in declaration.target)
    each = "each of " if len(declaration.target) > 1 else ""
    wanted = {
        "number": f"predict {target}",
        "class": f"predict the class in {target}",
        "probability": f"give the probability that {each}{target} is `{declaration.positive}`",
        "probabilities": f"give the probability of {each or 'each class of '}{target}",
    }
    sentences = [
        declaration.description,
        f"train.csv has the examples whose {target} is known.",
        f"The column `{declaration.files}` has the path of each example's file." if declaration.files else "",
        f"Only train.csv has {', '.join(declaration.train_only)}." if declaration.train_only else "",
        *(_SPLITS[kind].format(column) for kind, column in declaration.split_by.items() if column),
        f"For each row of test.csv, {wanted[declaration.scoring.predicts]}.",
    ]
    return " ".join(filter(None, sentences))
