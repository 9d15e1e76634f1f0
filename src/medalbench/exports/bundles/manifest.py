"""A bundle is a zip of `bundle.json`, which states what is claimed, and `run/`, which must bear it out."""

from typing import Any

import msgspec

from medalbench.catalog import Catalog
from medalbench.results.evaluation import refuse_mixed
from medalbench.results.figures import Rates
from medalbench.results.loading import evaluation_of_run
from medalbench.results.report import summarise
from medalbench.store.reader import Run

FORMAT_VERSION = 1


class Claims(msgspec.Struct, frozen=True, kw_only=True):
    """The figures that follow from the run alone, whichever version of medalbench computes them."""

    suites: dict[str, Rates]
    pass_at_k: dict[str, float]
    # By name: `score`, `verdict`, `audited` and the number of `findings`.
    attempts: dict[str, dict[str, Any]]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """Files are named from the run directory."""

    format_version: int = FORMAT_VERSION
    created_at: str
    medalbench_version: str
    identity_digest: str
    claims: Claims
    # The SHA-256 of each file, as it was packed.
    files: dict[str, str]
    # Why a file differs from the one in the run: it held a key, or answers.
    altered: dict[str, str] = {}
    # The agent's links, which count in its digest and are never made.
    links: dict[str, str] = {}


def claims_of(run: Run, catalog: Catalog) -> Claims:
    evaluation = evaluation_of_run(run)
    refuse_mixed([evaluation])
    report = summarise(evaluation, catalog)
    return Claims(
        suites={
            name: Rates(**{column: getattr(figures, column) for column in Rates.__struct_fields__})
            for name, figures in report.suites.items()
        },
        pass_at_k=report.pass_at_k,
        attempts={
            str(attempt.id): {
                "score": attempt.score,
                "verdict": attempt.verdict,
                "audited": attempt.audit is not None,
                "findings": len(attempt.audit.findings) if attempt.audit else 0,
            }
            for attempt in report.attempts
        },
    )
