"""The examples in the manual of release 0.1.0 still run. Never edit them: list an upgrade step below."""

from pathlib import Path

import pytest

from tests.support.manual import blocks_of, run_blocks
from tests.support.needs import REPOSITORY

PAGES = sorted(Path(__file__).with_name("release-0.1.0").glob("*.md"))
# What was broken on purpose, by page: the old text, the new text, and the words of CHANGELOG.md's upgrade step.
UPGRADES = {}


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_an_earlier_pages_examples_still_run(page, tmp_path):
    text = page.read_text()
    for old, new, step in UPGRADES.get(page.name, []):
        assert old in text and step in (REPOSITORY / "CHANGELOG.md").read_text()
        text = text.replace(old, new)

    run_blocks(blocks_of(text), tmp_path)
