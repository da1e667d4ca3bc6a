"""A real dashboard on loopback, and Chromium to drive it."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx
from playwright.sync_api import expect

from burnline.present.across.review import tabs as review
from burnline.present.trace import header
from tests.support.command import BURNLINE

NAVIGATION = "[data-testid=stTopNavLink]:visible, .views nav a, .sections a"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(*arguments, command=(BURNLINE,), env=None, cwd=None, port=None):
    """Yields the dashboard's address."""
    port = port or free_port()
    server = subprocess.Popen(
        [*command, *map(str, arguments), "--port", str(port), "--no-browser"],
        stdout=subprocess.DEVNULL,
        env=os.environ | (env or {}),
        cwd=cwd,
    )
    address = f"http://127.0.0.1:{port}"
    try:
        wait_until_up(address, server)
        yield address
    finally:
        server.terminate()
        server.wait(30)


def wait_until_up(address, server):
    deadline = time.monotonic() + 120
    while True:
        try:
            httpx.get(f"{address}/_stcore/health", trust_env=False)
            return
        except httpx.TransportError:
            assert server.poll() is None and time.monotonic() < deadline, "the dashboard did not start"
            time.sleep(0.1)


def settle(page):
    """Wait for the run that is under way to end, and check that it did not fail."""
    # The links come from the script, so they show that a run has begun.
    expect(page.locator("a[aria-current=page]").last).to_be_attached()
    expect(page.locator("[data-test-script-state=notRunning]:not(:has([data-stale=true]))")).to_be_attached()
    expect(page.get_by_test_id("stException")).to_have_count(0)


def go_to(page, title):
    """Click a place or a tab. For a section, first the tab that holds it."""
    for name in way_to(title):
        link = page.locator(NAVIGATION).get_by_text(name, exact=True).locator("xpath=ancestor-or-self::a").last
        link.click()
        expect(link).to_have_attribute("aria-current", "page")
        settle(page)


def way_to(title):
    tabs = header.TABS | review.TABS
    return [title] if title in tabs else [*(tab for tab, own in tabs.items() if title in own.values()), title]


def click(page, target):
    """Click something that leads to another address, and wait until that is drawn."""
    before = page.url
    target.click()
    page.wait_for_url(lambda url: url != before)
    settle(page)


def fact(page, label):
    return page.locator(".fact").filter(has=page.get_by_text(label, exact=True))
