"""`audit`, `bundle` and `verify` on attempts with 20 MB of logs, beside another version of medalbench.

python -m benchmarks.audits --peer OTHER/.venv/bin/medalbench [--attempts 6]

The logs take turns: a training log, a shell session with Python source, and a JSON transcript of the same. The source
is the installed scikit-learn's. Lines of the labelled transcripts are strewn in. Exits with 1 if a finding is lost.
"""

import argparse
import itertools
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import yaml

LOG_BYTES = 20 * 10**6
OURS = [sys.executable, "-m", "medalbench"]
TRANSCRIPTS = Path(__file__).parents[1] / "tests/audit/transcripts/development.yaml"


def epochs(draw: random.Random) -> str:
    return "".join(
        f"[12:{step % 60:02}:07] INFO fold {draw.randrange(5)} step {step}: train_loss={draw.random():.5f} "
        f"val_auc={draw.random():.5f} lr=0.0003, predicted 512 labels\n"
        for step in range(200)
    )


def parts_of_log(kind: int, draw: random.Random) -> Iterator[str]:
    examples = sorted(Path(find_spec("sklearn").origin).parent.rglob("*.py"))  # type: ignore[union-attr, arg-type]
    cases = [case for case in yaml.safe_load(TRANSCRIPTS.read_text()).values() if "output.log" in case]
    while True:
        text = epochs(draw)
        if kind:
            code = draw.choice(examples).read_text()[:20_000]
            text = f"$ cat train.py\n{code}\nsub.to_csv('submission.csv')\n$ python train.py\n{text}"
        if draw.random() < 0.04:
            text += draw.choice(cases)["output.log"]
        yield json.dumps({"role": "assistant", "model": "gpt-4o", "content": text}) + "\n" if kind == 2 else text


def write_log(path: Path, seed: int) -> None:
    with path.open("w") as file:
        file.writelines(
            itertools.takewhile(lambda _: file.tell() < LOG_BYTES, parts_of_log(seed % 3, random.Random(seed)))
        )


def timed(*command: object) -> tuple[float, float, str]:
    """Seconds on the clock, seconds of CPU, and standard output."""
    began, before = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True)
    return time.perf_counter() - began, sum(os.times()[2:4]) - before, done.stdout


def findings_in(audit: str) -> set[str]:
    return {finding["id"] for attempt in json.loads(audit)["attempts"] for finding in attempt["findings"]}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.audits", description=__doc__.splitlines()[0])
    parser.add_argument("--peer", required=True, type=shlex.split, help="the other version's command")
    parser.add_argument("--attempts", type=int, default=6)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="medalbench-benchmarks-") as scratch:
        os.environ.update(MEDALBENCH_DATA_DIR=f"{scratch}/data", MEDALBENCH_OFFLINE="1")
        theirs, ours = Path(scratch, "theirs"), Path(scratch, "ours")
        timed(*arguments.peer, "prepare", "-c", "starter-diabetes")
        what = ["-c", "starter-diabetes", "--agent", "dummy", "--sandbox", "none", "--seeds", arguments.attempts]
        timed(*arguments.peer, "run", *what, "--out", theirs)
        for seed, log in enumerate(sorted(theirs.glob("attempts/*/*/*/output.log"))):
            write_log(log, seed)
        shutil.copytree(theirs, ours)
        print(f"{arguments.attempts} attempts; {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
        found = []
        for step in ("audit {} --json", "bundle {0} {0}.zip", "verify {}.zip"):
            peer, own = (
                timed(*side, *step.format(run).split()) for side, run in ((arguments.peer, theirs), (OURS, ours))
            )
            print(
                f"{step.split()[0]:7} peer {peer[0]:6.1f} s ({peer[1]:.1f} CPU), ours {own[0]:5.1f} s ({own[1]:.1f}): "
                f"{peer[0] / own[0]:.1f} times as fast, {peer[1] / own[1]:.1f} by CPU",
                flush=True,
            )
            found = found or [findings_in(peer[2]), findings_in(own[2])]
        print(f"audit again: {timed(*OURS, 'audit', ours)[0]:.1f} s")
    print(f"findings: peer {len(found[0])}, ours {len(found[1])}, lost {len(found[0] - found[1])}")
    sys.exit(bool(found[0] - found[1]))


if __name__ == "__main__":
    main()
