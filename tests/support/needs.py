"""What a test needs from outside the repository. Without it a test skips, and fails in CI."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SHARED = REPOSITORY.parent / "shared"
# Where the scripts in .ci/setup.d install what Debian does not have.
TOOLS = Path(os.environ.get("MEDALBENCH_TEST_TOOLS", Path.home() / ".cache" / "medalbench-test-tools"))


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("MEDALBENCH_TEST_STRICT") else pytest.skip)(reason)


def need_shared(*parts):
    path = SHARED.joinpath(*parts)
    need(path.exists(), f"needs ../shared/{'/'.join(parts)}, which is not part of the repository")
    return path


def need_program(name):
    path = shutil.which(name)
    need(path, f"needs the program {name}")
    return path


def need_module(name):
    need(importlib.util.find_spec(name), f"needs the Python package {name}")
