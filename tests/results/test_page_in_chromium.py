import contextlib

import pytest

from medalbench.episode.spec import AgentIdentity
from medalbench.gateway.events import Usage
from tests.support.needs import need_module, need_program
from tests.support.reports import add_audit, events_of, printed, write_full_run
from tests.support.runs import grade_of, write_attempt, write_run

pytestmark = pytest.mark.system

PHONE, DESKTOP = 360, 1280
MARKUP = '</script><script>document.title="hit"</script><img id="hit" src=x onerror="alert(1)"><!--<script>"\'&amp;'
# The smallest font of any visible text, and whatever sticks out of the window outside a table that scrolls.
MEASURE = """() => {
  const shown = [...document.querySelectorAll("body *")].filter((one) => one.checkVisibility() && !one.closest("svg"));
  const hasText = (one) => [...one.childNodes].some((node) => node.nodeType == Node.TEXT_NODE && node.data.trim());
  return {
    smallestFont: Math.min(...shown.filter(hasText).map((one) => parseFloat(getComputedStyle(one).fontSize))),
    outside: shown.filter((one) => !one.closest(".scrolls") && one.getBoundingClientRect().right > innerWidth)
      .map((one) => one.outerHTML.slice(0, 80)),
    widerThanWindow: document.documentElement.scrollWidth > innerWidth,
  };
}"""


@pytest.fixture(scope="module")
def browser():
    need_module("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need_program("chromium"))


@pytest.fixture(scope="module")
def full_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    printed("report", write_full_run(folder / "run", 16, log_lines=500, snapshots=5), "--html", folder / "page.html")
    return folder / "page.html"


@contextlib.contextmanager
def opened(browser, path, width):
    """The page, which must neither log, throw nor ask for anything."""
    page, seen = browser.new_page(viewport={"width": width, "height": 800}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: seen.append(str(what)))
    page.on("request", lambda request: seen.append(request.url))
    page.goto(path.as_uri(), timeout=120_000)
    yield page
    page.close()
    assert seen == [path.as_uri()]


def assert_readable(page):
    measured = page.evaluate(MEASURE)
    assert measured.pop("smallestFont") >= 11
    assert measured == {"outside": [], "widerThanWindow": False}


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_page_of_75_competitions_by_16_seeds_is_readable(browser, full_page, width):
    assert full_page.stat().st_size < 25_000_000
    with opened(browser, full_page, width) as page:
        assert page.locator("button.cell").count() == 75 * 16
        assert page.locator(".charts svg").count() == 3
        assert "on these competitions?" in page.inner_text(".headline")
        assert_readable(page)
        page.locator("button.cell").last.click()
        assert "epoch 499" in page.inner_text("dialog")
        assert_readable(page)
        for tab, content in (("Model calls", "50. m at"), ("Code", "import os")):
            page.locator("dialog nav button", has_text=tab).click()
            assert content in page.inner_text(".passages")
        page.keyboard.press("Escape")
        assert not page.locator("dialog").is_visible()


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_markup_from_an_agent_stays_text(browser, tmp_path, width):
    name = '"><img id="hit" src=x>'
    run = write_run(
        tmp_path / "run", {name: [None]}, agent=AgentIdentity(name=MARKUP, digest="0"), declarations=(MARKUP,)
    )
    files = {"output.log": MARKUP + "w" * 500, "code/<img id=hit>.py": MARKUP, "events.jsonl": events_of(1, MARKUP)}
    usage = Usage(models=(MARKUP,), refused_hosts=(MARKUP,))
    write_attempt(run, name, 0, grade_of(name, "invalid", message=MARKUP), files=files, usage=usage)
    add_audit(run, name, 0, plagiarism=MARKUP)
    printed("report", run, write_run(tmp_path / "other", {"a": ["gold", "none"]}), "--html", tmp_path / "page.html")
    with opened(browser, tmp_path / "page.html", width) as page:
        assert MARKUP in page.inner_text("article h1")
        assert_readable(page)
        page.locator("button.cell").first.click()
        assert MARKUP in page.inner_text("dialog .facts")
        for tab in ("Audit", "Log", "Model calls", "Code"):
            page.locator("dialog nav button", has_text=tab).click()
            assert MARKUP in page.inner_text(".passages")
            assert_readable(page)
        assert page.locator("#hit").count() == 0 and page.title() != "hit"
