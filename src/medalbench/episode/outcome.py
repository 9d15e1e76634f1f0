"""The rule of blame: what the agent did is final, and what we, the machine or the provider did is tried again."""

import signal
from typing import Literal

from medalbench.core.quantities import format_duration, format_size
from medalbench.core.records import Status
from medalbench.episode.records import Evidence
from medalbench.episode.spec import Limits

Outcome = Literal["finished", "failed", "timed_out", "out_of_memory", "over_budget", "cancelled", "harness_error"]

# An agent that ran out of time was cheated of it if its provider was down for this part of it.
_LONG_OUTAGE = 0.1


def decide(evidence: Evidence, limits: Limits, submission: Status) -> tuple[Outcome, str]:
    """The outcome, and a sentence on it. It knows whether there is a valid file, and never its score."""
    outcome, detail = _own_outcome(evidence, limits)
    if evidence.stopped_by not in (None, "time"):
        return outcome, detail
    if outcome == "timed_out" and evidence.provider_down_seconds >= _LONG_OUTAGE * limits.time_seconds:
        fallback = f"The provider was down for {format_duration(evidence.provider_down_seconds)} of the agent's time."
        return "harness_error", evidence.fault.message if evidence.fault else fallback
    if evidence.fault is None:
        return outcome, detail
    got_through = outcome != "failed" and submission not in ("missing", "invalid")
    if got_through and evidence.fault.kind not in ("harness", "run_budget"):
        return outcome, detail
    return "harness_error", evidence.fault.message


def could_be_influenced(evidence: Evidence) -> bool:
    """Whether the agent may have had a part in the fault. What such a try spent counts against the next one."""
    return evidence.throttled or (evidence.fault is not None and evidence.fault.kind in ("rate_limit", "disk"))


def _own_outcome(evidence: Evidence, limits: Limits) -> tuple[Outcome, str]:
    match evidence.stopped_by:
        case "memory":
            allowed = f" It had {format_size(evidence.memory_limit)} (--memory)." if evidence.memory_limit else ""
            return "out_of_memory", f"The agent ran out of memory.{allowed}"
        case "processes":
            return "failed", f"The agent had over {evidence.process_limit:,} processes and threads (--max-processes)."
        case "cancel":
            return "cancelled", f'It was cancelled, for the reason "{evidence.cancel_reason}".'
        case "budget":
            return "over_budget", "The agent asked for a model call beyond its budget."
        case "disk":
            used, allowed = format_size(evidence.disk_bytes), format_size(evidence.disk_limit or 0)
            return "failed", f"The agent used {used} of disk, over its {allowed}."
    if evidence.exit_code == 0:
        return "finished", ""
    if evidence.stopped_by == "time" or evidence.seconds >= limits.time_seconds:
        return "timed_out", f"The {format_duration(limits.time_seconds)} ran out."
    code = evidence.exit_code or 0
    signalled = f" ({signal.strsignal(code - 128)})" if 128 < code < 128 + signal.SIGRTMIN else ""
    return "failed", f"The agent exited with status {code}{signalled}."
