"""The Competition that a folder with a competition.yaml stands for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from medalbench.authoring.assembly import ANSWERS, assemble, check_public
from medalbench.authoring.declaration import LEADERBOARD, Declaration, read_declaration
from medalbench.authoring.folders import DECLARATION
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import PEARSON, RMSLE
from medalbench.competitions.steps.context import Context
from medalbench.submissions.cells import MISSING_WORDS, Cells
from medalbench.submissions.checks import ColumnsVary, NamesNotNumbers, RowsSumAboveZero
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey, TextKey
from medalbench.submissions.kinds import PROBABILITY, ClassName, Label, Number

if TYPE_CHECKING:
    from medalbench.data.leaks import Scan

_SPLITS = {
    "group": "No value of `{}` is in both the training and the test rows.",
    "time": "The test rows come after the training rows by `{}`.",
}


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

    def prepare(ctx: Context) -> None:
        from medalbench.authoring.recipe import prepare_table

        prepare_table(ctx, folder, declaration, key_name(declaration), ANSWERS)

    def finish(competition: Competition, prepared: Path) -> tuple[str, ...]:
        from medalbench.authoring.ladder import write_own_ladder

        scan = check_public(competition, prepared)
        on_scan(scan)
        if declaration.medals == "ladder":
            write_own_ladder(declaration, key_name(declaration), prepared)
        return scan.places()

    competition = assemble(
        folder / DECLARATION,
        declaration.id,
        task=_task(declaration),
        contract=_contract(declaration),
        metric=declaration.scoring.metric,
        prepare=prepare,
        medals=declaration.stated_thresholds() or (LEADERBOARD if declaration.medals == "leaderboard" else None),
        settings=declaration.digest(),
    )
    return replace(competition, finish=finish)


def key_name(declaration: Declaration) -> str:
    """The declared key, or a name for the rows' numbers. A key that is dropped leaves its name to them."""
    return declaration.key or "row_id"


def _contract(declaration: Declaration) -> Contract:
    scoring, target = declaration.scoring, declaration.target
    is_numbered = not declaration.key or declaration.key in declaration.drop
    key = NumberKey(key_name(declaration)) if is_numbered else TextKey(declaration.key)
    if scoring.predicts == "number":
        kind = Number(minimum=0 if scoring.metric == RMSLE else None)
        return Contract(key, {target: kind}, checks=(ColumnsVary(),) if scoring.metric == PEARSON else ())
    if scoring.predicts == "probability":
        return Contract(key, {target: _ProbabilityOf(0, 1, positive=declaration.positive)})
    if scoring.predicts == "probabilities":
        return Contract(key, dict.fromkeys(declaration.classes, PROBABILITY), checks=(RowsSumAboveZero(),))
    if declaration.has_numbered_classes:
        return Contract(key, {target: Label()})
    checks = (NamesNotNumbers(),) if all(map(_is_word, declaration.classes)) else ()
    return Contract(key, {target: ClassName(blank=None, literal=True)}, checks=checks)


def _is_word(name: str) -> bool:
    """Whether no program would take a class's name for a number, a truth value or a missing one."""
    try:
        float(name)
    except ValueError:
        return name.lower() not in ("true", "false") and name not in MISSING_WORDS
    return False


def _task(declaration: Declaration) -> str:
    target = f"`{declaration.target}`"
    wanted = {
        "number": f"predict {target}",
        "class": f"predict the class in {target}",
        "probability": f"give the probability that {target} is `{declaration.positive}`",
        "probabilities": f"give the probability of each class of {target}",
    }
    sentences = [
        declaration.description,
        f"train.csv has the examples whose {target} is known.",
        f"The column `{declaration.files}` has the path of each example's file." if declaration.files else "",
        *(_SPLITS[kind].format(column) for kind, column in declaration.split_by.items() if column),
        f"For each row of test.csv, {wanted[declaration.scoring.predicts]}.",
    ]
    return " ".join(filter(None, sentences))
