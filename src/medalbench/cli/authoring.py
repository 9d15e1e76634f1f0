"""The steps of `new`: infer, write, prepare, scan for leaks, and say what comes next."""

import shlex
from pathlib import Path

from medalbench.authoring.declaration import check_id
from medalbench.authoring.declared import load_declared
from medalbench.authoring.folders import DECLARATION
from medalbench.authoring.inference import NewOptions, infer
from medalbench.authoring.summary import summary_of
from medalbench.authoring.writing import check_vacant, written
from medalbench.catalog import Catalog
from medalbench.core.errors import UsageError
from medalbench.core.progress import tell
from medalbench.core.text import printable
from medalbench.data.batch import prepare_own
from medalbench.data.layout import DataDir, Prepared
from medalbench.data.leaks import examine
from medalbench.grading import Grader


def make_competition(options: NewOptions, out: Path, data_dir: Path | None) -> None:
    data = DataDir.at(data_dir)
    check_id(options.id)
    check_vacant(out, options.id)
    _check_free(options.id, out, data)
    tell(f"Reading {options.table}")
    draft = infer(options)
    with written(draft, out):
        competition = load_declared(out.resolve())
        tell(f"{options.id}: preparing{', and ranking the standard models' * (draft.declaration.medals == 'ladder')}")
        prepare_own([competition], data)
    grader = Grader(competition, data)
    leaks = _leaks(data.require(competition), out / DECLARATION)
    _say(f"Made {options.id} in {out}.", *summary_of(draft, grader.thresholds, grader.answers.keys.height), *leaks)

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


def _leaks(prepared: Prepared, declaration: Path) -> list[str]:
    tell("Scanning for leaks")
    scan = examine(prepared)
    lines = [f"  {'leak':9}{finding.evidence}" for finding in scan.findings]
    gaps = [f"  {'':9}Not covered: {gap}" for gap in scan.gaps]
    remedy = f"  {'':9}To keep a column or a key from agents, add it to `drop` in {declaration}."
    return [*lines, remedy, *gaps] if lines else [f"  {'leaks':9}none found", *gaps]


def _say(*lines: str) -> None:
    print(printable("\n".join(lines)), flush=True)
