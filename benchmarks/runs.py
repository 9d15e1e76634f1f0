"""The harness's own time per attempt, and `status` and `report` on a very large run.

python -m benchmarks.runs [--attempts 225] [--stored 10000]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from medalbench.catalog import Catalog
from medalbench.catalog.lookup import STARTER
from medalbench.store.reader import load_run
from tests.support.runs import write_run

PARSE = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).glob("attempts/*/*/result.json"):
    json.loads(path.read_bytes())
"""


class Time(NamedTuple):
    """On a busy machine, only the CPU time says much."""

    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f} s of CPU)"


def timed(*words: object) -> Time:
    before = os.times()
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)
    after = os.times()
    return Time(after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4]))


def harness(folder: Path, attempts: int) -> None:
    data, out = ["--suite", "starter", "--data-dir", folder / "data"], folder / "dummy"
    seeds = attempts // len(STARTER)
    timed("-m", "medalbench", "prepare", *data)
    seconds = timed("-m", "medalbench", "run", *data, "--agent", "dummy", "--seeds", seeds, "--out", out)
    results = [attempt.result for attempt in load_run(out).attempts if attempt.result]
    assert [result.grade.status for result in results] == ["graded"] * (seeds * len(STARTER))
    each, agent = seconds.wall / len(results), sum(result.seconds for result in results) / len(results)
    print(f"{len(results)} attempts of dummy, one at a time: {seconds}")
    print(f"  {each:.3f} s each, of which the harness {each - agent:.3f} s: {each / agent:.1f} times the agent alone")


def large_run(folder: Path, attempts: int) -> None:
    competitions, draw = Catalog().suite("split75"), random.Random(0)
    seeds = -(-attempts // len(competitions))
    verdicts = ["gold", "bronze", "median", "none", "none", "invalid", "missing"]
    out = write_run(folder / "large", {name: draw.choices(verdicts, k=seeds) for name in competitions})
    floor = min(timed("-c", PARSE, out) for _ in range(3))
    print(f"{seeds * len(competitions):,} stored attempts, best of 3; parsing their results with json: {floor}")
    for command in (["status"], ["status", "--json"], ["report"], ["report", "--json"]):
        seconds = min(timed("-m", "medalbench", *command, out) for _ in range(3))
        print(f"  {' '.join(command):14} {seconds}, {seconds.wall / floor.wall:.1f} times that")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=225)
    parser.add_argument("--stored", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        harness(Path(folder), options.attempts)
        large_run(Path(folder), options.stored)


if __name__ == "__main__":
    main()
