"""Grading beside its floor, which is reading the files with polars. Exits with 1 if a target is missed.

python -m benchmarks.floor [--before 'COMMAND']
"""

import argparse
import json
import shlex
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.side_by_side.bench import OURS, Bench, competitions_in, grade_command, print_header, print_row
from benchmarks.side_by_side.grading import score_in

# The differences sought are smaller than the noise of five rounds.
ROUNDS = 15
# The workloads whose metric costs next to nothing, each with its answers' file.
LIGHT = {
    "spaceship-titanic": "test.csv",
    "tabular-playground-series-dec-2021": "test.csv",
    "jigsaw-toxic-comment-classification-challenge": "test.csv",
    "text-normalization-challenge-english-language": "answers.csv",
    "denoising-dirty-documents": "answers.csv",
}
FLOOR = """
import sys, polars as pl
submission = pl.read_csv(sys.argv[1])
answers = pl.read_csv(sys.argv[2], columns=submission.columns)
key = submission.columns[0]
if not answers[key].equals(submission[key]):
    answers.join(submission, on=key, how="left")
"""
WARM = """
import json, statistics, sys, time, medalbench, polars as pl
file, name, data = sys.argv[1:]
grader, times = medalbench.Grader(name, data_dir=data), ([], [])
for _ in range(15):
    for work, seconds in zip((grader.grade, pl.read_csv), times):
        began = time.perf_counter()
        work(file)
        seconds.append(time.perf_counter() - began)
print(json.dumps([statistics.median(seconds) for seconds in times]))
"""
# With a manifest, grading checks the answers' SHA-256 as it does on data that `prepare` made.
MANIFESTS = """
import sys
from medalbench.catalog import Catalog
from medalbench.core.files import write_record
from medalbench.data.layout import MANIFEST, DataDir
for name in sys.argv[2:]:
    prepared = DataDir.at(sys.argv[1]).locate(Catalog().get(name, "v1"))
    write_record(prepared.folder / MANIFEST, prepared.manifest)
"""


def whole_process(bench: Bench, folder: Path) -> None:
    ratios = []
    print_header("workload", "ours, s", "floor, s", "ratio")
    for name, answers in LIGHT.items():
        files = folder / "submissions" / f"{name}.csv", folder / "data" / name / "prepared/private" / answers
        commands = grade_command(OURS, folder, name), [sys.executable, "-c", FLOOR, *files]
        ours, floor = bench.take_turns(*commands, rounds=ROUNDS, patience=30)
        ratios.append(ours.seconds / floor.seconds)
        print_row(name, f"{ours.seconds:.2f}", f"{floor.seconds:.2f}", f"{ratios[-1]:.2f}")
    mean = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean: {mean:.2f} times the floor\n")
    bench.expect(mean <= 1.3, "a whole process within 1.3 times the floor")


def warm(bench: Bench, folder: Path) -> None:
    print_header("workload", "warm Grader, s", "reading, s", "ratio")
    for name in list(LIGHT)[1:]:
        done = bench.run([sys.executable, "-c", WARM, folder / "submissions" / f"{name}.csv", name, folder / "data"])
        ours, reading = json.loads(done.output)
        print_row(name, f"{ours:.3f}", f"{reading:.3f}", f"{ours / reading:.2f}")
        bench.expect(ours <= 2 * reading, f"{name}: a warm Grader within twice the reading")


def beside_earlier(bench: Bench, folder: Path) -> None:
    print()
    print_header("workload", "ours, s", "before, s", "ratio")
    for name in competitions_in(folder):
        commands = (grade_command(side, folder, name) for side in (OURS, bench.peer))
        ours, before = bench.take_turns(*commands, rounds=ROUNDS, patience=30)
        print_row(name, f"{ours.seconds:.2f}", f"{before.seconds:.2f}", f"{ours.seconds / before.seconds:.2f}")
        bench.expect(score_in(ours) == score_in(before), f"{name}: equal scores")
        bench.expect(ours.seconds <= before.seconds, f"{name}: no slower than before")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.floor", description=__doc__.splitlines()[0])
    parser.add_argument("--before", type=shlex.split, help="the command of an earlier medalbench, to compare with")
    parser.add_argument("--workloads", type=Path, default="../shared/make_workloads.py", help="writes the inputs")
    parser.add_argument("--inputs", type=Path, help="a folder in which to keep the inputs for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="medalbench-benchmarks-") as scratch:
        inputs = (arguments.inputs or Path(scratch, "inputs")).resolve()
        bench = Bench(arguments.before or OURS, arguments.workloads.resolve(), inputs, Path(scratch), None)
        folder = bench.workloads()
        bench.run([sys.executable, "-c", MANIFESTS, folder / "data", *competitions_in(folder)])
        for side in (OURS, bench.peer):  # Compiles the bytecode.
            bench.run(grade_command(side, folder, "spaceship-titanic"))
        whole_process(bench, folder)
        warm(bench, folder)
        if arguments.before:
            beside_earlier(bench, folder)
    print("\nMissed: " + "; ".join(bench.missed) if bench.missed else "\nEvery target is met.")
    sys.exit(bool(bench.missed))


if __name__ == "__main__":
    main()
