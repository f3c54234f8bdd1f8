"""The report as a browser shows it."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from feynman_harness.report import html
from tests.harness.report.samples import failing, passing

pytestmark = pytest.mark.chromium

PLAIN = "A lost acknowledgement left an order without lines"
MARKUP = "</pre></title>\"'><img src=x><script>document.title=1</script> {{ 7*7 }} &amp; 潮汐"
WIDTH, HEIGHT = 1280, 800


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report from its file, and afterwards checks that it fetched nothing and raised nothing."""
    context = browser.new_context(viewport={"width": WIDTH, "height": HEIGHT}, offline=True)
    context.set_default_timeout(120_000)
    file, events = tmp_path / "report.html", []

    def open_report(report):
        file.write_text(html.render(report), encoding="utf-8")
        page = context.new_page()
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(file.as_uri())
        return page

    yield open_report
    context.close()
    assert set(events) == {file.as_uri()}


def first_screen(page, selector):
    element = page.locator(selector).first
    box = element.bounding_box()
    assert box["y"] + box["height"] <= HEIGHT, f"{selector} is below the first screen"
    return " ".join(element.inner_text().split())


def test_a_pass(show):
    page = show(passing())

    assert first_screen(page, "#verdict") == "PASS"
    assert first_screen(page, "#counts") == "2 passed 0 failed 0 inconclusive 1 not checked 0 waived"
    assert "COMMIT 0a1b2c3d4e5f CONTRACT c0ffeec0ffee SEED 7" in first_screen(page, "#subject")
    assert first_screen(page, "#blind-spots") == "State outside PostgreSQL is not seen."
    assert page.locator(".failure, #findings, #doubts").count() == 0
    assert page.locator("#clauses h3").all_inner_texts() == [
        "Orders §9 1 of 2 passed",
        "Orders §10 1 of 1 passed",
    ]


def test_a_clause_opens_to_its_evidence(show):
    clause = show(passing()).locator("#clause-ORD-9")
    assert not clause.locator(".checks").is_visible()

    clause.locator("summary").click()

    assert "never stored without" in clause.locator(".checks").inner_text()


def test_a_failure(show):
    page = show(failing(PLAIN))

    assert first_screen(page, "#verdict") == "FAIL"
    assert first_screen(page, ".failure h3").startswith("ORD-1")
    assert first_screen(page, ".failure .cause").startswith(PLAIN)
    assert first_screen(page, ".failure .command") == "feynman replay F-1"
    assert first_screen(page, "#doubts").startswith("? inconclusive ORD-2")
    assert first_screen(page, ".waiver.failed h3") == "ORD-3 ✕ expired"
    assert first_screen(page, "#blind-spots") == PLAIN


def test_the_evidence_below(show):
    page = show(failing(PLAIN))

    assert page.locator(".grid .fault").all_inner_texts() == ["error", "kill", "", "✕", "✓", "✕"]
    assert page.locator(".trace tbody tr").last.locator("td").all_inner_texts() == ["2", "", "COMMIT"]
    assert page.locator("#shadows .card mark.new").all_inner_texts() == ['"', '"']
    assert page.locator("#shadows summary .badge").all_inner_texts() == ["✓ seen", "✕ not seen"]
    assert page.locator("#stability tbody td").all_inner_texts() == ["ORD-1", "✕ failed", "2", "10", "7, 9"]
    assert "The contract has changed" in page.locator("#since").inner_text()
    dead_links = "[...document.links].filter(a => !document.getElementById(a.hash.slice(1))).map(a => a.hash)"
    assert page.evaluate(dead_links) == []


def test_markup_stays_text(show):
    tags = (
        "[...new Set([...document.querySelectorAll('*')].map(e => e.tagName + e.getAttributeNames()))].sort()"
    )
    plain, page = show(failing(PLAIN)), show(failing(MARKUP + "\u202e\x00"))

    assert page.evaluate(tags) == plain.evaluate(tags)
    assert page.title() == f"FAIL: {MARKUP}\\u202e\\x00"
    assert page.locator("#finding-F-1 > pre").inner_text() == f"{MARKUP}\\u202e\\x00"
    assert page.locator("#shadows .card td pre").first.inner_text() == f"{MARKUP}\\u202e\\x00 3"


@pytest.mark.parametrize("width", [WIDTH, 390])
def test_long_words_do_not_widen_the_page(show, width):
    page = show(failing("x" * 400))
    page.set_viewport_size({"width": width, "height": HEIGHT})

    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_dark_screens_get_a_dark_page_and_paper_stays_white(show):
    page = show(failing(PLAIN))

    def background(**media):
        page.emulate_media(**media)
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    assert background(color_scheme="light") == "rgb(255, 255, 255)"
    assert background(color_scheme="dark") == "rgb(18, 21, 26)"
    assert background(color_scheme="dark", media="print") == "rgb(255, 255, 255)"
    assert page.locator("#clause-ORD-1 .checks").is_visible()
    assert page.locator(".signature").is_visible()
    assert page.pdf().startswith(b"%PDF")
