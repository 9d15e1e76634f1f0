"""Ours alone, on files made to waste time or memory: some past a limit, and some just within them all."""

import gzip
import json
import os
import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

from benchmarks.side_by_side.bench import OURS, Bench, grade_command, print_header, print_row

TABLE = "spaceship-titanic"
MASKS = "uw-madison-gi-tract-image-segmentation"
BOXES = "vinbigdata-chest-xray-abnormalities-detection"
TEXTS = "bms-molecular-translation"
LISTS = "AI4Code"
HEADER = b"PassengerId,Transported\n"
MILLION = 10**6

# Turns the lines of a valid submission into the pieces of the file.
Maker = Callable[[Iterator[bytes]], Iterable[bytes]]


@dataclass(frozen=True)
class Case:
    name: str
    competition: str
    make: Maker
    # Part of the refusal; None for a file within the limits.
    reason: str | None = None
    size: int | None = None


def filled(start: bytes, piece: bytes, megabytes: int, end: bytes = b"") -> Maker:
    return lambda _: chain([start], repeat(piece * (MILLION // len(piece)), megabytes), [end])


def with_cells(piece: bytes, times: int, rows: int) -> Maker:
    """A valid submission in which the first rows' last cells are `piece`, so many times over."""

    def make(lines: Iterator[bytes]) -> Iterator[bytes]:
        yield (header := next(lines))
        for row, line in enumerate(lines):
            if row >= rows:
                yield line
                continue
            yield b",".join(line.split(b",")[: header.count(b",")]) + b","
            for start in range(1, times, 10_000):
                yield piece * min(10_000, times - start)
            yield piece.strip() + b"\n"

    return make


def crowded_zip(_: Iterator[bytes]) -> Iterator[bytes]:
    entry = b"PK\1\2" + struct.pack("<24xH16x", 1) + b"a"
    yield b"PK\3\4" + bytes(26)
    yield from repeat(entry * 1000, 1000)
    yield b"PK\5\6" + struct.pack("<4xHHII2x", 0xFFFF, 0xFFFF, len(entry) * MILLION, 30)


CASES = [
    Case("a file of 1 TiB", TABLE, lambda lines: lines, "is over the limit", size=2**40),
    Case("a header of 100,000 columns", TABLE, lambda _: [b"x," * 100_000], "more columns than"),
    Case("a row of 5 million commas", TABLE, filled(HEADER + b"a,1", b",", 5), "more columns than"),
    Case("250 million empty rows", TABLE, filled(HEADER, b"\n", 250), "more rows than"),
    Case("60 million short rows", TABLE, filled(HEADER, b"a,1\n", 240), "more rows than"),
    Case("10 million rows with stray quotes", TABLE, filled(HEADER, b'a"b,True,\n', 100), "more rows than"),
    Case("250 MB of rows of 9,999 commas", TABLE, filled(HEADER, b"," * 9_999 + b"\n", 250), "more rows than"),
    Case("a text of a million characters", TEXTS, with_cells(b"C", MILLION, 1), "longer than"),
    Case("a cell of 250 MB", TABLE, filled(HEADER + b"a,", b"1", 250), "longer than"),
    Case("a quoted cell of 250 MB, in lines", TABLE, filled(HEADER + b'a,"', b'""1\n', 250, b'"'), "longer than"),
    Case("a mask of 250 MB", MASKS, with_cells(b"1 ", 125 * MILLION, 1), "longer than"),
    Case(
        "300 MB of UTF-16",
        TABLE,
        filled(HEADER.decode().encode("utf-16"), "😀€€€".encode("utf-16-le"), 300),
        "over the limit",
    ),
    Case("gzip of 10 GB", TABLE, lambda _: repeat(gzip.compress(b"\n" * MILLION), 10_000), "unpacked size"),
    Case("gzip in 10 million parts", TABLE, filled(b"", gzip.compress(b""), 200), "more parts than"),
    Case("a zip of a million files", TABLE, crowded_zip, "list of files"),
    Case("a run length of 10^12", MASKS, with_cells(b"1 1000000000000 ", 1, 1), "over the limit"),
    Case("a million boxes in a cell", BOXES, with_cells(b"1 1 0 0 1 1 ", MILLION, 1), "more predictions than"),
    Case("10 million boxes in all", BOXES, with_cells(b"1 1 0 0 1 1 ", 10_000, 1000), "more predictions than"),
    Case("40 million runs", MASKS, with_cells(b"1 1 ", 10_000, 4000), "more starts and lengths than"),
    Case("60 million words", LISTS, with_cells(b"a ", 30_000, 2000), "more words than"),
    Case("250 MB of long keys", TABLE, filled(HEADER, b"k" * 99_990 + b",1\n", 250)),
    Case("a million rows with stray quotes", TABLE, filled(HEADER, b'a"b,True,\n', 10)),
    Case("gzip with a name of 250 MB", TABLE, filled(b"\x1f\x8b\x08\x08" + bytes(6), b"a", 250)),
    Case("3 million boxes", BOXES, with_cells(b"1 1 0 0 1 1 ", 2_000, 1500)),
    Case("a mask of 30 million runs", MASKS, with_cells(b"1 1 ", 30 * MILLION, 1)),
    Case("250 MB of texts", TEXTS, with_cells(b"C", 100_000, 2000)),
    Case("25 million words", LISTS, with_cells(b"a ", 50_000, 500)),
]


def measure(bench: Bench) -> None:
    folder, file = bench.workloads(), bench.scratch / "hostile.csv"
    print_header("file", "limits", "s", "MB", "outcome")
    for case in CASES:
        _write(case, folder / "submissions" / f"{case.competition}.csv", file)
        run = bench.run(grade_command(OURS, folder, case.competition, file))
        file.unlink()
        grade = json.loads(run.output)
        where = "past" if case.reason else "within"
        print_row(case.name, where, f"{run.seconds:.2f}", f"{run.megabytes:.0f}", grade["message"][:100])
        if case.reason:
            bench.expect(grade["status"] == "invalid" and case.reason in grade["message"], f"{case.name}: its reason")
            bench.expect(run.seconds < 2 and run.megabytes < 500, f"{case.name}: refused in 2 s and 500 MB")


def _write(case: Case, valid: Path, target: Path) -> None:
    with valid.open("rb") as lines, target.open("wb") as file:
        file.writelines(case.make(lines))
        if case.size:
            file.truncate(case.size)
        file.flush()
        os.fsync(file.fileno())
