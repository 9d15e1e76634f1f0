"""`--help` and `grade-sample`, each as a whole process."""

import re
import statistics
import sys

from benchmarks.side_by_side.bench import (
    OURS,
    Bench,
    Measured,
    competitions_in,
    grade_command,
    print_header,
    print_row,
)

SHUFFLE = """
import random, sys
header, *rows = open(sys.argv[1], "rb")
random.Random(0).shuffle(rows)
with open(sys.argv[2], "wb") as file:
    file.writelines([header, *rows])
"""


def score_in(run: Measured) -> float | None:
    found = re.search(r'"score": (-?[0-9][0-9.e+-]*)', run.output)
    return float(found[1]) if found else None


def compare_help(bench: Bench) -> None:
    ours, peer = bench.take_turns([*OURS, "--help"], [*bench.peer, "--help"])
    print(f"ours {ours.seconds:.3f} s, peer {peer.seconds:.2f} s: {peer.seconds / ours.seconds:.1f} times as fast")
    bench.expect(ours.seconds < peer.seconds / 5, "--help in a fifth of the peer's time")


def compare(bench: Bench) -> None:
    folder, ratios = bench.workloads(), []
    print_header("workload", "ours, s", "peer, s", "times as fast", "ours, MB", "peer, MB", "scores")
    for name in competitions_in(folder):
        ours, peer = bench.take_turns(*(grade_command(side, folder, name) for side in (OURS, bench.peer)))
        ratios.append(peer.seconds / ours.seconds)
        same = score_in(ours) is not None and score_in(ours) == score_in(peer)
        print_row(
            name,
            *(f"{value:.2f}" for value in (ours.seconds, peer.seconds)),
            f"{ratios[-1]:.1f}",
            *(f"{side.megabytes:.0f}" for side in (ours, peer)),
            "equal" if same else f"{score_in(ours)} and {score_in(peer)}",
        )
        bench.expect(same, f"{name}: equal scores")
        bench.expect(ratios[-1] >= 3, f"{name}: 3 times as fast")
        bench.expect(ours.megabytes <= peer.megabytes, f"{name}: no more memory")
    mean = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean: {mean:.1f} times as fast")
    bench.expect(mean >= 8, "grading 8 times as fast by the geometric mean")


def compare_shuffled(bench: Bench) -> None:
    """Ours alone: what it costs when the rows are not in the answers' order."""
    folder, file = bench.workloads(), bench.scratch / "shuffled.csv"
    print_header("workload", "in order, s", "shuffled, s", "time", "memory")
    for name in competitions_in(folder):
        bench.run([sys.executable, "-c", SHUFFLE, folder / "submissions" / f"{name}.csv", file])
        plain, shuffled = bench.take_turns(*(grade_command(OURS, folder, name, f) for f in (None, file)), rounds=3)
        print_row(name, f"{plain.seconds:.2f}", f"{shuffled.seconds:.2f}", *_factors(plain, shuffled))
        bench.expect(score_in(shuffled) is not None, f"{name}: a score for shuffled rows")
    file.unlink()


def measure_growth(bench: Bench) -> None:
    assert bench.scale
    folders, most = (bench.workloads(), bench.workloads(bench.scale)), 1.2 * bench.scale
    print_header("workload", f"at scale {bench.scale:g}, s", "MB", "time", "memory")
    for name in competitions_in(folders[0]):
        small, large = bench.take_turns(*(grade_command(OURS, f, name) for f in folders), rounds=3, patience=20)
        print_row(name, f"{large.seconds:.2f}", f"{large.megabytes:.0f}", *_factors(small, large))
        bench.expect(score_in(large) is not None, f"{name}: a score at scale {bench.scale:g}")
        bench.expect(large.seconds <= most * small.seconds, f"{name}: time grows at most {most:g} times")
        bench.expect(large.megabytes <= most * small.megabytes, f"{name}: memory grows at most {most:g} times")


def _factors(before: Measured, after: Measured) -> tuple[str, str]:
    return f"{after.seconds / before.seconds:.1f}×", f"{after.megabytes / before.megabytes:.1f}×"
