"""`board`: verify each bundle, and write the page, `board.json` and each entry's evidence."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import jinja2
import msgspec
from markupsafe import Markup

from medalbench import __version__
from medalbench.catalog import Catalog
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import file_digest, open_atomically, write_atomically, write_record
from medalbench.core.progress import tell
from medalbench.core.quantities import format_dollars
from medalbench.core.text import counted, printable
from medalbench.data.layout import DataDir
from medalbench.episode.records import now
from medalbench.exports.board.standings import Board, Candidate, Rejected, standings
from medalbench.exports.bundles.verification import ON_TRUST, verification_lines, verified
from medalbench.results import wording
from medalbench.results.loading import distinct_names, evaluation_of_run
from medalbench.results.report import PAPER_SUITES, summarise
from medalbench.results.viewer.standalone import standalone_page

_MOST_REASONS = 5
_LONGEST_REASON = 500
_MARK = '<meta name="generator" content="medalbench board">'


def write_board(bundles: Sequence[Path], folder: Path, catalog: Catalog, data_dir: DataDir) -> Board:
    """An entry has its file's name. A bad bundle is rejected with its cause, and stops no other."""
    _check_call(bundles, folder)
    candidates, rejected = [], []
    # The entry that each run already has.
    runs: dict[tuple[str, ...], str] = {}
    for name, path in zip(_names(bundles), bundles, strict=True):
        tell(printable(f"Verifying {path}"))
        try:
            checked = _check(name, path, folder, catalog, data_dir, runs)
        except MedalbenchError as error:
            reason = error.cause.replace(str(path), path.name)
            checked = Rejected(name=name, reasons=(reason[:_LONGEST_REASON],), bundle_digest=file_digest(path))
        if isinstance(checked, Rejected):
            rejected.append(checked)
        else:
            candidates.append(checked)
    groups, apart = standings(candidates)
    board = Board(
        created_at=now(),
        medalbench_version=__version__,
        groups=groups,
        apart=apart,
        rejected=tuple(rejected),
        on_trust=tuple(ON_TRUST),
    )
    write_atomically(folder / "index.html", _page(board))
    write_record(folder / "board.json", board)
    return board


def _check_call(bundles: Sequence[Path], folder: Path) -> None:
    for path in bundles:
        if not path.is_file():
            reason = "is not a file" if path.exists() else "does not exist"
            raise UsageError(f"{path} {reason}.", "Name files that `medalbench bundle RUN FILE` wrote.")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.", "Give --out a folder, such as board.")
    page = folder / "index.html"
    is_a_board = page.is_file() and _MARK.encode() in page.read_bytes()
    if not is_a_board and (page.exists() or (folder / "board.json").exists()):
        raise UsageError(f"{folder} holds an index.html or board.json that is not a board's.", "Choose another --out.")


def _names(bundles: Sequence[Path]) -> list[str]:
    names = distinct_names(bundles)
    return [f"{name} ({names[:at].count(name) + 1})" if name in names[:at] else name for at, name in enumerate(names)]


def _check(
    name: str, path: Path, folder: Path, catalog: Catalog, data_dir: DataDir, runs: dict[tuple[str, ...], str]
) -> Candidate | Rejected:
    """A rejected bundle is not published: only what `verify` said of it is."""
    with verified(path, catalog, data_dir) as (verification, run):
        digest = verification.bundle_digest
        place = f"evidence/{digest[:16]}"
        evidence = {"verification": f"{place}/verification.txt"}
        lines = "\n".join(verification_lines(verification)) + "\n"
        write_atomically(folder / evidence["verification"], lines)
        if run is None or verification.problems:
            reasons = [f"{one.where}: {one.text}"[:_LONGEST_REASON] for one in verification.problems]
            more = len(reasons) - _MOST_REASONS
            reasons[_MOST_REASONS:] = [f"And {counted(more, 'more problem')}."] if more > 0 else []
            return Rejected(name=name, reasons=tuple(reasons), bundle_digest=digest, evidence=evidence)
        first = runs.setdefault((run.record.run_id, run.record.created_at, run.record.identity_digest), name)
        if first != name:
            return Rejected(name=name, reasons=(f"It holds the same run as {first}.",), bundle_digest=digest)
        evaluation = evaluation_of_run(run)
        evaluation = replace(evaluation, setup=msgspec.structs.replace(evaluation.setup, name=name, sources=(name,)))
        report = summarise(evaluation, catalog, data_dir)
        file_name = re.sub(r"[^A-Za-z0-9_-]+", "-", path.stem)[:100]
        evidence |= {"report": f"{place}/report.html", "bundle": f"{place}/{file_name}.zip"}
        write_atomically(folder / evidence["report"], standalone_page([report], [evaluation], catalog))
    with path.open("rb") as source, open_atomically(folder / evidence["bundle"]) as copy:
        shutil.copyfileobj(source, copy)
    return Candidate(verification, evaluation, report, evidence)


def _page(board: Board) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(wording=wording, counted=counted, dollars=format_dollars, suite_names=PAPER_SUITES)
    style = (files("medalbench.results.viewer") / "assets" / "base.css").read_text(encoding="utf-8")
    template = environment.from_string((files(__package__) / "index.html").read_text(encoding="utf-8"))
    return template.render(board=board, mark=Markup(_MARK), style=Markup(style))
