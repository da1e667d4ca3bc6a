import os
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest

from tests.support.browser import serving
from tests.support.checkout import REPOSITORY, need
from tests.support.command import BURNLINE, run_here
from tests.support.stores import TestStore


@pytest.fixture(autouse=True, scope="session")
def scratch_home(tmp_path_factory):
    """No test touches the user's own store, settings or key, or depends on the machine's zone."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name
            for name in os.environ
            if name.startswith(("BURNLINE_", "ANTHROPIC_", "CLAUDE_CONFIG", "CODEX_", "GEMINI_", "COPILOT_"))
        ]:
            patch.delenv(name)
        patch.setenv("BURNLINE_DB", str(home / "default.duckdb"))
        patch.setenv("XDG_CACHE_HOME", str(home / "cache"))
        patch.setenv("HOME", str(home))
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield home


@pytest.fixture(scope="session")
def reference():
    """The folder of third-party recordings, which is kept outside the repository."""
    folder = Path(os.environ.get("REFERENCE_DIR", REPOSITORY.parent / "shared"))
    need((folder / "traces").is_dir(), "the reference recordings; set REFERENCE_DIR")
    return folder


@pytest.fixture
def store(tmp_path):
    return TestStore(tmp_path / "store")


@pytest.fixture
def burnline(store):
    """Runs the command on this test's store, in this process."""
    return partial(run_here, db=store.path)


@pytest.fixture
def burnline_process(store):
    """The same in a process of its own, to test its limits, descriptors, imports or all that it prints."""

    def run(*arguments, **options):
        command = [BURNLINE, *map(str, arguments), "--db", str(store.path)]
        options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    return run


@pytest.fixture(scope="session")
def server(tmp_path_factory, scratch_home):
    """One dashboard for all tests. It keeps no store open, so each test can put its own in that place."""
    store = TestStore(tmp_path_factory.mktemp("served"))
    with serving("serve", "--db", store.path) as address:
        yield store.folder, address


@pytest.fixture
def served(server):
    """The store that the dashboard at `address` shows. It starts empty."""
    shutil.rmtree(server[0])
    return TestStore(server[0])


@pytest.fixture
def address(server, served):
    return server[1]


@pytest.fixture(scope="module")
def chromium():
    """While it lasts, Playwright's event loop keeps this thread from running another."""
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    need(program, "Chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """A browser page that fails its test if it asks for anything beyond this machine."""
    context = chromium.new_context(viewport={"width": 1280, "height": 900}, timezone_id="UTC")
    context.set_default_timeout(30_000)
    asked = []
    context.on("request", lambda request: asked.append(request.url))
    yield context.new_page()
    context.close()
    assert [url for url in asked if not url.startswith(("http://127.0.0.1:", "data:", "blob:", "file:"))] == []
