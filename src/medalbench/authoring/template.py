"""Writing competition.yaml, with the comments that explain it."""

import re
import textwrap

import yaml

from medalbench.authoring.declaration import Declaration

_HEAD = """\
# A medalbench competition. This folder holds the labels, and agents never see it.
# After an edit here or in table.csv, `medalbench run` and `medalbench prepare` prepare it again."""

_COMMENTS = {
    "description": "What the agent reads about the data. What to predict, and in what form, is added to it.",
    "target": "The column of table.csv to predict.",
    "key": "The column that names each row. If there is none, or it is dropped, rows are numbered after a shuffle.",
    "drop": "Columns that agents do not get, as in: [a, b]",
    "files": "The column that holds each row's path in files/. Agents get the files under new names.",
    "metric": """For classes: accuracy, macro-f1-score, quadratic-weighted-kappa or multi-class-log-loss.
For two classes, also: auc-roc or log-loss.
For numbers: rmse, mae, rmsle or pearson.""",
    "classes": "Every value of the target, unless it is a number to predict.",
    "positive": "For auc-roc and log-loss, the class whose probability is asked for.",
    "split": """random, stratified, group:COLUMN (a group is on one side) or time:COLUMN (the latest rows are held out).
Both of the last two: ["group:store", "time:date"]""",
    "test_share": "The share of the rows to hold out.",
    "seed": "Any text; another gives another split. Whoever has it can tell the order of the rows in table.csv.",
    "medals": "ladder (of standard models), leaderboard (the scores in leaderboard.csv) or stated (below).",
    "thresholds": "For stated medals, as in: gold=0.95, silver=0.9, bronze=0.85, median=0.8",
}


def declaration_text(declaration: Declaration) -> str:
    lines = [_HEAD, ""]
    for name in declaration.__struct_fields__:
        lines += ["", textwrap.indent(_COMMENTS[name], "# ")] if name in _COMMENTS else []
        value = getattr(declaration, name)
        lines.append(f"{name}: {_spelled(value[0] if name == 'split' and len(value) == 1 else value)}".rstrip())
    return "\n".join(lines) + "\n"


def _spelled(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_spelled, value))}]"
    text = str(value)
    if re.fullmatch(r"(?!null$)(\w([\w .=/-]*\w)?|(group|time):\w+)?", text):
        return text
    return yaml.dump(text, default_style='"', allow_unicode=True, width=2**30).strip()
