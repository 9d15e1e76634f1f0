"""Measure how well AI agents do machine-learning engineering.

These names, `medalbench.define` and `medalbench.compat` are the public API. Every other module is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medalbench.api.data import list_competitions, prepare
    from medalbench.api.grading import Grader, grade, validate
    from medalbench.api.runs import load_run, report, run
    from medalbench.core.errors import MedalbenchError
    from medalbench.core.records import Grade, Verdict
    from medalbench.results.report import Report
    from medalbench.store.reader import Run

__all__ = [
    "Grade",
    "Grader",
    "MedalbenchError",
    "Report",
    "Run",
    "Verdict",
    "grade",
    "list_competitions",
    "load_run",
    "prepare",
    "report",
    "run",
    "validate",
]

# Imported on first use, so that each command pays only for what it needs.
_NAMES_IN = {
    "results.report": ("Report",),
    "api.data": ("list_competitions", "prepare"),
    "api.grading": ("Grader", "grade", "validate"),
    "api.runs": ("load_run", "report", "run"),
    "core.errors": ("MedalbenchError",),
    "core.records": ("Grade", "Verdict"),
    "store.reader": ("Run",),
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version(__name__)
        for module, names in _NAMES_IN.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
