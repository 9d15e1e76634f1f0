"""Keeps the best submission in place, whatever the model's later commands do to it."""

from __future__ import annotations

import math
from pathlib import Path

import attempt

_KEPT = attempt.HOME / ".best-submission.csv"


class Best:
    """Best by the model's own estimate, since the validator gives no score."""

    def __init__(self, lower_is_better: bool) -> None:
        self._sign = -1 if lower_is_better else 1
        self._score: float | None = None
        self._stamp = attempt.submission_stamp()
        # The model's last write to the submission's own path, set aside in favour of the best.
        self._displaced = attempt.HOME / "displaced-submission.csv"

    def exists(self) -> bool:
        return _KEPT.exists()

    def submit(self, path: Path, score: object) -> str:
        if path.resolve() == attempt.SUBMISSION.resolve() and self._displaced.exists():
            path = self._displaced
        valid, verdict = attempt.validate(path)
        if not valid:
            return verdict
        estimate = _finite(score)
        if self._score is not None and (estimate is None or self._sign * estimate < self._sign * self._score):
            return f"{verdict} The earlier one stays, with its estimate of {self._score}."
        self._score = estimate
        attempt.copy_whole(path, _KEPT)
        self._displaced.unlink(missing_ok=True)
        self._restore()
        return f"{verdict} It is now the one that will be handed in."

    def guard(self) -> str:
        """Look at what a command did to the submission's own path."""
        if attempt.submission_stamp() == self._stamp:
            return ""
        self._stamp = attempt.submission_stamp()
        self._displaced.unlink(missing_ok=True)
        valid, verdict = attempt.validate(attempt.SUBMISSION)
        if valid and self._score is None:
            attempt.copy_whole(attempt.SUBMISSION, _KEPT)
        elif self.exists():
            if attempt.SUBMISSION.is_file():
                attempt.copy_whole(attempt.SUBMISSION, self._displaced)
            self._restore()
            verdict += f" Your best file is back in its place; yours is at {self._displaced} until you submit it."
        return f"\n{attempt.SUBMISSION} changed. {verdict}"

    def _restore(self) -> None:
        attempt.SUBMISSION.parent.mkdir(exist_ok=True)
        attempt.copy_whole(_KEPT, attempt.SUBMISSION)
        self._stamp = attempt.submission_stamp()


def _finite(score: object) -> float | None:
    try:
        number = float(str(score))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
