"""The report's page in a real browser, opened from `file://`."""

import shutil
from contextlib import contextmanager
from urllib.parse import quote, urlencode

import pytest

WIDE, NARROW = 1280, 390


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as tools:
        yield tools.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def visiting(browser, report):
    """Gives a function that opens the page in a new tab. No tab may go online, or have a fault."""
    troubles, context = [], browser.new_context(offline=True)

    def check_request(request):
        if not request.url.startswith(("file:", "data:", "blob:")):
            troubles.append(f"it asked for {request.url}")

    def check_message(message):  # What the page's script has caught, it logs.
        if message.type == "error" and "ERR_FILE_NOT_FOUND" not in message.text:
            troubles.append(message.text)

    def visit(folder=report, width=WIDE, **state):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(f"{(folder / 'index.html').as_uri()}#{urlencode(state, quote_via=quote)}")
        return page

    context.on("request", check_request)
    context.on("console", check_message)
    context.on("weberror", lambda error: troubles.append(error.error))
    visit.troubles = troubles
    try:
        yield visit
    finally:
        context.close()
    assert troubles == []


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


def rows_of(page, table):
    """Each row of a table, as its cells' texts by their headings."""
    page.wait_for_selector(table)
    headings, *rows = page.eval_on_selector(
        table, "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
    )
    return [dict(zip(headings, row, strict=False)) for row in rows]


def drawn_marks(page):
    """What Vega has drawn in the Plot view: the data of each mark, and the panel that it is in."""
    page.wait_for_selector(".chart svg")
    return page.eval_on_selector_all(
        ".chart .role-mark.mark-symbol[class*=concat] path",
        """marks => marks.filter(mark => mark.getAttribute("fill") != "white").map(mark => (
            {...mark.__data__.datum, panel: mark.__data__.mark.name.split("_")[1]}))""",
    )
