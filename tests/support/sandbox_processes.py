"""Finding the processes that a test started."""

import os
import time

import psutil


def new_mark():
    """A number of seconds to sleep, by which a test knows its own processes."""
    return f"600.{int.from_bytes(os.urandom(6))}"


def marked_processes(mark):
    processes = psutil.process_iter(["cmdline"])
    return [process for process in processes if any(mark in word for word in process.info["cmdline"] or [])]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
