"""What an agent knows of its attempt. Standard library only: it runs inside the sandbox, beside the agent."""

from __future__ import annotations

import json
import os
import shutil
import time
from pathlib import Path
from typing import Any

_STARTED = time.monotonic()

HOME = Path(os.environ.get("HOME", "/home"))
DATA = Path(os.environ.get("DATA_DIR", "/home/data"))
CODE = Path(os.environ.get("CODE_DIR", "/home/code"))
LOGS = Path(os.environ.get("LOGS_DIR", "/home/logs"))
SUBMISSION = Path(os.environ.get("SUBMISSION_DIR", "/home/submission")) / "submission.csv"


def task() -> dict[str, Any]:
    return dict(json.loads(Path(os.environ.get("TASK_FILE", HOME / "task.json")).read_text(encoding="utf-8")))


def briefing() -> str:
    """The rules, with the limits and the hardware, and then the task."""
    paths = Path(os.environ.get("INSTRUCTIONS_FILE", HOME / "instructions.txt")), DATA / "description.md"
    rules, description = (path.read_text("utf-8", "replace").strip() for path in paths)
    return f"{rules}\n\n# The task\n\n{description}"


def time_limit() -> float:
    return float(os.environ.get("TIME_LIMIT_SECS", 86400))


def seconds_left() -> float:
    return time_limit() - (time.monotonic() - _STARTED)


def step_limit() -> int:
    return int(os.environ.get("STEP_LIMIT", 500))


def what_is_left(steps_taken: int) -> str:
    return f"Left: {duration(seconds_left())} and {step_limit() - steps_taken} steps."


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds), 0), 60)
    return f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min {rest} s"


def validate(path: Path) -> tuple[bool, str]:
    """The host's verdict on a file, which never holds a score."""
    import urllib.error
    import urllib.request

    if not path.is_file():
        return False, f"There is no file {path}."
    with path.open("rb") as file:
        headers = {"Content-Type": "text/csv", "Content-Length": str(os.fstat(file.fileno()).st_size)}
        request = urllib.request.Request(os.environ["VALIDATION_URL"], file, headers)
        try:
            with urllib.request.urlopen(request) as response:
                result = str(json.load(response)["result"])
        except urllib.error.HTTPError as error:
            return False, f"The validator failed: {error.read().decode(errors='replace')}"
    return result.startswith("Submission is valid"), result


def submission_stamp() -> tuple[int, int, int] | None:
    """Changes whenever the submission is written."""
    if not SUBMISSION.is_file():
        return None
    status = SUBMISSION.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


def copy_whole(source: Path, target: Path) -> None:
    """The deadline may fall at any moment, and must not find half a file."""
    draft = target.with_name(f".{target.name}.draft")
    shutil.copyfile(source, draft)
    draft.replace(target)


def clip(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}\n[{len(text) - length} characters left out]\n{text[-(length // 2) :]}"
