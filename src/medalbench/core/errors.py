"""The errors that a user can meet. Each names its cause and, where there is one, the next step."""

import errno
from collections.abc import Iterable

_NEXT_STEP_AFTER = {
    errno.ENOSPC: "Free some space, then repeat the command.",
    errno.EDQUOT: "Free some space, then repeat the command.",
    errno.EACCES: "Check its permissions, or choose another place.",
    errno.EEXIST: "A file or a broken link is in the way; move it, or choose another place.",
    errno.EROFS: "Choose a place that can be written.",
}


class MedalbenchError(Exception):
    """Some work failed. The command line prints it without a traceback."""

    exit_status = 1

    def __init__(self, cause: str, next_step: str = "") -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause} {self.next_step}".strip()

    @staticmethod
    def from_os_error(error: OSError) -> "MedalbenchError":
        where = f"{error.filename}: " if error.filename else ""
        next_step = _NEXT_STEP_AFTER.get(error.errno or 0, "Check the path.")
        return MedalbenchError(f"{where}{error.strerror or error}.", next_step)


class UsageError(MedalbenchError):
    """The call was wrong, and nothing was done."""

    exit_status = 2


class InvalidSubmissionError(MedalbenchError):
    """The submission breaks its competition's contract: the agent's fault, never ours."""


def unknown_name(what: str, name: str, known: Iterable[str], otherwise: str = "") -> UsageError:
    """The error for a mistyped name, offering the nearest ones, or else `otherwise` or all the choices."""
    import difflib

    by_folded = {choice.casefold(): choice for choice in known}
    typed = name.casefold()
    containing = [folded for folded in by_folded if len(typed) > 2 and typed in folded]
    nearest = list(dict.fromkeys(containing + difflib.get_close_matches(typed, by_folded)))[:3]
    if nearest:
        next_step = f"Did you mean {' or '.join(by_folded[folded] for folded in nearest)}?"
    else:
        next_step = otherwise or f"Choose from: {', '.join(by_folded.values())}."
    return UsageError(f"There is no {what} named {name!r}.", next_step)
