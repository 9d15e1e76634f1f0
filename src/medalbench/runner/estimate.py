"""What `--dry-run` reports: the most that a run or a sweep can still take."""

import math
from collections.abc import Sequence

import msgspec

from medalbench.core.quantities import format_dollars, format_duration, format_size
from medalbench.core.text import counted
from medalbench.episode.spec import Spec


class Estimate(msgspec.Struct, frozen=True, kw_only=True):
    """Bounds for attempts that all use their whole limits, with no retry. `most_cost` is None where there is none."""

    attempts: int
    attempt_hours: float
    gpu_hours: float
    wall_hours: float
    # The submissions, each as large as its sample, and the most that the agents' output can add.
    submission_bytes: int
    most_log_bytes: int
    most_cost: float | None
    # What a real start would do first, and a dry run could therefore not check.
    pending: tuple[str, ...] = ()


def estimate(spec: Spec, attempts: int, capacity: int, submission_bytes: int, pending: Sequence[str]) -> Estimate:
    limits = spec.identity.limits
    hours = (limits.time_seconds + limits.grace_seconds) / 3600
    bounds = [bound for bound in (limits.max_cost and limits.max_cost * attempts, spec.placement.max_run_cost) if bound]
    return Estimate(
        attempts=attempts,
        attempt_hours=hours * attempts,
        gpu_hours=hours * attempts * limits.gpus,
        wall_hours=hours * attempts / capacity,
        submission_bytes=submission_bytes * attempts // spec.identity.attempts,
        most_log_bytes=limits.log_bytes * attempts,
        most_cost=min(bounds, default=None) if spec.identity.models and attempts else 0.0,
        pending=tuple(pending),
    )


def total(estimates: Sequence[Estimate]) -> Estimate:
    def of_all(name: str) -> float:
        return float(sum(getattr(each, name) for each in estimates))

    attempts, unbounded = int(of_all("attempts")), any(each.most_cost is None for each in estimates)
    # The last attempts take their whole time too, however many workers are then idle.
    each_hours = of_all("attempt_hours") / attempts if attempts else 1.0
    return Estimate(
        attempts=attempts,
        attempt_hours=of_all("attempt_hours"),
        gpu_hours=of_all("gpu_hours"),
        wall_hours=each_hours * math.ceil(round(of_all("wall_hours") / each_hours, 6)),
        submission_bytes=int(of_all("submission_bytes")),
        most_log_bytes=int(of_all("most_log_bytes")),
        most_cost=None if unbounded else of_all("most_cost"),
        pending=tuple(dict.fromkeys(step for each in estimates for step in each.pending)),
    )


def format_estimate(estimate: Estimate) -> str:
    gpus = f", and {estimate.gpu_hours:,.1f} GPU-hours" if estimate.gpu_hours else ""
    cost, wall = estimate.most_cost, format_duration(3600 * estimate.wall_hours)
    rows = {
        "Attempts": f"{estimate.attempts:,}",
        "Time": f"up to {wall}; {estimate.attempt_hours:,.1f} attempt-hours{gpus}",
        "Disk": f"about {format_size(estimate.submission_bytes)} of submissions and up to "
        f"{format_size(estimate.most_log_bytes)} of output, beside the agents' code",
        "Cost": "no bound; give --max-cost or --max-run-cost" if cost is None else f"at most {format_dollars(cost)}",
    }
    unchecked = f" {counted(len(estimate.pending), 'step')} would come first:" if estimate.pending else ""
    lines = [
        *(f"{name:10}{text}" for name, text in rows.items()),
        "",
        f"Every check passed, and nothing was written.{unchecked}",
    ]
    return "\n".join([*lines, *(f"- {step}" for step in estimate.pending)])
