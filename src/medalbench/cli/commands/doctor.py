import shutil
import textwrap
from itertools import groupby

from medalbench.cli.checkup import Check, examine
from medalbench.cli.options import DataDirOption, JsonOption
from medalbench.core.files import to_json
from medalbench.core.text import printable
from medalbench.data.layout import DataDir


def command(data_dir: DataDirOption = None, json: JsonOption = False) -> None:
    """Say what this machine has, and how to get the rest. It shows no secret, and asks no remote service."""
    checks = examine(DataDir.at(data_dir))
    if json:
        print(to_json(checks))
        return
    sections = [[topic, *map(_line, group)] for topic, group in groupby(checks, lambda check: check.topic)]
    print(printable("\n\n".join(map("\n".join, sections))))


def _line(check: Check) -> str:
    start = f"  {'ok' if check.ok else 'no':4}{check.name:20}"
    width = max(80, min(shutil.get_terminal_size((120, 0)).columns, 120)) - len(start)
    lines = [
        line
        for text in (check.detail, check.next_step)
        for line in textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    ]
    return start + ("\n" + " " * len(start)).join(lines)
