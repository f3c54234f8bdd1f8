"""The report as a browser shows it."""

import io
import shutil

import pytest
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

from feynman_harness.report import html
from feynman_harness.report.fault_records import RaceStep
from tests.harness.report.samples import LONG_SELECT, failing, partial, passing, with_causes

pytestmark = pytest.mark.chromium

PLAIN = "A lost acknowledgement left an order without lines"
MARKUP = "</pre></title>\"'><img src=x><script>document.title=1</script> {{ 7*7 }} &amp; 潮汐"
WIDTH, PHONE, HEIGHT = 1280, 390, 800


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report from its file, and afterwards checks that it fetched nothing and raised nothing."""
    file, events, pages = tmp_path / "report.html", [], []

    def open_report(report, width=WIDTH, **options):
        file.write_text(html.render(report), encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": HEIGHT}, offline=True, **options)
        pages.append(page)
        page.set_default_timeout(120_000)
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error.message))
        page.goto(file.as_uri())
        return page

    yield open_report
    for page in pages:
        page.close()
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
    assert page.locator("#causes, #findings, #doubts, #partial").count() == 0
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
    assert first_screen(page, "#causes li") == f"✕ failed {PLAIN} ORD-1"
    assert first_screen(page, "#next .command code") == "feynman replay F-1"
    assert first_screen(page, "#doubts").startswith("? inconclusive ORD-2")
    assert first_screen(page, ".waiver.failed h3") == "ORD-3 ✕ expired"


def test_the_most_harmful_causes_are_on_the_first_screen_and_each_has_a_card(show):
    page = show(with_causes())

    assert first_screen(page, "h1") == "FAIL orders, variant legacy"
    assert [first_screen(page, f"#causes li:nth-child({number})") for number in (1, 2, 3)] == [
        "✕ doubled or extra A payment is doubled ORD-1",
        "✕ changed status The status is 400, not 200 ORD-1",
        "✕ changed value The name differs ORD-1, 3 findings",
    ]
    assert page.locator(".finding").count() == 24
    assert "accepted" in page.locator(".finding .badge").last.text_content()


def test_a_partial_run_cannot_be_taken_for_a_full_one(show):
    page = show(partial())

    assert first_screen(page, "#partial") == "Partial run: 2 of 5 clauses, 1 of them only in part"
    assert "4 not checked" in first_screen(page, "#counts")
    assert "before you sign" in first_screen(page, "#next")
    assert "no sign-off of the whole contract" in page.locator("#sign-off").inner_text()
    assert "ORD-20, ORD-21, ORD-22" in page.locator("#left-out").inner_text()


def test_the_signature_block_names_what_is_signed(show):
    block = show(with_causes()).locator("#sign-off")

    for fact in ("0a1b2c3d4e5f", "legacy", "Every clause", "A tag is lost: Tags are not used", "c0ffee" * 10):
        assert fact in block.inner_text()
    assert not any(choice.is_checked() for choice in block.get_by_role("radio").all())


def test_our_own_words_are_explained_where_they_stand(show):
    page = show(failing(PLAIN))

    assert "kill The service's process is killed" in " ".join(page.locator(".legend").inner_text().split())
    assert "1 preemption: a side is paused" in page.locator("#races").inner_text()
    assert "Frozen: the contract demands it" in page.locator("#clause-ORD-9").inner_text()


def test_by_keyboard_alone(show):
    page = show(with_causes(), permissions=["clipboard-read", "clipboard-write"])

    def tab_to(selector):
        for _ in range(200):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("[aria-label='Copy the accept command']")
    page.keyboard.press("Enter")
    page.get_by_text("Copied", exact=True).wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == "feynman accept F-1 --reason ''"

    statement = page.locator("#finding-F-1 .statement")
    tab_to(".statement summary")
    assert statement.inner_text() == "SELECT … FROM runs WHERE runs.run_uuid = ?"
    page.keyboard.press("Enter")
    assert LONG_SELECT in statement.inner_text()

    tab_to("[value=approve]")
    page.keyboard.press("ArrowRight")
    assert page.get_by_label("refuse").is_checked()

    page.get_by_role("link", name="Sign-off").focus()
    page.keyboard.type("/status is 400")
    assert page.locator(".finding:visible h3").all_text_contents() == [
        "✕ changed status The status is 400, not 200"
    ]


@pytest.mark.parametrize("width", [WIDTH, PHONE])
def test_the_filter_hides_the_rest_and_links_still_lead_there(show, width):
    page = show(with_causes(), width)

    page.locator("#status").select_option("waived")

    assert page.locator("[data-status]:visible").evaluate_all("all => all.map(e => e.id)") == [
        "finding-F-2",
        "clause-ORD-3",
    ]
    page.get_by_role("link", name="Sign-off").click()
    assert page.locator("#sign-off").is_visible()
    assert page.evaluate("scrollY") > HEIGHT
    assert page.locator("nav").bounding_box()["y"] == 0


def test_a_races_sides_stay_apart_on_a_phone(show):
    report = with_causes()
    report.findings[-3].detail = f"{'A':<44} | B\n{'-' * 44} | {'-' * 44}\n{'':<44} | COMMIT"
    page = show(report, PHONE)

    left, right = (page.locator(f"#finding-F-1 .side-{side}").bounding_box() for side in (0, 1))
    assert left["x"] + left["width"] <= right["x"] + 1 < right["x"] + right["width"] <= PHONE
    assert page.locator("#finding-F-3 pre").bounding_box()["height"] < 4 * 18 + 12  # three lines, unwrapped


def test_each_finding_of_a_race_is_drawn_with_its_own_schedule(show):
    report = with_causes()
    report.races[0].traces = {id: [RaceStep(side=1, sql=f"COMMIT of {id}")] for id in ("F-1", "F-3")}
    page = show(report)

    assert page.locator("#finding-F-3 .acts").all_text_contents() == ["COMMIT of F-3"]
    assert page.locator("#races .acts").all_text_contents() == ["COMMIT of F-1", "COMMIT of F-3"]


def test_with_scripts_off_all_is_readable_and_nothing_dead_is_offered(show):
    page = show(with_causes(), java_script_enabled=False)

    assert page.locator(".copy:visible, #search:visible").count() == 0
    page.locator("#clause-ORD-9 summary").click()
    assert page.locator("#clause-ORD-9 .checks").is_visible()
    assert page.locator(".finding:visible").count() == 24


@pytest.mark.parametrize("scripts", [True, False])
def test_paper_holds_the_evidence_that_the_screen_folds_away(show, scripts):
    page = show(with_causes(), java_script_enabled=scripts)
    page.get_by_label("Reviewer").fill("Orders team")
    if scripts:
        page.locator("#search").fill("nothing matches this")

    text = "".join("".join(sheet.extract_text().split()) for sheet in PdfReader(io.BytesIO(page.pdf())).pages)

    for evidence in (
        "chargedtwice",
        "runs_column_39FROMruns",
        "replayF-6",
        "replayF-29",
        "Ordersteam",
        "refuse",
    ):
        assert evidence in text


def test_five_thousand_checks_open_at_once_and_can_be_searched(show):
    report = passing()
    clause = report.clauses[0]
    report.clauses = [clause.model_copy(update={"id": f"C-{number}"}) for number in range(100)]
    for number, copy in enumerate(report.clauses):
        copy.checks = [clause.checks[0].model_copy(update={"name": f"row-{number}-{n};"}) for n in range(50)]
    page = show(report)
    browser_side = page.context.new_cdp_session(page)
    browser_side.send("Performance.enable", {"timeDomain": "threadTicks"})  # a busy machine does not count

    page.reload()
    page.locator("#search").fill("row-99-49;")

    assert page.locator(".checks li:visible code").all_inner_texts() == ["row-99-49;"]
    spent = {
        metric["name"]: metric["value"] for metric in browser_side.send("Performance.getMetrics")["metrics"]
    }
    assert 0 < spent["TaskDuration"] < 2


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
    assert page.title() == "FAIL (partial run): {0}, variant {0}".format(f"{MARKUP}\\u202e\\x00")
    assert page.locator("#finding-F-1 > pre").text_content() == f"{MARKUP}\\u202e\\x00"
    assert page.locator("#shadows .card td pre").first.inner_text() == f"{MARKUP}\\u202e\\x00 3"


@pytest.mark.parametrize("width", [WIDTH, PHONE])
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
