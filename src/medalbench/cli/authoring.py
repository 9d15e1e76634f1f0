"""The steps of `new`: infer, write, prepare, scan for leaks, and say what comes next."""

import shlex
from pathlib import Path

import polars as pl

from medalbench.authoring.declaration import check_id
from medalbench.authoring.declared import load_declared
from medalbench.authoring.folders import DECLARATION
from medalbench.authoring.inference import NewOptions, infer
from medalbench.authoring.summary import summary_of
from medalbench.authoring.writing import check_vacant, written
from medalbench.catalog import Catalog
from medalbench.competitions.answers import scan_text
from medalbench.core.errors import UsageError
from medalbench.core.progress import tell
from medalbench.core.text import printable
from medalbench.data.batch import prepare_own
from medalbench.data.layout import DataDir
from medalbench.data.leaks import Scan, examine
from medalbench.grading import Grader


def make_competition(options: NewOptions, out: Path, data_dir: Path | None) -> None:
    data = DataDir.at(data_dir)
    check_id(options.id)
    check_vacant(out, options.id)
    _check_free(options.id, out, data)
    tell(f"Reading {options.table}")
    draft = infer(options)
    scans: list[Scan] = []

    def on_scan(scan: Scan) -> None:
        scans.append(scan)
        if scan.findings and not options.accept_leaks:
            raise _refusal(scan, draft.declaration.key)

    with written(draft, out):
        competition = load_declared(out.resolve(), on_scan)
        tell(f"{options.id}: preparing, and scanning for leaks")
        prepare_own([competition], data)
        prepared, grader = data.require(competition), Grader(competition, data)
        if not scans:  # The data directory held this very competition already.
            on_scan(examine(prepared))
    training_rows = scan_text(prepared.public / "train.csv").select(pl.len()).collect().item()
    summary = summary_of(draft, grader.thresholds, training_rows, grader.answers.keys.height)
    _say(f"Made {options.id} in {out}.", *summary, *_leaks(scans[0]))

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
