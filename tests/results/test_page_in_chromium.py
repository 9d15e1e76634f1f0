"""The page in a real browser, both served by `view` and written by `report --html`."""

import contextlib
import time

import msgspec
import pytest

from medalbench.episode.records import Snapshot
from medalbench.episode.resources import Sample
from medalbench.episode.spec import AgentIdentity
from medalbench.gateway.events import Usage, Validation
from tests.support.model_server import ModelServer
from tests.support.needs import need_module, need_program
from tests.support.reports import add_audit, write_full_run
from tests.support.running import ASK_MODEL, ID, Gate, arguments, in_background
from tests.support.runs import grade_of, write_attempt, write_run
from tests.support.viewer import Dialogue, running_attempt, viewing, write_page

pytestmark = pytest.mark.system

PHONE, DESKTOP = 390, 1280
MARKUP = '</script><script>document.title="hit"</script><img id="hit" src=x onerror="alert(1)"><!--<script>"\'&amp;'
CRASH = {"outcome": "failed", "exit_code": 1, "detail": "The agent exited with status 1."}
# The smallest font of any visible text, and whatever sticks out of the window outside a box that scrolls.
MEASURE = """() => {
  const isShown = (one) => one.checkVisibility({contentVisibilityAuto: true});
  const all = [...document.querySelectorAll("body *")].filter(isShown);
  const hasText = (one) => [...one.childNodes].some((node) => node.nodeType == Node.TEXT_NODE && node.data.trim());
  return {
    smallestFont: Math.min(...all.filter(hasText).map((one) => parseFloat(getComputedStyle(one).fontSize))),
    outside: all.filter((one) => !one.closest(".scrolls") && one.getBoundingClientRect().right > innerWidth)
      .map((one) => one.outerHTML.slice(0, 80)),
    widerThanWindow: document.documentElement.scrollWidth > innerWidth,
  };
}"""
# Whether a reader sees the end of this element's text without scrolling anything.
END_IS_IN_VIEW = """(element) => {
  const box = element.getBoundingClientRect();
  return element.contains(document.elementFromPoint(box.left + 30, box.bottom - 15));
}"""


@pytest.fixture(scope="module")
def browser():
    need_module("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need_program("chromium"))


@pytest.fixture
def opened(browser):
    """Opens runs as a file, or `live`. The page must neither log, throw, nor ask anyone else for anything."""
    with contextlib.ExitStack() as stack:
        troubles, requests, homes = [], [], []

        def open_page(*runs, at="", live=False, width=DESKTOP):
            folder = runs[0] if len(runs) == 1 else runs[0].parent
            address = stack.enter_context(viewing(folder)).address if live else write_page(*runs).as_uri()
            homes.append(address.partition("?")[0])
            page = browser.new_page(viewport={"width": width, "height": 700})
            stack.callback(page.close)
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda what: troubles.append(str(what)))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(f"{address}#/{at}")
            page.wait_for_selector("h1")
            return page

        yield open_page
        assert not troubles and all(url.startswith(tuple(homes)) for url in requests)


def see(page, text, within="main"):
    page.locator(within).filter(has_text=text).first.wait_for()


def assert_readable(page):
    measured = page.evaluate(MEASURE)
    assert measured.pop("smallestFont") >= 11
    assert measured == {"outside": [], "widerThanWindow": False}


def test_a_new_model_call_and_a_new_line_appear_within_two_seconds(opened, tmp_path):
    out, gate = tmp_path / "run", Gate(tmp_path)
    command = f"{ASK_MODEL} >/dev/null; {gate.wait}; {ASK_MODEL} >/dev/null; echo asked again; sleep 600"
    answered = []

    def script(_):
        answered.append(time.monotonic())
        return f"Answer {len(answered)}."

    with ModelServer(script) as provider:
        flags = ("--model", "tiny", "--model-url", provider.url, *gate.flags)
        with in_background(*arguments(out, command, *flags)):
            gate.await_agents(out, 0)
            page, log = (opened(out, at=f"run/{ID}/seed-0/{tab}", live=True) for tab in ("conversation", "log"))
            see(page, "Answer 1.")
            see(page, "Running", ".standing")
            see(log, "waiting", ".log")
            page.evaluate("window.notReloaded = true")
            gate.open()
            page.wait_for_function("() => document.body.innerText.includes('Answer 2.')", polling=20)
            waited = time.monotonic() - answered[1]
            see(log, "asked again", ".log")
    print(f"The call appeared after {waited:.2f} s.")
    assert waited < 2 and page.evaluate("window.notReloaded")


@pytest.mark.parametrize(("live", "width"), [(True, DESKTOP), (False, PHONE)])
def test_the_cause_of_a_crash_is_on_the_first_screen(opened, tmp_path, live, width):
    name = "jigsaw-unintended-bias-in-toxicity-classification"
    run = write_run(tmp_path / "run", {name: [None] * 3})
    log = "epoch\n" * 50_000 + "Traceback:\n" + f"  File {'/long' * 20}\n" * 9 + "ValueError: no such column\n"
    write_attempt(run, name, 0, "missing", files={"output.log": log}, **CRASH)
    page = opened(run, live=live, width=width)
    see(page, "ValueError: no such column", ".list")
    page.click("a.cell.failed")
    see(page, "ValueError: no such column", ".last-lines")
    assert page.locator(".last-lines pre").evaluate(END_IS_IN_VIEW)


@pytest.mark.parametrize(("live", "width"), [(True, PHONE), (False, DESKTOP)])
def test_markup_stays_text_and_every_view_fits(opened, tmp_path, live, width):
    name, long_name = '"><img id="hit" src=x>', "a_very_long_name_of_a_run_" * 4
    agent = AgentIdentity(name=MARKUP, digest="0", command=MARKUP)
    run = write_run(tmp_path / long_name, {name: [None]}, agent=agent, models=(MARKUP,), declarations=(MARKUP,))
    validation = msgspec.json.encode(Validation(valid=False, message=MARKUP)) + b"\n"
    sample = Sample(seconds=9, cpus=1, memory_bytes=2**30, processes=1, gpu_percent=50, gpu_memory_bytes=2**33)
    files = {"output.log": MARKUP + "w" * 500, "code/<img id=hit>.py": MARKUP, "events.jsonl": validation}
    files["resources.jsonl"] = msgspec.json.encode(sample) + b"\n"
    ending = {"usage": Usage(refused_hosts=(MARKUP,)), "snapshots": (Snapshot(seconds=9, score=0.8, status="graded"),)}
    folder = write_attempt(run, name, 0, grade_of(name, "invalid", message=MARKUP), files=files, **ending, **CRASH)
    with Dialogue(folder, task=MARKUP, system=MARKUP) as dialogue:
        dialogue.step(MARKUP, {MARKUP: MARKUP}, tool=MARKUP, reasoning=MARKUP)
        dialogue.step("Done.")
    add_audit(run, name, 0, plagiarism=MARKUP)
    page = opened(run, write_run(tmp_path / "other", {name: ["gold"]}), live=live, width=width)

    def check(text, within):
        see(page, text, within)
        assert_readable(page)
        assert page.locator("#hit").count() == 0 and page.title() != "hit"

    check(MARKUP, "table")
    assert page.locator(".runs .name").first.bounding_box()["width"] > 250
    page.click(".runs .name a")
    check(MARKUP, "header")
    page.click(".tabs >> text=Report")
    check(MARKUP, ".facts")
    page.go_back()
    page.click("a.cell")
    check("Done.", ".steps")
    assert page.locator(".steps").text_content().count(MARKUP) == 8
    for tab, within in {"Log": ".log", "Code": ".browser", "Validations": "table", "Details": ".call"}.items():
        page.click(f".tabs >> text={tab}")
        check(MARKUP, within)
    page.click(".tabs >> text=Score and resources")
    check("GPU memory", ".charts")


def test_it_works_by_keyboard(opened, tmp_path):
    run = write_run(tmp_path / "run", {"a": ["gold", "none"], "b": [None, "none"]})
    with Dialogue(write_attempt(run, "b", 0, "silver", files={"output.log": "the log"})) as dialogue:
        dialogue.step("First.", {"ls": "data.csv", "pwd": "filler\n" * 99 + "a Needle\n" + "filler\n" * 99})
        dialogue.step("Second.")
    page = opened(run, live=True)
    press = page.keyboard.press
    for _ in range(20):
        press("Tab")
        if page.evaluate("document.activeElement.matches('a.cell')"):
            break
    press("ArrowDown")
    assert page.evaluate("document.activeElement.ariaLabel").startswith("b/seed-0: Silver\nscore 0.85")
    press("Enter")
    see(page, "Second.")
    assert page.locator(".call").first.inner_text().split() == ["bash", "ls", "data.csv"]
    assert "Needle" not in page.inner_text("main")
    press("/")
    page.keyboard.type("needle")
    see(page, "1 of 2 steps")
    assert page.inner_text("mark") == "Needle" and "Second." not in page.inner_text("main")
    page.reload()
    see(page, "1 of 2 steps")
    press("2")
    see(page, "the log", ".log")
    see(page, "3 of 4", ".neighbours")
    press("j")
    see(page, "b/seed-1", "h1")
    assert page.url.endswith("#/run/b/seed-1/log")
    press("Escape")
    see(page, "Best score", ".grid")


def test_a_selection_stays_while_the_page_refreshes_and_back_returns_to_the_grid(opened, tmp_path):
    run = write_run(tmp_path / "run", {"a": [None] * 4})
    write_attempt(run, "a", 0, "missing", **CRASH)
    write_attempt(run, "a", 1, "missing")
    with running_attempt(run, "a", 2, snapshots=(Snapshot(seconds=1, score=0.75, status="graded"),)) as folder:
        folder.output.write_text("some words\n")
        page = opened(run, live=True)
        see(page, "This run is unfinished")
        assert len(set(page.locator("a.cell").all_inner_texts()[:2])) == 2
        for name in ("a/seed-0: Crashed", "a/seed-1: No submission", "a/seed-3: Not begun"):
            assert page.get_by_role("link", name=name).count() == 1
        page.click("a.cell.running")
        see(page, "some words", ".log")
        assert "Bronze" in page.get_attribute("aside .dot", "aria-label")
        box = page.locator(".log").bounding_box()
        page.mouse.move(box["x"] + 200, box["y"] + 22)
        page.mouse.down()
        page.mouse.move(1, box["y"] + 22)
        page.mouse.up()
        with folder.output.open("a") as log:
            log.write("more\n")
        see(page, "more", ".log")
        assert page.evaluate("String(getSelection())").strip() == "some words"
        page.go_back()
        see(page, "Best score", ".grid")
        assert page.evaluate("document.activeElement.ariaLabel").startswith("a/seed-2: Running")


def test_two_runs_stand_competition_by_competition(opened, tmp_path):
    a = write_run(tmp_path / "gpt/lite", {"down": ["gold"], "same": ["none"], "up": ["none"]}, models=("gpt",))
    b = write_run(tmp_path / "claude/lite", {"down": ["none"], "same": ["none"], "up": [None]}, models=("claude",))
    write_attempt(b, "up", 0, "gold", snapshots=(Snapshot(seconds=9, any_medal=True),))
    page = opened(a, b)
    see(page, "B minus A: +0.00 points", ".verdict")
    assert page.locator(".paired .name").all_inner_texts() == ["up", "down", "same"]
    assert page.locator(".moved .move").all_inner_texts() == ["▲ +100", "▼ −100"]
    assert page.inner_text("table").split() == ["A:", "gpt/lite", "B:", "claude/lite", "Models", "gpt", "claude"]
    see(page, "Not drawn, with no snapshots: gpt/lite.", "figure")
    page.get_by_role("link", name="Compare gpt/lite as B").click()
    see(page, "A: claude/lite", ".paired")


def test_75_competitions_by_16_seeds_are_readable_on_a_phone(opened, tmp_path):
    page = opened(write_full_run(tmp_path / "run", 16, snapshots=2), live=True, width=PHONE)
    see(page, "Show all 1,200")
    assert page.locator("a.cell").count() == 75 * 16
    assert_readable(page)
    page.click(".tabs >> text=Report")
    see(page, "More spending", ".charts")
    assert_readable(page)
