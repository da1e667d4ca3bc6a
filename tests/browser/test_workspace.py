"""The real recordings in Chromium: each question of a post-mortem, and moving about in a trace."""

import re

import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg

from ingest.samples import SAMPLE_FOLDERS
from tests.support.browser import click, fact, go_to, settle
from tests.support.stores import TestStore

CONSOLE = "sesn_01GCNDxoMN7MWiKkATeRvQuZ"
SAMPLE = "sesn_01xzA6s8XpDQr85jTKYs7PXX"
RUN = "run-my34xbev"


@pytest.fixture(scope="module")
def recordings(tmp_path_factory, reference):
    store = TestStore(tmp_path_factory.mktemp("recordings"))
    store.load(*(reference / "traces" / name for name in ("claude-code", "managed-agents", "run-log")), *SAMPLE_FOLDERS)
    return store


@pytest.fixture(autouse=True)
def serve_recordings(served, recordings):
    served.copy_from(recordings)


def visit(page, address, trace_id, view=None):
    """From the list, a trace is one click and any of its views a second."""
    page.goto(f"{address}/?search={trace_id}")
    click(page, page.locator(".st-key-traces").get_by_role("link"))
    if view:
        go_to(page, view)


def finding(page, rule):
    return page.locator(".finding").filter(has_text=rule)


def opens_a_turn(page, target, words):
    click(page, target)
    turn = page.locator(".turn.selected")
    expect(turn).to_contain_text(words)
    expect(turn).to_be_in_viewport()
    assert page.locator(".turn").count() > 1
    page.go_back()
    expect(page.locator(".turn")).to_have_count(0)
    settle(page)


def test_is_it_complete_why_did_it_stop_and_where_did_money_and_time_go(page, address):
    visit(page, address, CONSOLE)
    expect(page.locator(".trust")).to_contain_text(re.compile(r"Complete recording\s+Agrees with the platform"))
    expect(page.locator(".outcome")).to_contain_text("Ended on an error: Could not process image")
    expect(fact(page, "Cost")).to_contain_text("214% of a first cap of $9.00")
    overview = page.locator(".overview")
    for words in ("Spending was steepest from", "Running time", "Waiting for the next message", "Budget pause"):
        expect(overview).to_contain_text(words)
    opens_a_turn(page, overview.get_by_role("link", name="Go there"), "Model call")
    opens_a_turn(
        page, finding(page, "Budget reached").get_by_role("link", name="stop 1"), "Budget stop at $9.03, cap $9.00"
    )

    go_to(page, "Budget")
    stops = page.locator(".st-key-pauses tbody tr")
    expect(stops).to_have_count(4)
    expect(stops.first).to_contain_text(re.compile(r"\$9.00\s*\$9.03\s*\$0.03.*\$13.93", re.DOTALL))
    opens_a_turn(page, stops.last, "cap $19.16")
    expect(page.locator(".st-key-burn .scatterlayer .trace").first).to_be_visible()
    area = page.locator(".nsewdrag").bounding_box()
    page.mouse.move(area["x"] + area["width"] * 0.6, area["y"] + area["height"] * 0.8, steps=3)
    expect(page.locator(".hoverlayer .legend")).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".turn.selected")).to_contain_text("context")


def test_a_second_click_that_arrives_after_its_page_was_left_leads_to_the_same_place(page, address):
    servers, clicks = [], []

    def keep_clicks(browser):
        servers.append(server := browser.connect_to_server())

        def pass_on(frame):
            if any(each.json_trigger_value for each in BackMsg.FromString(frame).rerun_script.widget_states.widgets):
                clicks.append(frame)
            server.send(frame)

        browser.on_message(pass_on)

    page.route_web_socket("**/stream", keep_clicks)
    page.goto(address)
    links, outcome = page.locator(".st-key-traces tbody a[href^=overview]"), page.locator(".outcome")
    first, second = (f"{address}/{links.nth(number).get_attribute('href')}" for number in (0, 1))
    links.first.click()
    drawn = outcome.element_handle()
    settle(page)

    servers[-1].send(clicks[0])

    drawn.wait_for_element_state("hidden")
    expect(outcome).to_be_visible()
    settle(page)
    expect(page).to_have_url(first)
    go_to(page, "Traces")
    links.nth(1).click()
    expect(page).to_have_url(second)


def test_why_did_calls_cost_more(page, address):
    visit(page, address, CONSOLE, "Context")
    expect(page.locator(".token-costs")).to_contain_text("Cache reads $12.39")
    expect(finding(page, "Context growth")).to_contain_text("from 11,808 to 215,845 tokens")
    opens_a_turn(page, finding(page, "Cache rewrite").get_by_role("link", name="213,488 tokens"), "Model call")
    opens_a_turn(page, page.locator(".st-key-profile .slice", has_text="11,808 tokens"), "Model call")
    visit(page, address, "session-a", "Context")
    expect(finding(page, "Cold start")).to_contain_text("$1.12 of at least $1.24")


def test_who_spent_it_by_the_arrow_keys(page, address):
    visit(page, address, "64f42b5c", "Tree")
    heading, details = page.locator(".details h2"), page.locator(".details")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp"):
        page.keyboard.press(key)
    expect(heading).to_have_text("Count Go files in core")
    expect(fact(page, "Cost")).to_contain_text("9% of the trace")
    for part in (heading, page.locator("tr.selected"), details.locator(".token-costs"), details.locator(".turn").first):
        expect(part).to_be_in_viewport()
    settle(page)
    page.keyboard.press("ArrowRight")
    expect(heading).to_have_text("Model call")
    expect(fact(page, "Context")).to_be_visible()
    page.keyboard.press("ArrowDown")
    expect(details.locator("small").first).to_contain_text("tool call")
    expect(details.locator("details[open]").first).to_contain_text("Result")
    settle(page)
    page.keyboard.press("ArrowLeft")
    expect(heading).to_have_text("Count Go files in core")


def test_did_the_loop_converge_and_how_does_another_run_differ(page, address):
    visit(page, address, RUN, "Gates")
    expect(page.locator(".grid tr.selected")).to_contain_text("No progress")
    expect(page.locator(".st-key-history .card").last).to_contain_text(re.compile("tokens.*repeated", re.DOTALL))
    opens_a_turn(page, page.get_by_role("link", name="In the transcript").last, "Gate, round 1: did not pass")
    go_to(page, "Graph")
    expect(page.locator(".graph .loop")).to_have_count(2)
    click(page, page.locator(".graph .box").filter(has_text="merge"))
    expect(page.locator(".graph .selected")).to_contain_text("merge")
    go_to(page, "Compare")
    expect(page.locator(".chosen")).to_contain_text("merge")
    expect(page.get_by_text("The largest change is in")).to_be_visible()
    page.get_by_role("combobox").click()
    expect(page.get_by_role("option").first).to_be_visible()
    assert {text[:4] for text in page.get_by_role("option").all_inner_texts()} == {"run-"}


def test_was_it_repeating_itself_and_what_did_the_advisor_cost(page, address):
    """No public recording holds a tool loop or an advisor thread."""
    visit(page, address, SAMPLE)
    opens_a_turn(page, finding(page, "Tool loop").get_by_role("link", name="the first call"), "pip install")
    go_to(page, "Budget")
    consulted = page.locator(".st-key-consultations tbody tr")
    expect(consulted).to_have_count(5)
    expect(consulted.first).to_contain_text(re.compile(r"\$0.69.*called", re.DOTALL))
    opens_a_turn(page, consulted.first, "Advisor consulted: claude-fable-5-1, $0.69")


def test_the_trace_the_node_and_the_zone_survive_every_move(page, address):
    page.goto(f"{address}/threads?trace={RUN}&node=step:review&tz=Asia/Tokyo")
    expect(page.locator(".details h2")).to_have_text("review")
    assert page.locator(".st-key-trace_header").bounding_box()["height"] < 110
    for view in ("Transcript", "Timeline", "Nodes", "Review"):
        go_to(page, view)
    click(page, page.locator(".st-key-way_back a"))
    go_to(page, "Overview")
    for _ in range(2):
        expect(page.locator(".chosen")).to_contain_text("review")
        assert (f"trace={RUN}" in page.url, "tz=Asia%2FTokyo" in page.url) == (True, True)
        page.go_back()
        settle(page)


def test_a_tables_page_belongs_to_its_trace(page, address):
    page.goto(f"{address}/events?trace={CONSOLE}")
    page.get_by_role("button", name="Next page").click()
    expect(page.get_by_role("button", name="Previous page")).to_be_enabled()
    page.get_by_role("button", name="Switch").click()
    page.get_by_label("Find a trace").fill("over budget")
    page.keyboard.press("Enter")
    expect(page.locator(".menu a")).to_have_count(1)
    click(page, page.locator(".menu a"))
    expect(page.locator(".turn").first).to_contain_text("Upgrade the shop")


def test_the_list_is_filtered_labelled_and_compared(page, address):
    rows = page.locator(".st-key-traces tbody tr")
    for query, words in (
        ("finding=cold_start", "Cold start"),
        ("waste=3", "Gate stuck"),
        ("from=2026-08-10&to=2026-08-10", "$19.28"),
        ("agent=Exa+assistant", "Quickstart session"),
    ):
        page.goto(f"{address}/?{query}")
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text(words)

    click(page, rows.get_by_role("link"))
    page.get_by_role("button", name="Label").click()
    page.get_by_label("Title").fill("Search trial")
    page.get_by_label("Tags").fill("team=search\nteam=infra")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("give either team=search or team=infra")).to_be_visible()
    page.get_by_label("Tags").fill("team=web")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("heading", name="Search trial")).to_be_visible()
    page.goto(f"{address}/?tag=team%3Dweb")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("Search trial")

    page.goto(f"{address}/?agent=upgrade-lead")
    page.get_by_role("checkbox", name=SAMPLE).click()
    expect(page.get_by_role("checkbox", name=SAMPLE)).to_be_checked()
    expect(page.get_by_role("button", name="Tick one more")).to_be_disabled()
    page.get_by_role("checkbox", checked=False).click()
    click(page, page.get_by_role("button", name="Compare these two"))
    expect(fact(page, "Change in cost")).to_contain_text("$2.16 → $15.01")
