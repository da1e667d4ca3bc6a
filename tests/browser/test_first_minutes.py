"""From an empty store to one's own sessions, and links, notes and small screens."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from ingest.samples import SAMPLE_FOLDERS
from tests.support.browser import click, go_to, settle
from tests.support.events import MILLION, call, event, line, said, session, tokens, typed


@pytest.fixture
def own_folder(scratch_home):
    (folder := scratch_home / ".claude" / "projects" / "shop").mkdir(parents=True)
    lines = (typed(0, content="Fix the basket"), said(1, tokens(MILLION)))
    (folder / "s1.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in lines))
    yield
    shutil.rmtree(scratch_home / ".claude")


def test_a_folder_is_read_after_a_click_and_the_samples_ticks_go(page, served, address, own_folder):
    page.goto(address)
    page.get_by_role("checkbox").first.click()
    expect(page.get_by_role("button", name="Tick one more")).to_be_visible()
    assert not served.path.exists()
    page.get_by_role("button", name="Load my Claude Code sessions from ~/.claude/projects").click()
    expect(page.locator(".brief .cost")).to_have_text("$3.00")
    go_to(page, "Tree")
    expect(page.get_by_role("link", name="Graph")).to_have_count(0)
    go_to(page, "Traces")
    expect(page.locator(".st-key-traces tbody tr")).to_contain_text(re.compile("Fix the basket.*claude-sonnet", re.S))
    expect(page.get_by_role("button", name="Load more")).to_be_visible()
    expect(page.get_by_role("button", name="Tick one more").or_(page.locator("input[type=file]"))).to_have_count(0)


def test_the_same_link_opens_the_same_turn_again_and_the_page_fits_a_phone(page, served, address):
    served.load(SAMPLE_FOLDERS[0] / "over-budget.jsonl")
    page.goto(f"{address}/overview")
    for _ in range(2):
        click(page, page.get_by_role("link", name="the most expensive call"))
        expect(page.locator(".turn.selected")).to_be_in_viewport()
        page.get_by_role("button", name="Previous page").click()
        expect(page.locator(".turn.selected")).to_have_count(0)
        while "overview" not in page.url:
            page.go_back()
        settle(page)
    page.set_viewport_size({"width": 390, "height": 800})
    findings, tables = (page.locator(".overview > section").nth(n) for n in (0, 1))
    page.wait_for_function("document.querySelector('.finding').offsetWidth > 340")
    assert tables.bounding_box()["y"] >= findings.bounding_box()["y"] + findings.bounding_box()["height"]


def test_a_hit_in_another_trace_opens_among_its_neighbours_and_takes_a_note(page, served, address):
    needle = event("user.message", 3, content=[{"type": "text", "text": "a needle"}])
    served.load_records([session(id="other"), *call(1, 10), needle, *call(5, 10)])
    served.load_records([session(), *call(1, 10)])
    page.goto(f"{address}/events?trace=sesn_01&q=needle&everywhere=true")
    click(page, page.get_by_role("link", name="Open in its trace"))
    expect(page.locator(".turn")).to_have_count(3)
    page.locator(".turn.selected").get_by_role("link", name="JSON").click()
    page.get_by_label("Write a note on this event").fill("Why here?")
    page.get_by_role("button", name="Save note").dblclick(delay=150)
    page.get_by_role("link", name="Delete").click()
    expect(page.get_by_text("nothing was saved")).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("link", name="Delete")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(page.locator(".turn.selected .note")).to_contain_text("Why here?")


def test_a_click_shows_its_details_within_the_window(page, served, address):
    checks = [line("check", "gate", n, item=f"item-{n:02}", round=0, passed=True) for n in range(20)]
    steps = [line(f"step-{n}", kind, 30 + n) for n in range(20) for kind in ("node_start", "node_end")]
    served.load_records([line("check", "node_start"), *checks, line("check", "node_end", 25), *steps])
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{address}/gates")
    click(page, page.get_by_role("link", name="item-02"))
    expect(page.locator(".st-key-history h2")).to_have_text("item-02")
    expect(page.locator(".st-key-history .card")).to_be_in_viewport(ratio=1)
    go_to(page, "Graph")
    click(page, page.locator(".graph .leaf").filter(has_text="step-19"))
    expect(page.locator(".graph-choice")).to_contain_text("step-19")
    expect(page.locator(".graph-choice")).to_be_in_viewport(ratio=1)
