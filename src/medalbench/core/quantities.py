"""Durations and sizes as people type and read them."""

import re
from contextlib import suppress
from datetime import date

from medalbench.core.errors import UsageError

_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)"
_SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
    "ms": 0.001,
}
_SIZE_PREFIXES = "kmgtp"


def parse_duration(text: str) -> float:
    """Seconds from `90`, `90s`, `1.5 h`, `1h30m`, `2 days` or `01:30:00`."""
    typed = _plain(text)
    parts = re.findall(rf"({_NUMBER}) ?([a-z]+) ?", typed)
    seconds = 0.0
    if re.fullmatch(_NUMBER, typed):
        seconds = float(typed)
    elif clock := re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)", typed):
        seconds = sum(int(part or 0) * unit for part, unit in zip(clock.groups(), (86400, 3600, 60, 1), strict=True))
    elif re.fullmatch(r"\d+:\d\d", typed):
        raise UsageError(f"The duration {text!r} could be hours or minutes.", "Give units, as in 1h30m or 1m30s.")
    elif re.fullmatch(rf"(?:{_NUMBER} ?[a-z]+ ?)+", typed) and all(unit in _SECONDS_IN for _, unit in parts):
        seconds = sum(float(number) * _SECONDS_IN[unit] for number, unit in parts)
    if not 0 < seconds < 1e9:
        raise UsageError(f"{text!r} is not a duration above zero.", "Write it like 90s, 15m, 1h30m or 24h.")
    return float(seconds)


def parse_size(text: str) -> int:
    """Bytes from `512M`, `4G`, `4 GB` or `1.5GiB`. As in Docker and Slurm, every prefix is a power of 1,024."""
    match = re.fullmatch(rf"({_NUMBER}) ?(?:([{_SIZE_PREFIXES}])i?b?|(b|bytes?))?", _plain(text))
    size = float(match[1]) * 1024 ** (_SIZE_PREFIXES.index(match[2]) + 1 if match[2] else 0) if match else 0
    if not match or not 1 <= size < 2**63:
        raise UsageError(f"{text!r} is not a size above zero.", "Write it like 512M, 4G or 1.5T.")
    if not match[2] and not match[3] and size < 2**20:
        raise UsageError(f"The size {text!r} has no unit.", f"Add one, as in {match[1]}M or {match[1]}G.")
    return int(size)


def _plain(text: str) -> str:
    """Lower case with single spaces. A comma is a decimal point unless it could group thousands."""
    typed = " ".join(text.lower().split())
    if re.search(r"\d,\d{3}(?!\d)", typed):
        raise UsageError(f"The comma in {text!r} could group thousands or mark decimals.", "Write it without one.")
    return re.sub(r"(?<=\d),(?=\d)", ".", typed)


def format_duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.2g}s" if seconds < 10 else f"{seconds:.0f}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m" if minutes else f"{hours}h"
    return f"{minutes}m{rest:02}s" if rest else f"{minutes}m"


def format_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1024
    return f"{size:.3g} TiB"


def format_dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.1 or not cost else f"${cost:.2g}"


def parse_date(text: str) -> date:
    """A day from `2024-06-30`, `2024/6/30` or a time that starts so. A month alone stands for its last day."""
    import calendar

    if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?)(?:[T ].*)?)?", text.strip()):
        year, month = int(parts[1]), int(parts[2])
        with suppress(ValueError):
            return date(year, month, int(parts[3] or calendar.monthrange(year, month)[1]))
    raise UsageError(f"{text!r} is not a date with the year first.", "Write it like 2024-06-30.")


def format_download_size(size_gb: float | None) -> str:
    """In decimal units, as Kaggle states sizes."""
    if size_gb is None:
        return ""
    size = size_gb * 1e6
    for unit in ("kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"
