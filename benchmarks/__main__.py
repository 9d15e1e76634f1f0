"""Grading and preparing, beside a peer that has the reference's command line. Exits with 1 if a target is missed.

python -m benchmarks --peer 'COMMAND' [--scale 10] [--only grading]
"""

import argparse
import os
import shlex
import sys
import tempfile
from pathlib import Path

from benchmarks.side_by_side import grading, limits, preparing
from benchmarks.side_by_side.bench import Bench

PARTS = {
    "help": grading.compare_help,
    "grading": grading.compare,
    "shuffled": grading.compare_shuffled,
    "preparing": preparing.compare,
    "growth": grading.measure_growth,
    "limits": limits.measure,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__.splitlines()[0])
    parser.add_argument("--peer", required=True, type=shlex.split, help="the peer's command, such as mlebench")
    parser.add_argument("--scale", type=float, help="also measure growth, on inputs this many times as large")
    parser.add_argument("--only", action="append", choices=PARTS, help="a part to measure; repeatable")
    parser.add_argument(
        "--workloads", type=Path, default="../shared/make_workloads.py", help="the script that writes the inputs"
    )
    parser.add_argument("--inputs", type=Path, help="a folder in which to keep the inputs for the next run")
    arguments = parser.parse_args()
    if not arguments.workloads.is_file():
        parser.error(f"{arguments.workloads} is not there; name the script with --workloads")
    if "growth" in (arguments.only or ()) and not arguments.scale:
        parser.error("growth needs --scale")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    parts = arguments.only or [part for part in PARTS if part != "growth" or arguments.scale]
    with tempfile.TemporaryDirectory(prefix="medalbench-benchmarks-") as scratch:
        inputs = arguments.inputs or Path(scratch, "inputs")
        bench = Bench(arguments.peer, arguments.workloads.resolve(), inputs.resolve(), Path(scratch), arguments.scale)
        bench.compile_bytecode()
        for part in parts:
            print(f"\n## {part} ({os.cpu_count()} cores, load {os.getloadavg()[0]:.1f})\n", flush=True)
            PARTS[part](bench)
    print("\nMissed: " + "; ".join(bench.missed) if bench.missed else "\nEvery target is met.")
    sys.exit(bool(bench.missed))


main()
