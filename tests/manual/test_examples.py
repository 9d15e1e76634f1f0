"""The examples in the README and the manual work as they are written, and print what the page shows."""

import re
import shlex

import pytest
import typer

from medalbench.cli.app import load_command
from tests.support.manual import INTERPRETERS, blocks_of, first_line_not_printed, run_blocks
from tests.support.needs import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def pages_with(*languages):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks_of(page.read_text(), languages)]


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with(*INTERPRETERS))
def test_a_pages_examples_run_in_their_order(page, tmp_path):
    run_blocks(blocks_of(page.read_text()), tmp_path)


@pytest.mark.parametrize("page", pages_with("console"))
def test_commands_that_need_an_account_or_a_cluster_at_least_parse(page):
    for block in blocks_of(page.read_text(), ["console"]):
        for line in re.findall(r"^\$ (?:\w+=\S+ )*medalbench (.*)", block.code.replace("\\\n", " "), re.MULTILINE):
            name, *arguments = shlex.split(line.split(" | ")[0].split(" > ")[0], comments=True)

            assert typer.main.get_command(load_command(name)).make_context(name, arguments).params


@pytest.mark.parametrize(
    ("shown", "missing"),
    [
        ("a 9.5s score 0.5\n...\nsha256:ffffffffffff", None),
        ("b ... 0.7", None),
        ("a 0.1s score 0.6", "a 0.1s score 0.6"),
        ("b ...\na ...", "a ..."),
    ],
)
def test_a_shown_output_may_differ_only_in_what_is_unstable(shown, missing):
    [block] = blocks_of(f"```sh\ntrue\n```\n\n```text\n{shown}\n```\n")
    printed = "a  0.1s  score 0.5\nb  0.2s  score 0.7\nsha256:0123456789ab\n"

    assert first_line_not_printed(block.output, printed) == missing
