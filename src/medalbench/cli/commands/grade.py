from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from medalbench.catalog import Catalog
from medalbench.cli.options import CompetitionsDirOption, DataDirOption, PreparedEditionOption, parse_edition
from medalbench.core.progress import counting, tell
from medalbench.core.text import counted


def command(
    submission: Annotated[Path, typer.Option(help="JSON lines, each with competition_id and submission_path.")],
    output_dir: Annotated[Path, typer.Option(help="Where to write TIMESTAMP_grading_report.json.")],
    data_dir: DataDirOption = None,
    edition: PreparedEditionOption = None,
    competitions_dir: CompetitionsDirOption = None,
) -> None:
    """Grade a list of submissions into the reference's grading report. Exits with 1 if any entry is an `error`."""
    from medalbench.data.layout import DataDir
    from medalbench.grading.batch import grade_entries
    from medalbench.grading.reference_format import read_entries, write_grading_report

    chosen_edition = None if edition is None else parse_edition(edition)
    entries = read_entries(submission)
    output_dir.mkdir(parents=True, exist_ok=True)
    with counting("Grading", len(entries)) as advance:
        grades = grade_entries(entries, Catalog(competitions_dir), DataDir.at(data_dir), chosen_edition, advance)
    report = write_grading_report(output_dir, grades)

    for entry, grade in zip(entries, grades, strict=True):
        if grade.status != "graded":
            tell(": ".join(filter(None, [f"line {entry.line}", grade.competition_id, grade.status, grade.message])))
    statuses = Counter(grade.status for grade in grades)
    tally = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    medals = sum(grade.any_medal for grade in grades)
    print(f"{counted(len(grades), 'submission')}: {tally}. {counted(medals, 'medal')}.")
    print(f"Report: {report}")
    if statuses["error"]:
        raise typer.Exit(1)
