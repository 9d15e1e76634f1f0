"""`validate` and `grade-sample`, which scripts call many times, so that starting up is most of their cost."""

import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from medalbench.core.errors import MedalbenchError
from medalbench.core.progress import tell
from medalbench.core.text import printable

if TYPE_CHECKING:
    from medalbench.grading import Grader


class Call(NamedTuple):
    file: Path
    competition_id: str
    data_dir: Path | None
    edition: str | None
    competitions_dirs: Sequence[Path]

    def grader(self) -> "Grader":
        from medalbench.catalog import Catalog
        from medalbench.data.layout import DataDir
        from medalbench.grading import Grader
        from medalbench.grading.editions import competition_to_grade

        catalog, data = Catalog(self.competitions_dirs), DataDir.at(self.data_dir)
        return Grader(competition_to_grade(catalog, self.competition_id, data, self.edition), data)


def grade_sample(call: Call) -> None:
    from msgspec.structs import replace

    from medalbench.core.files import to_json

    grade = call.grader().grade(call.file)
    # A file's name need not be UTF-8.
    print(to_json(replace(grade, submission_path=printable(grade.submission_path), message=printable(grade.message))))
    if grade.status == "error":
        raise MedalbenchError(grade.message)


def validate(call: Call) -> None:
    verdict = call.grader().validate(call.file)
    if not verdict.valid:
        print(printable(f"Submission invalid! {verdict.message}"))
        sys.exit(1)
    print(verdict.message)
    if verdict.repairs:
        tell(f"Repairs: {'; '.join(verdict.repairs)}.")


ACTIONS = {"grade-sample": grade_sample, "validate": validate}


def parse_plain_call(arguments: Sequence[str]) -> Call | None:
    """A well-formed call, read without typer, which would add a third to the start-up.

    Help and every mistake give None, and are left to typer.
    """
    options: dict[str, list[str]] = {"--data-dir": [], "--edition": [], "--competitions-dir": []}
    positional, words = [], iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in options and (value := value if equals else next(words, "")):
            options[name].append(value)
        elif word.startswith("-"):
            return None
        else:
            positional.append(word)
    if len(positional) != 2:
        return None
    file, competition_id = positional
    data_dir = Path(options["--data-dir"][-1]) if options["--data-dir"] else None
    own = [Path(folder) for folder in options["--competitions-dir"]]
    return Call(Path(file), competition_id, data_dir, options["--edition"][-1] if options["--edition"] else None, own)


def tune_short_process() -> None:
    """Settings for a process that grades one file and ends. They must precede the import of NumPy and polars."""
    # Imports make many objects and no garbage, and the tables lie outside Python's heap.
    gc.disable()
    # No metric multiplies large matrices, and OpenBLAS's idle threads spin on the cores that polars needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def end_short_process() -> None:
    """Exit without taking the interpreter apart, which nothing here needs."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
