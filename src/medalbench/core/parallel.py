"""Work on many files at once."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")

# Threads start at once, and share one core for what runs in Python. Past this size, processes repay their start.
BYTES_FOR_PROCESSES = 2**29


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def on_all_cores(
    function: Callable[[Item], Output], items: Sequence[Item], size: int
) -> Iterator[list[Future[Output]]]:
    """A future for each item, in their order. `size` is the bytes that they read in all. All must be picklable."""
    pool: Executor = (
        ProcessPoolExecutor(cores(), multiprocessing.get_context("spawn"), _use_one_thread)
        if size > BYTES_FOR_PROCESSES and cores() > 1
        else ThreadPoolExecutor(cores())
    )
    try:
        yield [pool.submit(function, item) for item in items]
    finally:
        pool.shutdown(cancel_futures=True)


def shares_of(items: Sequence[Item], size_of: Callable[[Item], int]) -> list[list[Item]]:
    """Deal the items out to the cores, the largest first, so that each gets about as many bytes."""
    largest_first = sorted(items, key=size_of, reverse=True)
    return [largest_first[core :: cores()] for core in range(min(cores(), len(items)))]


def _use_one_thread() -> None:
    os.environ["POLARS_MAX_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
