"""The Review page on the demo store."""

import csv
from decimal import Decimal

from playwright.sync_api import expect

from tests.support.browser import serving, settle


def test_from_the_headline_to_a_post_mortem(page, store, tmp_path):
    with serving("serve", "--db", store.path) as address:
        page.goto(f"{address}/review?by=team&rewrites=2")
        expect(page.get_by_text("The largest cause is cache use")).to_be_visible()
        page.locator(".st-key-breakdown").get_by_role("link", name="search").click()
        page.wait_for_url("**filter=team%3Dsearch*")
        expect(page.get_by_text("Only team search").first).to_be_visible()
        page.reload()
        settle(page)
        spent = page.locator(".fact .value").first.inner_text()
        assert "period=20" in page.url
        assert "tz=UTC" in page.url
        assert "rewrites=2" in page.url

        with page.expect_download() as rows:
            page.get_by_role("button", name="Spend rows as CSV").click()
        assert f"${sum(Decimal(row['usd']) for row in csv.DictReader(rows.value.path().open())):.2f}" == spent
        with page.expect_download() as report:
            page.get_by_role("button", name="Download the review").click()
        report.value.save_as(tmp_path / "review.html")

        page.get_by_label("Trial cap").fill("0.01")
        page.keyboard.press("Enter")
        expect(page.get_by_text("A cap of $0.01 would have stopped")).to_be_visible()
        page.locator(".st-key-waste").get_by_role("link").first.click()
        expect(page.locator(".finding").filter(has_text="Cache rewrite")).to_be_visible()

    page.context.set_offline(True)
    page.goto((tmp_path / "review.html").as_uri())
    expect(page.locator(".fact .value").first).to_have_text(spent)
    expect(page.locator("footer")).to_contain_text("in UTC. List prices in US dollars")
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
