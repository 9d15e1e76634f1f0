"""What it costs the host to watch many sandboxes from one process.

python -m benchmarks.sampling [--sandboxes 64]
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from medalbench.sandboxes.bubblewrap import Bubblewrap
from medalbench.sandboxes.protocol import Request

# It starts processes all the time, and so looks new at each sample, while it leaves the cores to the host.
RESTLESS = "while :; do sleep 0.2; done"


def percent_of_a_core(seconds: float = 10) -> str:
    began = time.process_time()
    time.sleep(seconds)
    return f"{100 * (time.process_time() - began) / seconds:.1f}% of a core"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sampling", description=__doc__.splitlines()[0])
    parser.add_argument("--sandboxes", type=int, default=64)
    count = parser.parse_args().sandboxes
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        (data := Path(name, "data")).mkdir()
        requests = (
            Request(workspace=Path(name, str(number)), data=data, log=Path(name, "log"), memory=2**30, processes=4096)
            for number in range(count)
        )
        handles = [stack.enter_context(Bubblewrap().start(request)) for request in requests]
        for label, script in (("idle", "sleep 600"), ("working", RESTLESS)):
            for handle in handles:
                handle.exec(["sh", "-c", f"({script}) >/dev/null 2>&1 &"])
            time.sleep(6)
            print(f"{count} {label} sandboxes: {percent_of_a_core()}")


if __name__ == "__main__":
    main()
