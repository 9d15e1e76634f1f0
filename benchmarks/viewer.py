"""The viewer on a large run, beside `status` on the same run. Exits with 1 if a target is missed.

python -m benchmarks.viewer [--seeds 16] [--megabytes 20]

Each attempt has a log and a trajectory of that size, which are hard links to one file each. It needs Playwright and
Chromium. A screen's time runs from opening its address in a new tab until its content is there and a frame is drawn.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

import httpx
import psutil

from benchmarks.runs import timed
from medalbench.store.reader import Attempt, load_run
from tests.support.reports import write_full_run
from tests.support.viewer import Dialogue

MOST_BYTES = 300 * 10**6
ROUNDS = 5
# Notes the time of the first frame after the selector matches.
WATCH = """new MutationObserver((_, observer) => {
  if (!document.querySelector(%r)) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (window.drawnAt = performance.now())));
}).observe(document, {childList: true, subtree: true});"""


def write_large_run(path: Path, seeds: int, size: int) -> tuple[Attempt, ...]:
    attempts = load_run(write_full_run(path, seeds, snapshots=24)).attempts
    first, *others = (attempt.directory.try_dir(1) for attempt in attempts)
    lines = (
        f"\repoch {line}: 50%\repoch {line}: \x1b[32mloss {1 / (line + 1):.9f}\x1b[0m\n" for line in range(size // 55)
    )
    first.output.write_text("".join(lines))
    with Dialogue(first) as dialogue:
        while not first.trajectory.exists() or first.trajectory.stat().st_size < size:
            name = time.monotonic_ns()
            dialogue.step(f"Next comes {name}.", {f"python {name}.py": f"{name} fold done\n" * 1200})
    for files in others:
        files.output.hardlink_to(first.output)
        files.trajectory.hardlink_to(first.trajectory)
    return attempts


@contextmanager
def viewer_of(run: Path) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "medalbench", "view", str(run), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout
        try:
            yield server.stdout.readline().strip(), psutil.Process(server.pid)
        finally:
            server.terminate()


def seconds_until(page: Any, address: str, selector: str) -> float:
    page.add_init_script(WATCH % selector)
    page.goto(address)
    return float(page.wait_for_function("() => window.drawnAt", timeout=120_000).json_value()) / 1000


def peak_bytes(server: psutil.Process) -> int:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def measure_time(run: Path, attempts: tuple[Attempt, ...], browser: Any) -> bool:
    """Every screen has a new server, and is asked for as soon as that has printed its address."""
    times: dict[str, list[float]] = {}
    for attempt in attempts[:: len(attempts) // ROUNDS][:ROUNDS]:
        times.setdefault("status", []).append(timed("-m", "medalbench", "status", run).wall)
        screens = {
            "the grid": ("", ".grid a.cell"),
            "an attempt's conversation": (f"#/{run.name}/{attempt.name}", ".step"),
            "an attempt's log": (f"#/{run.name}/{attempt.name}/log", ".log [data-start]"),
        }
        for name, (view, selector) in screens.items():
            with viewer_of(run) as (address, _), browser.new_page() as page:
                times.setdefault(name, []).append(seconds_until(page, address + view, selector))
    floor = median(times["status"])
    for name, seconds in times.items():
        print(f"  {name:26} {median(seconds):.2f} s, {median(seconds) / floor:.2f} times status")
    return all(median(seconds) <= floor for seconds in times.values())


def measure_memory(run: Path, attempts: tuple[Attempt, ...]) -> bool:
    """After all that a page asks for while someone reads six attempts to their ends."""
    with viewer_of(run) as (address, server), httpx.Client(trust_env=False, timeout=120) as client:

        def get(*at: object, **options: object) -> Any:
            query = [*(("at", part) for part in at), *options.items()]
            return client.get(f"{address.replace('/?', '/data?')}&{urlencode(query)}").raise_for_status().json()

        get("run", run.name)
        get("report", run.name)
        for attempt in attempts[:6]:
            where, read, page = (run.name, attempt.competition_id, attempt.seed), 0, {"more": True}
            get("attempt", *where)
            get("file", *where, "output.log")
            while page.get("more"):
                page = get("steps", *where, after=read)
                read += len(page["steps"])
        peak = peak_bytes(server)
    print(f"  the server's peak memory: {peak / 1e6:.0f} MB")
    return peak < MOST_BYTES


def main() -> None:
    from playwright.sync_api import sync_playwright

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--megabytes", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        run = Path(folder, "large")
        attempts = write_large_run(run, options.seeds, options.megabytes * 10**6)
        print(
            f"{len(attempts):,} attempts with {options.megabytes} MB of log and of trajectory each; medians of {ROUNDS}"
        )
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context()
        met = [measure_time(run, attempts, browser), measure_memory(run, attempts)]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
