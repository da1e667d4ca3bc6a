"""The dashboard in Chromium, from an empty store to each page of a dropped file."""

import csv
import shutil

import httpx
import pytest
from playwright.sync_api import expect

from ingest.samples import SAMPLE_FOLDERS
from tests.support.browser import go_to, settle

SESSIONS, RUNS = SAMPLE_FOLDERS


def drop(page, address, *files):
    page.goto(address)
    page.locator("input[type=file]").set_input_files(files)
    page.wait_for_url("**trace=*")
    settle(page)


def test_a_dropped_session_on_every_page(page, address, served, tmp_path):
    page.goto(address)
    expect(page.get_by_text("the traces below are synthetic samples")).to_be_visible()
    expect(page.get_by_text("Dependency upgrade, healthy (synthetic)")).to_be_visible()

    drop(page, address, shutil.copy(SESSIONS / "over-budget.jsonl", tmp_path / "any name.txt"))
    assert served.value("SELECT count(*) FROM traces") == 1, "the samples must stay out of the user's store"

    go_to(page, "Traces")
    page.get_by_role("cell", name="paused").click()
    page.wait_for_url("**trace=sesn_*")
    expect(page.get_by_role("heading", name="Findings")).to_be_visible()

    go_to(page, "Tree")
    expect(page.get_by_text("phase guessed").first).to_be_visible()
    page.get_by_label("Fold or unfold migrate-packages").click()
    expect(page.locator(".tree").get_by_text("survey-worker")).to_have_count(0)
    page.locator(".tree").get_by_role("link", name="lockfile-resolver").click()
    expect(page.get_by_role("heading", name="lockfile-resolver")).to_be_visible()
    expect(page.get_by_text("From the primary").first).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="lockfile-resolver")).to_be_visible()

    go_to(page, "Nodes")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    by_node = {row["node_id"]: row for row in csv.DictReader(download.value.path().read_text().splitlines())}
    assert {
        int(row["depth"]) - int(by_node[row["parent_id"]]["depth"]) for row in by_node.values() if row["parent_id"]
    } == {1}
    assert (by_node["root"]["own_calls"], by_node["root"]["calls"]) == ("0", "148")
    page.get_by_role("radio", name="model").click()
    expect(page.get_by_role("cell", name="claude-fable-5-1")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    by_model = {row["name"]: row for row in csv.DictReader(download.value.path().read_text().splitlines())}
    assert by_model["claude-fable-5-1"]["own_usd"] == "5.04396"

    go_to(page, "Gates")
    expect(page.get_by_text("Ran out of rounds").first).to_be_visible()
    expect(page.get_by_text("repeated").first).to_be_visible()

    go_to(page, "Budget")
    expect(page.locator(".brief .cost")).to_contain_text("$15.01")
    expect(page.locator(".legend").get_by_text("Advisor")).to_be_visible()


def test_the_console_download_shows_its_burn_and_four_stops(page, address, reference):
    drop(page, address, *(reference / "traces/managed-agents/console").glob("*.json"))
    go_to(page, "Budget")
    expect(page.locator(".brief .cost")).to_contain_text("$19.28")
    expect(page.locator(".fact", has_text="Budget stops").locator(".value")).to_have_text("4")
    expect(page.locator(".legend").get_by_text("Budget stop")).to_be_visible()
    top = page.evaluate(
        """() => document.querySelector('.js-plotly-plot').data
            .filter(series => series.stackgroup).reduce((sum, series) => sum + series.y.at(-1), 0)"""
    )
    assert round(top, 2) == 19.28


def test_an_unpriced_run_burns_tokens_until_a_model_is_named(page, address):
    drop(page, address, *(RUNS / "every-exit").iterdir())
    go_to(page, "Budget")
    expect(page.get_by_role("heading", name="Token burn")).to_be_visible()
    page.get_by_role("button", name="Price it").click()
    expect(page.get_by_text("Choose a model first")).to_be_visible()
    page.get_by_role("combobox", name="Model").fill("claude-sonnet-4-6")
    page.get_by_role("option", name="claude-sonnet-4-6").click()
    page.get_by_role("button", name="Price it").click()
    # 68,350 tokens, 80% at $3 and 20% at $15 a million.
    expect(page.locator(".brief .cost")).to_contain_text("$0.37 (assumed)")
    go_to(page, "Overview")
    expect(page.get_by_text("assumed to be 80% input")).to_be_visible()


def test_a_file_that_is_no_trace_gets_a_sentence(page, address, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("not a trace\n")
    page.goto(address)
    page.locator("input[type=file]").set_input_files(notes)
    expect(page.get_by_text("notes.txt is not a trace that Burnline can read")).to_be_visible()


@pytest.mark.parametrize(("host", "status"), [("localhost", 101), ("rebound.example", 403)])
def test_only_its_own_host_names_get_a_session(address, host, status):
    handshake = {
        "Host": host,
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "c2l4dGVlbiBieXRlIGtleQ==",
    }
    with httpx.stream("GET", f"{address}/_stcore/stream", headers=handshake, trust_env=False) as response:
        assert response.status_code == status
