"""Flaws that several competitions have, with the parts of their corrections."""

from medalbench.competitions.flaws import Flaw
from medalbench.submissions.checks import RowsSumAboveZero
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import Key
from medalbench.submissions.kinds import Number

BOUNDED_AUC = Flaw(
    "validity",
    "Scores outside 0 to 1 are refused, although the metric uses only their order.",
    mended="Any finite number is accepted.",
)
EPSILON_CLIP = Flaw(
    "metric",
    "Probabilities are clipped at 2^-52, not at Kaggle's 1e-15, so a certain, wrong row costs 36.04 and not 34.54.",
    mended="They are clipped at 1e-15.",
)
ROWS_NOT_RESCALED = Flaw(
    "validity",
    "Kaggle divided each row by its sum. Here a row slightly off 1 is refused, and one just above 1 gains a little.",
    mended="Each row is divided by its sum.",
)
MISSING_WORDS_ERASED = Flaw(
    "data",
    "A text that is exactly `NA`, `null`, `None` or the like is read as blank, in the data and in predictions.",
    mended="Every cell is read as the text that it holds.",
)
IDS_JOIN_TO_LABELS = Flaw(
    "published",
    "The test examples keep the ids under which their labels are published.",
    mended="They get new ids, which only the whole download links to the old ones.",
)
CROWDED_LEADERBOARD = Flaw(
    "leaderboard",
    "The leaderboard's median is very close to its best score, so medals separate solutions poorly.",
    why_not="The thresholds are the human teams' own.",
)


def published(where: str) -> Flaw:
    """The examples' content leads to their labels outside Kaggle."""
    return Flaw("published", where, why_not="What is published cannot be withdrawn; keep the network closed.")


def rescaled_rows(key: Key, *classes: str) -> Contract:
    """The contract of Kaggle's multi-class log loss. Without `classes`, the answers' header names them."""
    weight = Number(minimum=0)
    return Contract(key, dict.fromkeys(classes, weight), None if classes else weight, checks=(RowsSumAboveZero(),))
