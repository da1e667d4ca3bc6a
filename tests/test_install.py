"""The package as users get it: installed in a clean environment, and run away from the checkout."""

import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import go_to, serving
from tests.support.checkout import REPOSITORY


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """Both routes build the same metadata, so the second finds the dependencies that the first installed."""
    run(sys.executable, "-m", "venv", folder := tmp_path_factory.mktemp("env"))
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_burnline_has_everything(page, environment, tmp_path, route):
    if route == "wheel":
        run("git", "clone", "--quiet", REPOSITORY, tmp_path / "clone")
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", tmp_path / "clone")
    package = next((tmp_path / "dist").iterdir()) if route == "wheel" else f"git+{REPOSITORY.as_uri()}"
    run(environment / "bin/pip", "uninstall", "--quiet", "--yes", "burnline")
    run(
        environment / "bin/pip",
        "install",
        "--quiet",
        "--no-compile",
        "--constraint",
        REPOSITORY / "constraints.txt",
        package,
    )
    burnline, elsewhere = environment / "bin/burnline", tmp_path / "elsewhere"
    elsewhere.mkdir()

    with serving(
        "serve", command=[burnline], env={"XDG_CACHE_HOME": str(tmp_path / "cache")}, cwd=elsewhere
    ) as address:
        page.goto(f"{address}/budget")
        expect(page.get_by_role("heading", name="over budget (synthetic)")).to_be_visible(timeout=90_000)
        expect(page.locator(".js-plotly-plot .legend")).to_be_visible()
        expect(page.get_by_test_id("stApp")).to_have_css("color", "rgb(27, 35, 48)")
        go_to(page, "Review")
        with pytest.raises(httpx.ConnectError):  # it would answer here if it listened on every address
            httpx.get(address.replace("127.0.0.1", "127.0.0.2"), trust_env=False)

    (demo,) = (tmp_path / "cache").glob("burnline/*/demo.duckdb")
    run(burnline, "report", "synthetic-priced", "-o", "report.html", "--db", demo, cwd=elsewhere)
    assert "CHG-204 is stuck" in (elsewhere / "report.html").read_text()
