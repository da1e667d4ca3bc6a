"""The budget review in Chromium, on the demo store and on the real recordings."""

import csv
import re
from datetime import date, timedelta
from decimal import Decimal

import openpyxl
from playwright.sync_api import expect

from tests.support.browser import click, fact, go_to, settle
from tests.support.events import MILLION, call, idle, session

# Whole days behind today, so that there is a period before it and a forecast whatever the date.
FORTNIGHT = f"{date.today() - timedelta(days=10)}..{date.today() + timedelta(days=3)}"


def test_the_first_screen_holds_the_meeting(page, address):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{address}/review?period={FORTNIGHT}")
    expect(page.locator(".card.action")).to_have_count(3)
    parts = [fact(page, label) for label in ("Against plan", "Against the period before", "Forecast")]
    for part in (*parts, page.locator(".review-why"), page.locator(".js-plotly-plot"), *page.locator(".action").all()):
        expect(part).to_be_in_viewport(ratio=1)
    expect(page.locator(".review-why h2")).to_have_text("Why it changed")
    action = page.locator(".action").first
    saving = action.locator(".saving b").inner_text().strip()
    click(page, action.get_by_role("link", name="See the replay"))
    expect(page.locator(".st-key-trial_sentence")).to_contain_text(saving)
    go_to(page, "Waste")
    click(page, page.locator(".st-key-losses").get_by_role("link").first)
    click(page, page.locator(".st-key-waste").get_by_role("link").first)
    expect(page.locator(".turn.selected")).to_be_in_viewport()


def test_the_questions_that_need_gates_advisors_and_many_runs(page, address):
    page.goto(f"{address}/review?period={FORTNIGHT}")
    go_to(page, "Why spend changed")
    expect(page.get_by_text("The largest cause is")).to_be_visible()
    go_to(page, "Results")
    expect(fact(page, "Cost per accepted item")).to_contain_text(re.compile(r"\$\d.*failures included", re.DOTALL))
    go_to(page, "Advisor")
    for label in ("Share of spend", "Passed with it", "Passed without it"):
        expect(fact(page, label)).to_contain_text("%")
    go_to(page, "Caps")
    expect(page.get_by_role("columnheader", name="Suggested cap")).to_be_visible()
    go_to(page, "What if")
    page.get_by_label("Cap a run at, in dollars").fill("0.01")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The cap would have stopped")).to_be_visible()
    expect(page.locator("[class*=st-key-changed] tbody tr").first).to_contain_text("$")


def test_from_a_team_to_what_finance_keeps(page, address, tmp_path):
    page.goto(f"{address}/review?tab=spend&by=team&rewrites=2")
    click(page, page.locator(".st-key-breakdown").get_by_role("link", name="search"))
    page.wait_for_url(
        lambda url: all(part in url for part in ("filter=team%3Dsearch", "period=20", "tz=UTC", "rewrites=2"))
    )
    go_to(page, "Summary")
    expect(page.get_by_text("Only team search").first).to_be_visible()
    spent = page.locator(".fact .value").first.inner_text()

    go_to(page, "Finance")
    with page.expect_download() as rows:
        page.get_by_role("button", name="Spend rows as CSV").click()
    assert f"${sum(Decimal(row['usd']) for row in csv.DictReader(rows.value.path().open())):.2f}" == spent
    with page.expect_download() as report:
        page.get_by_role("button", name="Download the review").click()
    report.value.save_as(tmp_path / "review.html")

    page.context.set_offline(True)
    page.goto((tmp_path / "review.html").as_uri())
    expect(page.locator(".review-sheet .fact .value").first).to_have_text(spent)
    expect(page.locator(".review-sheet .action").first).to_be_visible()
    expect(page.locator("footer")).to_contain_text("in UTC. List prices in US dollars")
    page.evaluate("document.querySelectorAll('body > :not(.review-sheet)').forEach((each) => each.remove())")
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(prefer_css_page_size=True))) == 1


def test_the_questions_on_the_real_recordings(page, served, address, reference):
    served.load(reference / "traces/managed-agents", reference / "traces/claude-code")
    served.store.settings_path.write_text('[[plan]]\nperiod = "month"\nusd = 10\n\n[[discount]]\npercent = 50\n')
    august = served.value("SELECT round(sum(usd), 2) FROM spend WHERE strftime(spent_at, '%Y-%m') = '2026-08'")
    page.goto(f"{address}/review?period=2026-08")
    settle(page)
    expect(fact(page, "Spent, at list price")).to_contain_text(f"${august}")
    expect(fact(page, "Against plan")).to_contain_text("of $10.00; ran out on 10 August")
    expect(page.locator(".trust").last).to_contain_text("Confirmed by the platform: $")
    expect(page.locator(".st-key-actions")).to_contain_text("No change that Burnline can replay")
    go_to(page, "Spend")
    expect(page.locator(".token-costs")).to_contain_text("Cache reads")
    expect(page.locator(".st-key-runs tbody tr").first).to_contain_text("$19.28")
    go_to(page, "What if")
    expect(fact(page, "At your discount")).to_contain_text(f"${august} → ")
    expect(page.locator(".st-key-models")).to_contain_text("claude-haiku")
    go_to(page, "Waste")
    click(page, page.locator(".st-key-waste").get_by_role("link").first)
    expect(page.locator(".finding").filter(has_text="Cache rewrite")).to_contain_text("$2.73")


def test_why_the_bill_differs_and_what_each_team_pays(page, address):
    page.goto(f"{address}/review?tab=bill")
    settle(page)
    billed = fact(page, "Billed").locator(".value").inner_text()
    expect(page.locator(".st-key-bridge tr").last).to_contain_text(billed)
    expect(page.locator("[class*=st-key-statements] tr").last).to_contain_text(billed)
    expect(page.get_by_test_id("stCode")).to_contain_text("burnline pull sesn_")
    click(page, page.get_by_role("link", name="Billed, with no trace"))
    expect(page.locator(".st-key-untraced_models")).to_contain_text("claude-haiku-4-5")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as .xlsx").click()
    with download.value.path().open("rb") as file:
        summary = {row[0]: row[1] for row in openpyxl.load_workbook(file)["Summary"].values}
    assert f"${summary['Billed']:,.2f}" == billed


def test_a_plan_is_set_and_a_month_closed_without_a_file(page, served, address):
    served.load_records([session(), *call(1, MILLION), idle(2)])  # $3 on 10 November
    served.load_records([session(id="sesn_02"), *call(25 * 86_400, 1000)])  # $0.003 in December
    served.store.settings_path.write_text("# Agreed with finance\n[[discount]]\npercent = 0  # for now\n")
    page.goto(f"{address}/review")
    expect(page.get_by_role("heading", name="November 2026")).to_be_visible()
    assert page.locator(".views nav a").count() <= 6
    click(page, page.get_by_role("link", name="Set a plan"))
    page.get_by_role("spinbutton", name="Plan for all spend").fill("12")
    page.get_by_role("button", name="Save the plan").click()
    expect(page.locator(".st-key-plans")).to_contain_text("$12.00")
    assert served.store.settings_path.read_text().startswith("# Agreed with finance\n[[discount]]\npercent = 0  # for")
    go_to(page, "Summary")
    expect(fact(page, "Against plan")).to_contain_text("25%")
    click(page, page.get_by_role("link", name="Close the period"))
    page.get_by_role("button", name="Close November 2026").click()
    page.get_by_role("button", name="Keep today's figures").click()
    expect(page.get_by_role("heading", name="As closed, and today")).to_be_visible()
    assert served.one("SELECT period, list_usd FROM closings") == {"period": "2026-11", "list_usd": 3}
