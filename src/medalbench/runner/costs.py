"""Money that is counted across tries and attempts."""

from collections.abc import Sequence
from pathlib import Path

from medalbench.episode.outcome import could_be_influenced
from medalbench.gateway.events import Usage
from medalbench.store.layout import AttemptDir, TryDir, names_in, try_numbers
from medalbench.store.reader import read_if_whole
from medalbench.store.records import Progress, Restart, Result


def spent_before(attempt: AttemptDir, restarts: Sequence[Restart]) -> Usage:
    """What the earlier tries spent that the agent could have influenced. A redo starts the count afresh."""
    counted: list[Usage] = []
    for restart in restarts:
        result = read_if_whole(attempt.try_dir(restart.try_number).end, Result)
        if restart.kind == "redo":
            counted = []
        elif result and result.evidence and could_be_influenced(result.evidence):
            counted.append(result.usage)
    return Usage(
        model_calls=sum(usage.model_calls for usage in counted),
        input_tokens=sum(usage.input_tokens for usage in counted),
        output_tokens=sum(usage.output_tokens for usage in counted),
        cost=sum(usage.cost or 0.0 for usage in counted) if counted else None,
    )


class RunCost:
    """What all tries of a run have cost so far. Each writes its own after every call, wherever it runs."""

    def __init__(self, run: Path, limit: float | None) -> None:
        self._run, self._limit = run, limit
        self._ended: dict[Path, float] = {}

    def allows_more(self, own: TryDir, own_usage: Usage) -> bool:
        if self._limit is None:
            return True
        others = sum(self._cost(files) for files in self._tries() if files.path != own.path)
        return round(others + (own_usage.cost or 0.0), 10) < self._limit

    def _tries(self) -> list[TryDir]:
        folders = [self._run / "attempts" / name for name in names_in(self._run / "attempts")]
        attempts = [folder / seed for folder in folders for seed in names_in(folder)]
        return [TryDir(path / f"try-{number}", number) for path in attempts for number in try_numbers(names_in(path))]

    def _cost(self, files: TryDir) -> float:
        if files.path not in self._ended:
            result = read_if_whole(files.end, Result)
            if result is None:
                progress = read_if_whole(files.progress, Progress)
                return (progress.usage.cost or 0.0) if progress else 0.0
            self._ended[files.path] = result.usage.cost or 0.0
        return self._ended[files.path]
