"""Hand in a fallback at once, then a better submission after each round of models, until the time is nearly up."""

import logging
import os
import signal
import sys
import time
import warnings
from pathlib import Path

from .task import CannotModelError, Task, read_task

# The rest of the time limit is for a fit that cannot be interrupted at once.
SHARE_OF_TIME = 0.8

log = logging.getLogger("baseline")


class OutOfTime(BaseException):
    """Not an Exception, so that nothing which handles a failed model swallows it."""


def main() -> None:
    started = time.monotonic()
    start_log(Path(os.environ["LOGS_DIR"]) / "baseline.log")
    task = read_task(Path(os.environ["TASK_FILE"]), Path(os.environ["DATA_DIR"]))
    path = Path(os.environ["SUBMISSION_DIR"]) / "submission.csv"
    log.info("The metric is %s.", task.metric)

    from .tables import refusal_of, write_fallback

    write_fallback(task, path)
    seconds_left = SHARE_OF_TIME * float(os.environ.get("TIME_LIMIT_SECS", 86400)) - (time.monotonic() - started)
    signal.signal(signal.SIGALRM, stop)
    try:
        signal.setitimer(signal.ITIMER_REAL, max(seconds_left, 0.001))
        solve(task, int(os.environ.get("SEED", 0)), path)
    except OutOfTime:
        log.info("The time is nearly up. The last submission stands.")
    except CannotModelError as reason:
        log.info("Cannot model this task: %s. The fallback stands.", reason)
    except Exception:
        log.exception("Modelling failed. The last submission stands.")
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    if not path.exists():
        sys.exit("There is neither a sample submission nor a table of test rows to start from.")
    if refusal := refusal_of(path):
        log.info("The validator replied %s, so the fallback stands.", refusal)
        write_fallback(task, path)


def solve(task: Task, seed: int, path: Path) -> None:
    from threadpoolctl import threadpool_limits

    from .features import make_features
    from .search import Search
    from .tables import read_tables, write_predictions
    from .targets import find_targets

    tables = read_tables(task, seed)
    targets = find_targets(task, tables)
    features = make_features(task, tables, seed)
    searches = [Search(target, features, seed) for target in targets]
    # On small data threads gain nothing, and spin badly when other attempts share the cores.
    with threadpool_limits(1 if len(tables.train) < 50_000 else None):
        while any([search.try_next_model() for search in searches]):  # noqa: C419 - each target gets its turn
            write_predictions(task, tables.test, [search.predict() for search in searches], path)
    for search in searches:
        log.info("Submitted for %s: %s.", search.target.name, search.describe_blend())


def start_log(path: Path) -> None:
    log.setLevel(logging.INFO)
    log.handlers = [logging.StreamHandler(sys.stdout), logging.FileHandler(path, encoding="utf-8")]
    for handler in log.handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
    warnings.simplefilter("ignore")


def stop(*_: object) -> None:
    raise OutOfTime


if __name__ == "__main__":
    main()
