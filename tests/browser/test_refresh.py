"""Pages that follow a growing trace, behind a slow connection, and the alerts on them."""

import json
import socket
import threading
import time
from contextlib import contextmanager, suppress
from itertools import count
from queue import SimpleQueue

import httpx
import pytest
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests.support.alerting import Live, now, rules, spend, started
from tests.support.browser import click, fact, go_to, serving, settle
from tests.support.events import line
from tests.support.tails import Stepped


@contextmanager
def delayed(address, seconds):
    """The same server behind a relay on loopback that holds everything back, both ways."""
    listener = socket.create_server(("127.0.0.1", 0))

    def relay(source, target):
        held = SimpleQueue()

        def pass_on():
            with suppress(OSError), target:
                for due, data in iter(held.get, None):
                    time.sleep(max(due - time.monotonic(), 0))
                    target.sendall(data)

        threading.Thread(target=pass_on, daemon=True).start()
        with suppress(OSError):
            while data := source.recv(1 << 20):
                held.put((time.monotonic() + seconds, data))
        held.put(None)

    def accept():
        with suppress(OSError):
            while True:
                near = listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", httpx.URL(address).port))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=relay, args=ends, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def growing(served, tmp_path):
    """A run that gains a call every few tenths of a second, beside some that have ended."""
    ended = [(started(run), spend(1, run=run), line(None, "run_end", now(), run, verdict="failed")) for run in "abcde"]
    served.load_records([record for run in ended for record in run])
    (log := tmp_path / "run.jsonl").write_text(json.dumps(started()) + "\n")
    tail, stop = Stepped(served, log), threading.Event()
    tail.catch_up()

    def grow():
        while not stop.wait(0.3):
            with log.open("a") as file:
                file.write(json.dumps(spend(0.01)) + "\n")
            tail.catch_up()

    (thread := threading.Thread(target=grow)).start()
    yield
    stop.set()
    thread.join()
    tail.kill()


def counted_runs(page):
    runs = []

    def note(frame):
        if ForwardMsg.FromString(frame).HasField("script_finished"):
            runs.append(frame)

    page.on("websocket", lambda connection: connection.on("framereceived", note))
    return runs


def wait_for_runs(page, runs, number):
    wanted = len(runs) + number
    for tries in count():
        if len(runs) >= wanted:
            return
        assert tries < 600, "the page was not drawn again"
        page.wait_for_timeout(100)


def test_a_page_runs_again_only_for_its_own_data(page, served, address):
    served.load_records([started(), spend(1)])
    runs = counted_runs(page)
    page.goto(f"{address}/overview?trace=run-1")
    settle(page)
    before = len(runs)
    served.load_records([started("other"), spend(1, run="other")])
    page.wait_for_timeout(3000)
    assert len(runs) == before
    served.load_records([spend(1, 1)])
    expect(fact(page, "Cost")).to_contain_text("$6.00")
    settle(page)
    assert len(runs) == before + 1


def test_a_page_goes_on_after_its_server_restarts(page, store):
    store.load_records([started(), spend(1)])
    with serving("serve", "--db", store.path) as address:
        page.goto(f"{address}/overview?trace=run-1")
        settle(page)
    with serving("serve", "--db", store.path, port=httpx.URL(address).port):
        store.load_records([spend(1, 1)])
        expect(fact(page, "Cost")).to_contain_text("$6.00")


def test_no_click_and_no_download_is_lost_on_a_growing_trace(page, address, growing):
    runs = counted_runs(page)
    with delayed(address, 0.25) as slow:
        page.goto(f"{slow}/overview?trace=run-1")
        for title, view in (("Budget", "budget"), ("Tree", "threads"), ("Nodes", "nodes")):
            link = page.locator(".views nav a").filter(has_text=title)
            link.hover()
            page.mouse.down()
            wait_for_runs(page, runs, 2)
            page.mouse.up()
            expect(link).to_have_attribute("aria-current", "page")
            wait_for_runs(page, runs, 2)
            expect(page).to_have_url(f"{slow}/{view}?trace=run-1")

        answers = []
        page.route("**/media/*", lambda route: (answers.append(route.request.url), route.abort()))
        page.on("download", lambda download: answers.append(download.url))
        page.get_by_role("button", name="Download CSV").click()
        wait_for_runs(page, runs, 4)
        assert httpx.get(answers[0], trust_env=False).status_code == 200


def test_a_review_keeps_its_choices_while_it_is_drawn_again(page, address, growing):
    runs = counted_runs(page)
    with delayed(address, 0.25) as slow:
        page.goto(f"{slow}/review?tab=what_if")
        cap = page.get_by_label("Cap a run at, in dollars")
        cap.fill("7")
        wait_for_runs(page, runs, 2)
        expect(cap).to_have_value("7")
        cap.press("Enter")
        page.get_by_role("combobox", name="Agents on").click()
        page.get_by_role("option").nth(1).click()
        page.wait_for_url(lambda url: "agent_on=" in url)
        page.get_by_text("week", exact=True).click()
        page.wait_for_url(lambda url: "-W" in url)
        settle(page)
        expect(page.locator(".sections a[aria-current=page]")).to_have_text("What if")
        assert "agent_on=" in page.url


def test_an_address_that_is_wrong_has_a_way_out(page, served, address):
    served.load_records([started(), spend(1)])
    page.goto(f"{address}/review?period=December+2026")
    page.get_by_role("button", name="Open the page without these choices").click()
    expect(fact(page, "Spent, at list price")).to_be_visible()


def test_an_alert_stays_until_it_is_acknowledged_and_then_has_a_history(page, served, address, tmp_path, monkeypatch):
    live = Live(served, tmp_path / "logs", monkeypatch)
    live.start(rules({"name": "rate", "usd_per_minute": 5}, {"name": "dear", "usd": 5}))
    live.write(started("unpriced"), spend(1, run="unpriced", model="in-house"))
    for run in ("run-1", "run-2", "run-3"):
        live.write(started(run, -30), spend(2, run=run), line("work", "node_end", now(), run))
    live.wait(minutes=3)
    live.tail.kill()

    page.goto(address)
    expect(page.locator(".card.alert")).to_have_count(4)
    expect(page.locator(".card.alert").filter(has_text="cannot judge")).to_have_count(0)
    row = page.locator(".st-key-traces tr").filter(has_text="run-1")
    expect(row).to_contain_text("dear, rate")
    click(page, row.get_by_role("link"))
    expect(page.locator(".card.alert").filter(has_text="No longer firing")).to_contain_text("over $5.00 a minute")
    expect(page.get_by_text("No rule found anything wrong")).to_have_count(0)
    go_to(page, "Budget")
    labels = page.locator(".js-plotly-plot .textpoint")
    expect(labels).to_have_count(1)
    expect(labels).to_have_text("dear, rate")

    go_to(page, "Traces")
    page.get_by_role("link", name="See all alerts").click()
    states = page.locator(".alert-history .badge")
    expect(states).to_have_count(8)
    assert sorted(states.all_inner_texts()) == ["cleared"] * 3 + ["firing"] * 3 + ["notice"] * 2
    page.get_by_role("link", name="Acknowledge").first.click()
    page.get_by_role("button", name="Acknowledge all 7").click()
    expect(page.get_by_role("link", name="Acknowledge")).to_have_count(0)
    expect(states).to_have_count(8)
    go_to(page, "Traces")
    expect(page.locator(".card.alert")).to_have_count(0)
