"""Work on several threads. Inflating and writing release the interpreter's lock."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def for_each(work: Callable[[Item], None], items: Iterable[Item]) -> None:
    """Call `work` on every item, in about their order, stopping at the first failure."""
    pending = iter(list(items))
    stopped = threading.Event()

    def drain() -> None:
        try:
            for item in pending:
                if stopped.is_set():
                    return
                work(item)
        except BaseException:
            stopped.set()
            raise

    threads = min(8, os.cpu_count() or 1)
    with ThreadPoolExecutor(threads) as pool:
        helpers = [pool.submit(drain) for _ in range(threads - 1)]
        drain()
    for helper in helpers:
        helper.result()
