from typing import TYPE_CHECKING

import typer

from medalbench.catalog import Catalog, Selection
from medalbench.cli import options
from medalbench.core.errors import MedalbenchError
from medalbench.core.files import to_json
from medalbench.core.progress import counting, tell
from medalbench.core.text import counted, one_line, printable

if TYPE_CHECKING:
    from medalbench.data.leaks import Scan


def command(
    selection: Selection,
    as_json: options.JsonOption = False,
    data_dir: options.DataDirOption = None,
    edition: options.EditionOption = options.DEFAULT_EDITION,
    competitions_dir: options.CompetitionsDirOption = None,
) -> None:
    """Scan prepared data for leaked answers. Exits with 1 if it finds any, or cannot scan a competition."""
    from medalbench.data.layout import DataDir
    from medalbench.data.leaks import examine

    catalog, data, chosen = Catalog(competitions_dir), DataDir.at(data_dir), options.parse_edition(edition)
    selected = catalog.select(selection)
    scans, failures = list["Scan"](), dict[str, str]()
    with counting("Scanning", len(selected)) as advance:
        for competition_id in selected:
            try:
                scans.append(examine(data.require(catalog.get(competition_id, chosen))))
            except MedalbenchError as error:
                failures[competition_id] = str(error)
                tell(f"error: {error.cause}\n{error.next_step}".strip())
            advance()
    print(_as_json(scans, failures, chosen) if as_json else printable(_as_text(scans, failures)))
    if failures or any(scan.findings for scan in scans):
        raise typer.Exit(1)


def _as_json(scans: "list[Scan]", failures: dict[str, str], edition: str) -> str:
    document = {
        "edition": edition,
        "findings": [finding for scan in scans for finding in scan.findings],
        "scanned": [
            {name: getattr(scan, name) for name in scan.__struct_fields__ if name != "findings"} for scan in scans
        ],
        "not_scanned": [{"competition_id": name, "reason": reason} for name, reason in failures.items()],
    }
    return to_json(document)


def _as_text(scans: "list[Scan]", failures: dict[str, str]) -> str:
    lines = []
    for scan in scans:
        verdict = counted(len(scan.findings), "finding") if scan.findings else "nothing found"
        lines.append(
            f"{scan.competition_id}: {verdict} ({counted(scan.test_rows, 'test row')}, {counted(scan.files, 'file')})"
        )
        lines += [f"  {finding.kind}: {one_line(finding.evidence)}" for finding in scan.findings]
        lines += [f"  not covered: {one_line(gap)}" for gap in scan.gaps]
    lines += [f"{competition_id}: NOT SCANNED" for competition_id in failures]
    if len(scans) + len(failures) > 1:
        summary = (
            f"Findings in {sum(bool(scan.findings) for scan in scans)} of {counted(len(scans), 'competition')} scanned"
        )
        lines += ["", f"{summary}; {len(failures)} not scanned." if failures else f"{summary}."]
    return "\n".join(lines)
