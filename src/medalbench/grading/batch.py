"""Grading a list of submissions. No entry stops the others."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path

from medalbench.catalog import Catalog
from medalbench.core.errors import MedalbenchError
from medalbench.core.records import Edition, Grade
from medalbench.data.layout import DataDir
from medalbench.grading.editions import choose_editions
from medalbench.grading.grader import Grader
from medalbench.grading.reference_format import Entry, with_variant

# To the reference, a path that does not end in .csv means no submission. The others are forms that the reader takes.
_SUFFIXES = (".csv", ".tsv", ".gz", ".zip")


def grade_entries(
    entries: Sequence[Entry],
    catalog: Catalog,
    data_dir: DataDir,
    edition: Edition | None,
    on_graded: Callable[[], None] = lambda: None,
) -> list[Grade]:
    """The entries' grades, in their order. One competition's answers are in memory at a time."""
    names = [entry.competition_id for entry in entries]
    editions = dict.fromkeys(names, edition) if edition else choose_editions(catalog, names, data_dir)
    grades: dict[int, Grade] = {}
    grader = None
    for place, entry in sorted(enumerate(entries), key=lambda item: item[1].competition_id):
        try:
            if entry.problem:
                raise MedalbenchError(entry.problem)
            if grader is None or grader.competition.id != entry.competition_id:
                grader = Grader(catalog.get(entry.competition_id, editions[entry.competition_id]), data_dir)
            grades[place] = grade_listed_file(grader, entry.submission_path)
        except MedalbenchError as error:
            grades[place] = Grade(
                competition_id=entry.competition_id,
                status="error",
                message=f"Line {entry.line} of the list: {error}",
                submission_path=str(entry.submission_path),
                created_at=datetime.now().isoformat(),
                edition=editions[entry.competition_id],
            )
        on_graded()
    return [with_variant(grades[place], entry.variant) for place, entry in enumerate(entries)]


def grade_listed_file(grader: Grader, path: Path | None) -> Grade:
    if path is not None and path.suffix.lower() not in _SUFFIXES:
        return grader.ungraded("missing", f"{path} does not end in .csv, so it counts as no submission.", path)
    return grader.grade(path)
