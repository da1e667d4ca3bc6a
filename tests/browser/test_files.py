"""Files that come from the page and go to it."""

import pytest
from playwright.sync_api import expect

from tests.support.bills import COST_COLUMNS, cost_row, saved
from tests.support.browser import settle
from tests.support.events import MILLION, call, event, idle, session
from tests.support.stores import TestStore


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    store = TestStore(tmp_path_factory.mktemp("files"))
    asked = event("user.message", 0, content=[{"type": "text", "text": "A synthetic secret"}])
    store.load_records([session(title="Nightly"), asked, *call(1, MILLION), idle(2)], tags={"team": "search"})
    store.load(saved(store.folder / "whole.csv", [COST_COLUMNS, cost_row(9, 4), cost_row(10, 3)]))
    return store


@pytest.fixture(autouse=True)
def serve_filled(served, filled):
    served.copy_from(filled)


def test_a_report_matches_its_box_before_the_server_has_heard_of_the_box(page, address):
    page.goto(f"{address}/overview?trace=sesn_01")
    settle(page)
    page.get_by_role("button", name="Report").click()
    box = page.get_by_text("Put prompts, messages")
    expect(page.get_by_role("button", name="Download the report")).to_have_count(1)
    # Both clicks are made in one task, so no answer from the server can come between them.
    click_both = """(box) => {
        box.click();
        [...document.querySelectorAll(".stDownloadButton button")].find((each) => each.checkVisibility()).click();
    }"""
    for name, has_content in [("with-content", True), ("no-content", False)] * 2:
        with page.expect_download() as download:
            box.evaluate(click_both)
        assert download.value.suggested_filename == f"burnline-sesn_01-{name}.html"
        assert ("A synthetic secret" in download.value.path().read_text()) == has_content
        settle(page)


def test_a_workbook_is_named_for_its_statements(page, address):
    page.goto(f"{address}/review?tab=bill&period=2026-11&charge_by=agent")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as .xlsx").click()
    assert download.value.suggested_filename == "burnline-2026-11-by-agent.xlsx"


def test_a_dropped_partial_bill_replaces_only_when_asked(page, served, address, tmp_path):
    page.goto(address)
    settle(page)
    partial = saved(tmp_path / "partial.csv", [COST_COLUMNS, cost_row(9, 1)])
    page.get_by_role("button", name="Load more").click()
    page.locator("input[type=file]").set_input_files(partial)
    expect(page.get_by_text("Kept the stored figures for 1 day (2026-11-09) at $4.00, not $1.00")).to_be_visible()
    assert served.value("SELECT sum(billed_usd) FROM bill") == 7
    page.get_by_role("button", name="Replace the stored figures").click()
    expect(page.get_by_text("$1.00, where it was $4.00")).to_be_visible()
    assert served.value("SELECT sum(billed_usd) FROM bill") == 4
