"""competition.yaml: what a competition made from a table states about itself."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import msgspec

from medalbench.authoring.medals import parse_medals, thresholds_from
from medalbench.authoring.metrics import Scoring, scoring_named
from medalbench.authoring.settings import SettingError, read_settings
from medalbench.competitions.medals import Thresholds
from medalbench.competitions.metric import KAPPA_BY_VALUE, Metric
from medalbench.core.errors import UsageError
from medalbench.core.quantities import parse_date, parse_duration
from medalbench.core.text import listed

FORMAT_VERSION = 2
TABLE, FILES, LEADERBOARD, DESCRIPTION = "table.csv", "files", "leaderboard.csv", "description.md"
LADDER_TIME = "2m"


class Declaration(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int
    id: str
    description: str = ""
    target: tuple[str, ...]
    key: str = ""
    drop: tuple[str, ...] = ()
    train_only: tuple[str, ...] = ()
    files: str = ""
    metric: str
    classes: tuple[str, ...] = ()
    positive: str = ""
    split: tuple[str, ...]
    test_share: float
    seed: str
    medals: Literal["ladder", "leaderboard", "stated"]
    thresholds: str = ""
    ladder_time: str = ""
    kaggle: str = ""
    ended: str = ""

    @property
    def scoring(self) -> Scoring:
        return scoring_named(self.metric)

    @property
    def graded_by(self) -> Metric:
        return self.scoring.over(len(self.target))

    @property
    def is_one_hot(self) -> bool:
        """Whether the targets are the classes of one label, with a 1 for each row's class."""
        return len(self.target) > 1 and self.scoring.predicts == "probabilities"

    @property
    def has_standard_ladder(self) -> bool:
        """Format 1 keeps the thresholds that it was made with, until its owner sets `ladder_time`."""
        return self.format_version == 1 and not self.ladder_time and len(self.target) == 1

    @property
    def split_by(self) -> dict[str, str]:
        """Each kind of split, with its column or the empty text."""
        return {kind.strip(): column.strip() for kind, _, column in (each.partition(":") for each in self.split)}

    @property
    def has_numbered_classes(self) -> bool:
        return all(re.fullmatch(r"0|-?[1-9]\d{0,14}", name) for name in self.classes)

    def stated_thresholds(self) -> Thresholds | None:
        return thresholds_from(parse_medals(self.thresholds), self.graded_by) if self.medals == "stated" else None

    def digest(self) -> str:
        """Of the settings that results depend on. An unset one is left out, so that a later version may add more."""
        settings = {name: value for name, value in msgspec.structs.asdict(self).items() if value and name != "ended"}
        lists = {name: "\0".join(getattr(self, name)) for name in ("target", "split")}
        essence = settings | lists | {"description": "", "metric": self.scoring.metric.name}
        return hashlib.sha256(msgspec.json.encode(essence, order="sorted")).hexdigest()


def read_declaration(path: Path) -> Declaration:
    return read_settings(path, Declaration, newest_version=FORMAT_VERSION, check=check_declaration)


def check_declaration(declaration: Declaration) -> None:
    """Whether the settings make sense together. Raises SettingError."""
    checks: dict[str, Callable[[], object]] = {
        "id": lambda: check_id(declaration.id),
        "metric": lambda: _check_metric(declaration),
        "classes": lambda: _check_classes(declaration),
        "positive": lambda: _check_positive(declaration),
        "split": lambda: _check_split(declaration),
        "test_share": lambda: _check_share(declaration.test_share),
        "target": lambda: _check_roles(declaration),
        "thresholds": lambda: _check_thresholds(declaration),
        "ladder_time": lambda: _check_ladder_time(declaration),
        "ended": lambda: declaration.ended and parse_date(declaration.ended),
    }
    for setting, check in checks.items():
        try:
            check()
        except UsageError as error:
            raise SettingError(error.cause, error.next_step, setting) from error


def check_id(competition_id: str) -> None:
    """An id is a folder's name, and a word on command lines."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}", competition_id):
        suggestion = re.sub(r"[^a-z0-9]+", "-", competition_id.lower())[:80].strip("-") or "my-competition"
        raise UsageError(
            f"{competition_id!r} cannot be a competition's id.",
            f"Use up to 80 letters, digits, hyphens and underscores, as in {suggestion}.",
        )


def _check_metric(declaration: Declaration) -> None:
    scoring, count = declaration.scoring, len(declaration.classes)
    name = scoring.metric.name
    if scoring.predicts == "probability" and count > 2:
        raise UsageError(
            f"{name} is for two classes, and {listed(declaration.target)} has {count}.",
            "Choose accuracy, macro-f1-score or multi-class-log-loss.",
        )
    if declaration.is_one_hot and declaration.classes != declaration.target:
        raise UsageError(
            f"With several targets, {name} takes each for a class, with one 1 in each row.",
            "List the targets as the classes, or choose auc-roc or log-loss for targets that are independent.",
        )
    if scoring.metric == KAPPA_BY_VALUE and not declaration.has_numbered_classes:
        raise UsageError(f"{name} needs classes that are whole numbers.", "Number them in order, or choose accuracy.")


def _check_classes(declaration: Declaration) -> None:
    classes = declaration.classes
    if declaration.scoring.predicts != "number" and not 1 < len(set(classes)) == len(classes):
        raise UsageError(
            f"{declaration.metric} needs two or more classes, each listed once.", "List them, as in: classes: [a, b]"
        )


def _check_positive(declaration: Declaration) -> None:
    if declaration.scoring.predicts == "probability" and declaration.positive not in declaration.classes:
        raise UsageError(
            f"The positive class, {declaration.positive!r}, is not one of the two classes.",
            f"Name the one whose probability is asked for: {' or '.join(map(repr, declaration.classes))}.",
        )


def _check_split(declaration: Declaration) -> None:
    for split in declaration.split or ("",):
        if not re.fullmatch(r"random|stratified|(group|time) *: *\S.*", split):
            raise UsageError(
                f"There is no split named {split!r}.", "Choose random, stratified, group:COLUMN or time:COLUMN."
            )
    if len(declaration.split) > 1 and (len(declaration.split), set(declaration.split_by)) != (2, {"group", "time"}):
        raise UsageError(
            f"The splits {' and '.join(declaration.split)} cannot be combined.",
            "Give one split, or one group:COLUMN with one time:COLUMN.",
        )


def _check_share(share: float) -> None:
    if not 0 < share < 1:
        raise UsageError(f"The test share is {share:g}.", "Give a fraction between 0 and 1, such as 0.2.")


def _check_roles(declaration: Declaration) -> None:
    key, files, drop = declaration.key, declaration.files, declaration.drop
    if not 0 < len(set(declaration.target)) == len(declaration.target):
        raise UsageError("`target` needs one or more columns, each listed once.", "List them, as in: target: [a, b]")
    for target in set(declaration.target) & {key, files, *declaration.split_by.values(), *drop}:
        raise UsageError(
            f"{target!r} is the target, so it cannot also be the key, the files, the split's column or dropped.",
            "Give that role to another column.",
        )
    for name in {key, files} & set(declaration.train_only):
        raise UsageError(f"The test rows need {name!r}, so it cannot be for training only.", "Give it one role.")
    if key and key == files:
        raise UsageError(f"File names can give labels away, so {key!r} cannot be the key.", "Name no key.")
    if files in drop:
        raise UsageError(f"{files!r} names the files, so it cannot be dropped.", "Agents never see those names.")


def _check_thresholds(declaration: Declaration) -> None:
    if declaration.thresholds and declaration.medals != "stated":
        raise UsageError(
            f"Thresholds are stated, but medals come from the {declaration.medals}.",
            "Set `medals: stated`, or remove the thresholds.",
        )
    declaration.stated_thresholds()


def _check_ladder_time(declaration: Declaration) -> None:
    if declaration.ladder_time and declaration.medals != "ladder":
        raise UsageError("A time for the ladder is set, but the medals do not come from it.", "Leave the time out.")
    parse_duration(declaration.ladder_time or LADDER_TIME)
