"""The steps of `new`: infer, write, prepare, scan for leaks, and say what was chosen and what comes next."""

import shlex
from pathlib import Path

import polars as pl

from medalbench.authoring.declaration import check_id
from medalbench.authoring.declared import key_name, load_declared
from medalbench.authoring.folders import DECLARATION
from medalbench.authoring.inference import Draft, NewOptions, infer
from medalbench.authoring.kaggle import import_kaggle
from medalbench.authoring.metadata import STRIPPED
from medalbench.authoring.writing import check_vacant, written
from medalbench.catalog import Catalog
from medalbench.competitions.answers import scan_text
from medalbench.competitions.facts import PRIVATE_LEADERBOARD
from medalbench.core.errors import UsageError
from medalbench.core.progress import tell
from medalbench.core.text import counted, listed, printable
from medalbench.data.batch import prepare_own
from medalbench.data.layout import DataDir, Prepared
from medalbench.data.leaks import Scan, examine
from medalbench.grading import Grader

_FEW_TEST_ROWS = 100


def make_competition(options: NewOptions, out: Path, data_dir: Path | None) -> None:
    data = DataDir.at(data_dir)
    check_id(options.id)
    check_vacant(out, options.id)
    _check_free(options.id, out, data)
    draft = infer(options) if options.kaggle is None else import_kaggle(options)
    scans: list[Scan] = []

    def on_scan(scan: Scan) -> None:
        scans.append(scan)
        if scan.findings and not options.accept_leaks:
            raise _refusal(scan, draft.declaration.key)

    with written(draft, out):
        competition = load_declared(out.resolve(), on_scan).corrected()
        tell(f"{options.id}: preparing, and scanning for leaks")
        prepare_own([competition], data)
        prepared = data.require(competition)
        if not scans:  # The data directory held this very competition already.
            on_scan(examine(prepared))
    _say(f"Made {options.id} in {out}.", *_summary(draft, prepared, Grader(competition, data)), *_leaks(scans[0]))

    found = ["--competitions-dir", str(out)]
    stored = ["--data-dir", str(data.root)] if data != DataDir.at() else []
    run = f"{options.id}-run"
    _say(
        f"\nChange any of this in {out / DECLARATION}. Next:",
        "  "
        + shlex.join(["medalbench", "run", "-c", options.id, *found, *stored, "--agent", "baseline", "--out", run]),
        "  " + shlex.join(["medalbench", "report", run, *found]),
    )


def _check_free(competition_id: str, out: Path, data: DataDir) -> None:
    if competition_id.casefold() in map(str.casefold, Catalog().ids()):
        raise UsageError(f"The id {competition_id} is taken.", "Choose another; `medalbench list` shows those in use.")
    if (data.root / competition_id).is_relative_to(out.resolve()):
        raise UsageError(
            f"The prepared data, {data.root / competition_id}, would lie in {out}.",
            "Choose another --out or --data-dir.",
        )


def _refusal(scan: Scan, key: str) -> UsageError:
    columns = dict.fromkeys(key if each.kind == "predictive-id" else each.column for each in scan.findings)
    drop = shlex.join(word for column in columns if column for word in ("--drop", column))
    fix = f"Keep that from agents with {drop}" if drop else "Remove the cause, or choose a --split that keeps it apart"
    return UsageError(
        "\n  ".join(["Agents could get answers without learning:", *(each.evidence for each in scan.findings)]),
        f"{fix}. Or go on with --accept-leaks, which marks every medal from this competition.",
    )


def _leaks(scan: Scan) -> list[str]:
    lines = [f"  {'leak':9}{finding.evidence}" for finding in scan.findings]
    verdict = f"  {'':9}Accepted: every medal is marked." if lines else f"  {'leaks':9}none found"
    return [*lines, verdict, *(f"  {'':9}Not covered: {gap}" for gap in scan.gaps)]


def _say(*lines: str) -> None:
    print(printable("\n".join(lines)), flush=True)


def _summary(draft: Draft, prepared: Prepared, grader: Grader) -> list[str]:
    declaration, (rows, columns) = draft.declaration, draft.sheet.cells.shape
    metric, thresholds, test_rows = declaration.graded_by, grader.thresholds, grader.answers.keys.height
    training_rows = scan_text(prepared.public / "train.csv").select(pl.len()).collect().item()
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
        "hidden": [f"from the test rows: {listed(declaration.train_only)}"] if declaration.train_only else [],
        "metric": [f"{metric.name}, {'lower' if metric.lower_is_better else 'higher'} is better"],
        "split": _split(draft, training_rows, test_rows),
        "medals": [bars, *_medal_source(draft, prepared, training_rows)],
        "ended": [declaration.ended] if declaration.ended else [],
    }
    return [
        f"  {'' if place else topic:9}{line}" for topic, lines in topics.items() for place, line in enumerate(lines)
    ]


def _task(draft: Draft) -> str:
    declaration = draft.declaration
    predicts, classes = declaration.scoring.predicts, declaration.classes
    if predicts == "number":
        return f"regression of {listed(declaration.target)}"
    task = f"classification of {listed(declaration.target)} into {len(classes)} classes: {listed(classes)}"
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


def _medal_source(draft: Draft, prepared: Prepared, training_rows: int) -> list[str]:
    if draft.declaration.medals == "stated":
        return ["As you stated them."]
    if draft.declaration.medals == "leaderboard":
        return [f"From a leaderboard of {counted(len(draft.leaderboard), 'score')}."]
    ladder = pl.read_csv(prepared.private / PRIVATE_LEADERBOARD, glob=False)
    best, _, rows = ladder.row(0)
    lines = [f"From a ladder of {counted(ladder.height, 'model')}, not from people. Gold beats its best: {best}."]
    if ladder.height == 1:
        lines.append("No model does better than a guess, so these medals say little.")
    elif rows < training_rows:
        lines.append(f"That learnt from {rows:,} rows. A longer ladder_time gives it more.")
    return lines
