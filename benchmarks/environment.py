"""What an Environment costs, as ratios in one run: python -m benchmarks.environment [--episodes 2000]"""

import argparse
import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import psutil

import medalbench

ID = "starter-diabetes"
HAND_IN = "cp data/sample_submission.csv submission/submission.csv"
BARE = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", sys.executable, "-c", ""]


def side_by_side(name: str, ours: Callable[[], object], floor: Callable[[], object], repeats: int) -> None:
    seconds: list[list[float]] = [[], []]
    for _ in range(repeats):
        for times, call in zip(seconds, (ours, floor), strict=True):
            began = time.perf_counter()
            call()
            times.append(time.perf_counter() - began)
    one, other = map(median, seconds)
    print(f"{name}: {1000 * one:.1f} ms against {1000 * other:.1f} ms, {one / other:.1f} times")


def held(scratch: Path) -> tuple[float, int, int, int, int]:
    """This process's megabytes, descriptors and threads; its descendants; and the entries of the scratch folder."""
    gc.collect()
    me = psutil.Process()
    megabytes = round(me.memory_info().rss / 1e6, 1)
    return megabytes, me.num_fds(), me.num_threads(), len(me.children(recursive=True)), len(list(scratch.iterdir()))


def family_megabytes() -> float:
    me = psutil.Process()
    return sum(each.memory_full_info().pss for each in (me, *me.children(recursive=True))) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=2000)
    episodes = parser.parse_args().episodes
    with tempfile.TemporaryDirectory() as folder:
        (scratch := Path(folder, "scratch")).mkdir()
        os.environ["MEDALBENCH_DATA_DIR"] = f"{folder}/data"
        medalbench.prepare(ID)
        env = medalbench.Environment(ID, scratch=scratch)
        side_by_side("reset, and bare bubblewrap with Python", env.reset, lambda: subprocess.run(BARE, check=True), 30)
        for command in ("true", "ls -l /usr/bin | wc -l"):
            ours, floor = (
                partial(env.step, command),
                partial(subprocess.run, ["bash", "-c", command], capture_output=True),
            )
            side_by_side(f"a step of `{command}`, and subprocess.run", ours, floor, 200)
        env.step(HAND_IN)
        env.submit()

        before, many = family_megabytes(), [medalbench.Environment(ID, scratch=scratch) for _ in range(64)]
        for each in many:
            each.reset()
            each.step(HAND_IN)
        print(f"64 episodes at once: {(family_megabytes() - before) / 64:.1f} MB each, their sandboxes included")
        assert all(each.submit().grade.valid_submission for each in many)
        del many, each

        print("After episodes: megabytes, descriptors, threads, processes, scratch entries")
        for number in range(1, episodes + 1):
            env.reset(seed=number)
            env.step(f"{HAND_IN}; sleep 600 &")
            assert env.submit().grade.valid_submission
            if number % max(1, episodes // 5) == 0 or number == episodes // 20:
                print(f"  {number}: {held(scratch)}", flush=True)


if __name__ == "__main__":
    main()
