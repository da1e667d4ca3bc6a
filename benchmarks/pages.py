"""From a click on a page's name to that page being drawn in Chromium."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from playwright.sync_api import Page

from benchmarks.browser import browser_page
from benchmarks.measure import Result
from burnline.store.database import Store
from ingest.load.paths import load_paths
from sample_traces.simulator import Outcome, Phase, SessionPlan, Subagent, Workflow, json_lines, simulate_session
from tests.support.browser import NAVIGATION, free_port, go_to, serving, settle, wait_until_up, way_to

_ROUNDS = 7
# Each trace, and the most that its slowest page may take beside the bare one.
TRACES = {
    "200 calls": (SessionPlan(calls=85, subagents=(Subagent("scout", calls=20),), outcome=Outcome()), 2.5),
    "5,000 calls": (SessionPlan(workflow=Workflow(phases=(Phase("Work", 50, 100),)), outcome=Outcome()), 4),
    "100,000 events, 1,000 threads": (
        SessionPlan(workflow=Workflow(phases=(Phase("Work", 1000, 24),)), outcome=Outcome()),
        5,
    ),
}
# What is drawn last on each page.
_DRAWN = {
    "Overview": ".overview",
    "Tree": ".details .turn",
    "Nodes": ".st-key-tools .bl table",
    "Gates": ".st-key-history .card",
    "Budget": ".st-key-burn .scatterlayer .trace",
    "Timeline": ".bl-timeline[data-drawn]",
    "Transcript": ".st-key-turns .turn",
    "Graph": "svg.graph",
    "Context": "body:has(.st-key-profile .slice) .st-key-context_chart .scatterlayer .trace",
    "Compare": ".st-key-item_changes table",
}
# The mean time of a frame, while the wheel zooms in and out again by a notch a frame.
_ZOOM = """async (canvas) => {
    const { x, y, width } = canvas.getBoundingClientRect();
    const timeline = canvas.closest(".bl-timeline"), seen = new Set(), began = performance.now();
    for (let frame = 0; frame < 60; frame++) {
        const wheel = { deltaY: frame < 30 ? -60 : 60, clientX: x + width / 2, clientY: y + 100, bubbles: true };
        canvas.dispatchEvent(new WheelEvent("wheel", wheel));
        await new Promise(requestAnimationFrame);
        seen.add(timeline.dataset.drawn);
    }
    if (seen.size < 10) throw new Error("The timeline did not zoom");
    return (performance.now() - began) / 60000;
}"""


def run(folder: Path) -> Iterator[Result]:
    store = Store.at(folder / "store.duckdb")
    trace_ids = add_traces(folder, store)
    baseline = _bare_seconds()
    for name, pages in page_seconds([store], trace_ids)[0].items():
        slowest = max(pages, key=pages.__getitem__)
        yield Result(f"{name}: {slowest}", pages[slowest], "s", baseline, TRACES[name][1])
        yield Result("  the median page", median(pages.values()), "s", baseline)
    small, *_, large = _frame_seconds(store, trace_ids)
    yield Result("A timeline's frame, 100,000 events to 200 calls", large, "s", small, 2)


def _frame_seconds(store: Store, trace_ids: dict[str, str]) -> Iterator[float]:
    with serving("serve", "--db", store.path) as address, browser_page() as page:
        for trace_id in trace_ids.values():
            page.goto(f"{address}/time?trace={trace_id}")
            page.wait_for_selector(_DRAWN["Timeline"])
            yield page.locator(".bl-timeline canvas").evaluate(_ZOOM)


def add_traces(folder: Path, store: Store) -> dict[str, str]:
    trace_ids = {}
    for seed, (name, (plan, _)) in enumerate(TRACES.items()):
        path = folder / f"trace-{seed}.jsonl"
        path.write_text(json_lines(simulate_session(plan, seed).recording()))
        (trace_ids[name],) = load_paths(store, [path]).trace_ids
    return trace_ids


def page_seconds(stores: list[Store], trace_ids: dict[str, str]) -> list[dict[str, dict[str, float]]]:
    """The stores take turns, so that a change in the machine's speed reaches them all alike."""
    seconds = [{} for _ in stores]
    with ExitStack() as stack:
        addresses = [stack.enter_context(serving("serve", "--db", store.path)) for store in stores]
        first = stack.enter_context(browser_page())
        tabs = [first, *(first.context.browser.new_page(viewport=first.viewport_size) for _ in stores[1:])]
        for name, trace_id in trace_ids.items():
            for tab, address in zip(tabs, addresses, strict=True):
                tab.goto(f"{address}/compare?trace={trace_id}")
                tab.wait_for_selector(_DRAWN["Compare"])
            rounds = [[_visit_all(tab) for tab in tabs] for _ in range(_ROUNDS)]
            for found, visits in zip(seconds, zip(*rounds, strict=True), strict=True):
                found[name] = {title: median(each[title] for each in visits) for title in _DRAWN}
    return seconds


def _visit_all(page: Page) -> dict[str, float]:
    seconds = {title: _click(page, title, drawn) for title, drawn in _DRAWN.items()}
    settle(page)
    return seconds


def _click(page: Page, title: str, drawn: str) -> float:
    settle(page)
    for tab in way_to(title)[:-1]:
        go_to(page, tab)
    link = page.locator(NAVIGATION).filter(has_text=title).last
    link.hover()
    began = time.perf_counter()
    link.dispatch_event("click")
    page.wait_for_function("(drawn) => document.querySelector(drawn)", arg=drawn)
    return time.perf_counter() - began


def _bare_seconds() -> float:
    port, script = free_port(), Path(__file__).with_name("bare_page.py")
    options = ["--server.headless=true", "--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
    command = [sys.executable, "-m", "streamlit", "run", str(script), f"--server.port={port}", *options]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
        browser_page() as page,
    ):
        try:
            wait_until_up(f"http://127.0.0.1:{port}", server)
            page.goto(f"http://127.0.0.1:{port}")
            times = []
            for _ in range(_ROUNDS):
                times.append(_click(page, "Chart", ".barlayer .point"))
                _click(page, "Start", "body:not(:has(.barlayer))")
            return median(times)
        finally:
            server.terminate()
