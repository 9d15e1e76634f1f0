"""What `prepare` would do, and what that takes, found without changing anything or spending download quota."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from medalbench.competitions.competition import Competition
from medalbench.core.errors import MedalbenchError
from medalbench.core.files import free_space
from medalbench.core.quantities import format_size
from medalbench.core.text import aligned
from medalbench.data.needs import Need, available_memory


@dataclass(frozen=True)
class Planned:
    competition: Competition
    # None: it is prepared already.
    need: Need | None
    from_kaggle: bool = False
    rules_to_accept: bool = False
    # Why it cannot be prepared.
    error: MedalbenchError | None = None


def peak_disk(steps: Sequence[Planned], workers: int) -> int:
    """What stays of all of them, and on top of that the most that the workers hold for a while."""
    needs = [step.need for step in steps if step.need]
    passing = sorted(max(0, need.download + need.disk - need.kept) for need in needs)
    return sum(need.kept for need in needs) + sum(passing[-workers:])


def describe(steps: Sequence[Planned], root: Path, workers: int) -> str:
    """A row for each competition, and the totals beside what this machine has."""
    memory, ids = available_memory(), [step.competition.id for step in steps]
    rows = [("competition", "download", "disk", "memory", "")]
    for step in steps:
        competition, need = step.competition, step.need or Need()
        sizes = [format_size(size) if size else "-" for size in (need.download, need.download + need.disk, need.memory)]
        if step.from_kaggle and not need.download:
            sizes[:2] = "?", "?"
        name = f"{competition.id} ({competition.edition})" if ids.count(competition.id) > 1 else competition.id
        rows.append((name, sizes[0], sizes[1], sizes[2], _state(step, root, memory)))

    needs = [step.need for step in steps if step.need]
    kept, peak, free = sum(need.kept for need in needs), peak_disk(steps, workers), free_space(root)
    most_memory = sum(sorted(need.memory for need in needs)[-workers:])
    return "\n".join(
        [
            *aligned(rows, "<>>><"),
            "",
            f"To prepare: {len(needs)} of {len(steps)}. All figures are estimates.",
            f"Download: up to {format_size(sum(need.download for need in needs))}",
            f"Disk: {format_size(kept)} in the end, and up to {format_size(peak)} meanwhile; "
            f"{root} has {format_size(free)} free{', which may not be enough' if peak > free else ''}",
            f"Memory: up to {format_size(most_memory)}; {format_size(memory)} is available",
        ]
    )


def _state(step: Planned, root: Path, memory: int) -> str:
    if not step.need:
        return "see the note" if step.error else "already prepared"
    obstacles = {
        "see the note": step.error is not None,
        "rules to accept": step.rules_to_accept,
        "too little disk": step.need.download + step.need.disk > free_space(root / step.competition.id),
        "too little memory": step.need.memory > memory,
    }
    return ", ".join(obstacle for obstacle, applies in obstacles.items() if applies)
