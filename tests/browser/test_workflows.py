"""From a review's regression to its cause, and from a workflow's mark to its comparison."""

from dataclasses import replace

from playwright.sync_api import expect

from tests.support.browser import click, fact, go_to, settle
from tests.support.runs import V1, lines, v2

CHANGED = v2(tokens={"route": 9}, tool_failures={"lookup_order": 0.6}, objections={"too_long": 0.3})


def test_a_regression_leads_to_its_cause_and_a_typical_run(served, page, address):
    served.load_records(lines(V1) + lines(CHANGED))
    page.goto(f"{address}/review?period=2026-11")
    expect(page.locator(".regression")).to_contain_text("support-desk got worse from version=v1 to version=v2")
    page.get_by_text("See why").click()
    expect(page.locator(".comparison .lead")).to_contain_text(
        "Worse From version=v1 (20 runs) to version=v2 (20 runs), cost per run rose"
    )
    expect(page.locator(".bl-chart .boxlayer .trace")).to_have_count(4)
    with page.expect_download() as download:
        page.get_by_role("button", name="Markdown for a pull request").click()
    assert "| Step route | cost per run |" in download.value.path().read_text()
    click(page, page.locator("tr", has_text="Step route").get_by_text("In B"))
    expect(page.locator(".crumbs")).to_contain_text("synthetic-v2")
    expect(page.locator("tr.selected")).to_contain_text("route")


def test_a_workflows_page_shows_its_tools_and_a_mark_opens_the_comparison(served, page, address):
    logged = lines(replace(V1, tickets=("T-1",))) + lines(CHANGED)
    served.load_records(logged)
    page.goto(address)
    settle(page)
    go_to(page, "Workflows")
    click(page, page.get_by_role("link", name="support-desk"))
    expect(fact(page, "Runs")).to_contain_text("40")
    expect(page.locator("tr", has_text="lookup_order")).to_contain_text(
        f"{sum('error' in each for each in logged)} of 40"
    )
    expect(page.locator(".graph .loop")).to_contain_text("sends back")
    mark = page.locator(".st-key-history .subplot.xy .scatterlayer .point")
    mark.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("version v2")
    mark.click(force=True)
    expect(page.locator(".comparison .lead")).to_contain_text("From version=v1 (20 runs) to version=v2")

    page.get_by_role("combobox", name="B, after").fill("2026-11-09")
    page.keyboard.press("Enter")
    expect(page.locator(".comparison .lead")).to_contain_text("to 2026-11-09 (15 runs)")
