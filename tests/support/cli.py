"""The command line, called as a user calls it."""

import contextlib
import io
import os
import subprocess
import sys

from medalbench.cli import main

COMMAND = [sys.executable, "-m", "medalbench"]


def medalbench(*arguments, env=None, cwd=None, timeout=300):
    """Run the command in a process of its own."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        cwd=cwd,
        timeout=timeout,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


def call(*arguments):
    """Run the command in this process, which saves the imports."""
    stdout, stderr, status = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code or 0
    return subprocess.CompletedProcess(arguments, status, stdout.getvalue(), stderr.getvalue())
