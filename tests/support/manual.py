"""The code blocks of a Markdown page, run as a reader would run them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.support.data import starter_data
from tests.support.needs import need_program

INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)
# Digests, ids, durations and line numbers differ between two runs.
_UNSTABLE = re.compile(r"\b[0-9a-f]{10,}\b|\b\d+(\.\d+)?s\b|\b\d+m( ?\d+s)?\b|(?<=\.json):\d+")


class Block(NamedTuple):
    language: str
    code: str
    output: str
    """The `text` block that follows it directly, if there is one."""


def blocks_of(text, languages=INTERPRETERS):
    found = [Block(*parts) for parts in _BLOCK.findall(text)]
    # CI itself runs the make commands, as does the test of a fresh clone.
    return [block for block in found if block.language in languages and not block.code.startswith("make ")]


def first_line_not_printed(shown, printed):
    """The lines of `shown` must be printed in their order. Spacing is free, and `...` stands for any text."""
    lines = map(_stable, printed.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, _stable(line).split("...")))
        if line.strip(". ") and not any(re.fullmatch(pattern, candidate) for candidate in lines):
            return line
    return None


def _stable(line):
    return " ".join(_UNSTABLE.sub("#", line).split())


def run_blocks(blocks, folder):
    """Run them in order in one new folder, with the starter suite prepared, and check the outputs that they show."""
    need_program("bwrap")
    data = shutil.copytree(starter_data(), folder / "data")
    (folder / "work").mkdir()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = os.environ | {"PATH": path, "MEDALBENCH_DATA_DIR": str(data), "PYTHONUNBUFFERED": "1"}

    for block in blocks:
        done = subprocess.run(
            [*INTERPRETERS[block.language], block.code],
            cwd=folder / "work",
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

        assert done.returncode == 0, f"{block.code}\n{done.stdout}"
        missing = first_line_not_printed(block.output, done.stdout)
        assert missing is None, f"{block.code}\ndid not print\n{missing}\nbut\n{done.stdout}"
