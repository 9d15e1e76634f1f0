import re
import runpy

import pytest

from medalbench.cli import SUMMARIES
from tests.support.needs import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CONTRIBUTING.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_generated_pages_are_current():
    for path, text in runpy.run_path(str(REPOSITORY / "scripts/write_catalog_pages.py"))["pages"]().items():
        assert path.read_text() == text, "run scripts/write_catalog_pages.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_names_every_page_and_the_manual_every_command():
    readme, manual = PAGES[0].read_text(), "".join(page.read_text() for page in PAGES)

    assert [page.name for page in PAGES[1:] if page.name not in readme] == []
    assert [name for name in SUMMARIES if f"medalbench {name}" not in manual] == []
