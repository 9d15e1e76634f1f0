"""What `new` says that it chose."""

from pathlib import Path

from medalbench.authoring.declared import key_name
from medalbench.authoring.inference import Draft
from medalbench.authoring.ladder import MOST_FILES, MOST_ROWS
from medalbench.authoring.metadata import STRIPPED
from medalbench.authoring.tables.sheet import listed
from medalbench.competitions.medals import Thresholds
from medalbench.core.text import counted

_FEW_TEST_ROWS = 100


def summary_of(draft: Draft, thresholds: Thresholds, training_rows: int, test_rows: int) -> list[str]:
    declaration, (rows, columns) = draft.declaration, draft.sheet.cells.shape
    metric = declaration.scoring.metric
    bars = ", ".join(f"{name} {getattr(thresholds, name):g}" for name in ("gold", "silver", "bronze", "median"))
    topics = {
        "table": [
            f"{counted(rows, 'row')} and {counted(columns, 'column')} from {draft.sheet.name}",
            *draft.sheet.notes,
        ],
        "task": [_task(draft)],
        "key": [_key(draft)],
        "files": _files(draft) if declaration.files else [],
        "dropped": [listed(declaration.drop)] if declaration.drop else [],
        "metric": [f"{metric.name}, {'lower' if metric.lower_is_better else 'higher'} is better"],
        "split": _split(draft, training_rows, test_rows),
        "medals": [bars, *_medal_source(draft, thresholds.teams or 0, max(test_rows, training_rows))],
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


def _files(draft: Draft) -> list[str]:
    name = draft.declaration.files
    kept = sorted({Path(path).suffix.lower() for path in draft.sheet.cells[name]} - {*STRIPPED, ".bmp"})
    warning = [f"Metadata stays in {', '.join(kept)} files, and is not scanned: check it for labels."] if kept else []
    return [f"named by {name!r}; agents get them renamed, without metadata", *warning]


def _split(draft: Draft, training_rows: int, test_rows: int) -> list[str]:
    wanted, share = draft.declaration.test_share, test_rows / (training_rows + test_rows)
    lines = [f"{' with '.join(draft.declaration.split)}: {training_rows:,} training and {test_rows:,} test rows"]
    if unused := draft.sheet.cells.height - training_rows - test_rows:
        lines.append(f"Left out {counted(unused, 'row')}: late ones of training groups, early ones of test groups.")
    if abs(share - wanted) > wanted / 5:
        lines.append(f"That is a test share of {share:.2f}, the nearest to {wanted:g} that this split allows.")
    if test_rows < _FEW_TEST_ROWS:
        lines.append("So few test rows make scores noisy.")
    return lines


def _medal_source(draft: Draft, teams: int, larger_side: int) -> list[str]:
    if draft.declaration.medals == "stated":
        return ["As you stated them."]
    if draft.declaration.medals == "leaderboard":
        return [f"From your leaderboard of {counted(teams, 'score')}."]
    most = MOST_FILES if draft.media else MOST_ROWS
    sampled = [f"They saw at most {most:,} rows a side, so these medals are easier."] if larger_side > most else []
    return [f"From a ladder of {teams} standard models, not from people.", *sampled]
