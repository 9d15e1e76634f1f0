"""What `new` says that it chose."""

from medalbench.authoring.declared import key_name
from medalbench.authoring.inference import Draft
from medalbench.authoring.ladder import MOST_FILES, MOST_ROWS
from medalbench.authoring.tables.sheet import listed
from medalbench.competitions.medals import Thresholds
from medalbench.core.text import counted

_FEW_TEST_ROWS = 100


def summary_of(draft: Draft, thresholds: Thresholds, test_rows: int) -> list[str]:
    declaration, (rows, columns) = draft.declaration, draft.sheet.cells.shape
    metric = declaration.scoring.metric
    bars = ", ".join(f"{name} {getattr(thresholds, name):g}" for name in ("gold", "silver", "bronze", "median"))
    noisy = ["So few test rows make scores noisy."] if test_rows < _FEW_TEST_ROWS else []
    topics = {
        "table": [
            f"{counted(rows, 'row')} and {counted(columns, 'column')} from {draft.sheet.name}",
            *draft.sheet.notes,
        ],
        "task": [_task(draft)],
        "key": [_key(draft)],
        "files": [f"named by {declaration.files!r}, and renamed for agents"] if declaration.files else [],
        "dropped": [listed(declaration.drop)] if declaration.drop else [],
        "metric": [f"{metric.name}, {'lower' if metric.lower_is_better else 'higher'} is better"],
        "split": [f"{declaration.split}: {rows - test_rows:,} training and {test_rows:,} test rows", *noisy],
        "medals": [bars, *_medal_source(draft, thresholds.teams or 0, max(test_rows, rows - test_rows))],
    }
    return [
        f"  {'' if place else topic:9}{line}" for topic, lines in topics.items() for place, line in enumerate(lines)
    ]


def _task(draft: Draft) -> str:
    declaration = draft.declaration
    predicts, classes = declaration.scoring.predicts, declaration.classes
    if predicts == "number":
        return f"regression of {declaration.target!r}"
    task = f"classification of {declaration.target!r} into {len(classes)} classes: {listed(classes)}"
    if predicts == "probability":
        return f"{task}; agents give the probability of {declaration.positive!r}"
    return f"{task}; for regression, give --metric rmse" if declaration.has_numbered_classes else task


def _key(draft: Draft) -> str:
    declaration = draft.declaration
    is_own = declaration.key and declaration.key not in declaration.drop
    return repr(declaration.key) if is_own else f"{key_name(declaration)!r}, numbered after a shuffle"


def _medal_source(draft: Draft, teams: int, larger_side: int) -> list[str]:
    if draft.declaration.medals == "stated":
        return ["As you stated them."]
    if draft.declaration.medals == "leaderboard":
        return [f"From your leaderboard of {counted(teams, 'score')}."]
    most = MOST_FILES if draft.media else MOST_ROWS
    sampled = [f"They saw at most {most:,} rows a side, so these medals are easier."] if larger_side > most else []
    return [f"From a ladder of {teams} standard models, not from people.", *sampled]
