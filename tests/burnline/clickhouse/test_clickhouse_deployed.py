"""ClickHouse as it is deployed: over HTTP, from the command line and in a browser."""

import json
import os
import subprocess
from contextlib import closing

import pytest
from playwright.sync_api import expect

from burnline.clickhouse import versions
from burnline.clickhouse.address import Address
from burnline.clickhouse.store import ClickHouseStore, UnreachableError
from burnline.errors import BurnlineError
from ingest import samples
from ingest.publish import publisher
from ingest.publish.publisher import Publisher
from tests.support.browser import fact, go_to, serving
from tests.support.clickhouse import PASSWORD, Server, reply, spent
from tests.support.command import BURNLINE
from tests.support.events import MILLION, call, idle, session
from tests.support.waiting import eventually


def run(*arguments, password=PASSWORD, start=subprocess.run):
    command = [BURNLINE, *map(str, arguments)]
    return start(
        command,
        env=os.environ | {"CLICKHOUSE_PASSWORD": password},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.mark.same_on_every_clickhouse
def test_the_commands_over_http_through_an_outage_and_a_kill(store, tmp_path):
    store.load_records([session(title="Nightly"), *call(1, MILLION), idle(2)])
    with Server(tmp_path / "chdb", password=PASSWORD) as server:
        url, tried = f"clickhouse://127.0.0.1:{server.server_port}/over_http", []

        def total():
            return run("sql", "SELECT sum(usd) AS usd FROM spend", "--format", "json", "--db", url).stdout

        def drop(query):
            if "_spend" in query:
                tried.append(query)
                raise OSError

        assert "refused the user or the password" in run("publish", url, "--db", store.path, password="wrong").stderr
        server.before_insert = drop
        for is_killed in (True, False):
            with run("publish", url, "--watch", "--db", store.path, start=subprocess.Popen) as watching:
                assert "Trying again" in watching.stderr.readline()
                assert json.loads(total()) == [{"usd": None}]
                if not is_killed:
                    server.before_insert = lambda query: None
                    eventually(lambda: json.loads(total()) == [{"usd": 3}])
                watching.kill()
        assert (
            tried
            and "Nightly" in run("list", "--db", url).stdout
            and "$3.00" in run("show", "Nightly", "--db", url).stdout
        )
        assert run("check", "--period", "2026-11", "--db", url).returncode == 0
        assert run("report", "--period", "2026-11", "-o", tmp_path / "spend.csv", "--db", url).returncode == 0
        assert (tmp_path / "spend.csv").read_text().count(",computed,3,") == 1


def test_watching_waits_out_a_proxy_and_a_read_only_user_is_told_what_is_needed(store, tmp_path):
    store.load_records([reply(1)])
    with Server(tmp_path / "chdb", password=PASSWORD) as server:
        url, total = f"clickhouse://127.0.0.1:{server.server_port}/proxied", "SELECT sum(usd) AS usd FROM spend"
        server.proxy_status = lambda query: 502 * query.startswith(b"INSERT INTO `_spend`")
        with run("publish", url, "--watch", "--db", store.path, start=subprocess.Popen) as watching:
            try:
                assert "HTTP status 502. Trying again" in watching.stderr.readline()
                server.proxy_status = lambda query: None
                eventually(lambda: run("sql", total, "--format", "csv", "--db", url).stdout.split()[-1:] == ["3"])
            finally:
                watching.kill()
        server.readonly = 1
        for refused in (run("sql", total, "--db", url), run("publish", url, "--with-content", "--db", store.path)):
            assert refused.returncode and "its user is read-only" in refused.stderr
        server.readonly = 2
        assert json.loads(run("sql", total, "--format", "json", "--db", url).stdout) == [{"usd": 3}]


@pytest.mark.parametrize(("status", "may_pass"), [(502, True), (503, True), (504, True), (404, False)])
@pytest.mark.same_on_every_clickhouse
def test_which_answers_of_a_proxy_are_worth_waiting_out(tmp_path, status, may_pass):
    with Server(tmp_path / "chdb") as server:
        server.proxy_status = lambda query: status
        with pytest.raises(BurnlineError, match=f"HTTP status {status}") as raised:
            ClickHouseStore(Address.parse(f"clickhouse://127.0.0.1:{server.server_port}")).reader()
    assert isinstance(raised.value, UnreachableError) == may_pass


def test_the_longest_list_of_versions_fits_in_a_request(store, tmp_path, monkeypatch):
    store.load_records([reply(1)])
    with Server(tmp_path / "chdb") as server:
        target = ClickHouseStore(Address.parse(f"clickhouse://127.0.0.1:{server.server_port}/long_lists"))
        (publishing := Publisher(store.store, target)).publish()
        with closing(target), target.client() as client:
            client.command(f"""
                INSERT INTO _versions (subject, publisher, version, state, begun_at)
                SELECT subject, publisher, 9000000000000000000 + number, {versions.BEGUN}, subtractDays(begun_at, 1)
                FROM _versions FINAL CROSS JOIN numbers({versions.MOST_LISTED}) AS copies
            """)
            assert client.command("SELECT count(DISTINCT version) FROM _versions") == versions.MOST_LISTED + 1
            assert spent(target.reader()) == {"s1": 3}
            monkeypatch.setattr(publisher, "GRACE_SECONDS", 0)
            publishing.purge()
            assert client.command("SELECT count(DISTINCT version) FROM _versions") == 1
            assert spent(target.reader()) == {"s1": 3}


def test_the_pages_on_a_chdb_folder(store, page, tmp_path):
    store.load(*samples.SAMPLE_FOLDERS)
    url = f"chdb://{tmp_path}/chdb"
    assert run("publish", url, "--db", store.path).returncode == 0
    trace = store.one("SELECT trace_id, title FROM traces ORDER BY cost_usd DESC NULLS LAST LIMIT 1")
    usd = store.value("SELECT sum(usd) FROM spend WHERE spent_at::DATE BETWEEN '2026-11-01' AND '2026-11-30'")
    with serving("serve", "--db", url) as address:
        page.goto(f"{address}/review?period=2026-11")
        expect(fact(page, "Spent, at list price")).to_contain_text(f"${usd:.2f}")
        for title in (
            "Why spend changed",
            "Cost profile",
            "Spend",
            "Results",
            "Waste",
            "Caps",
            "What if",
            "Finance",
            "Sources",
            "Traces",
        ):
            go_to(page, title)
            expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
        page.get_by_role("link", name=trace["title"]).click()
        expect(page.get_by_text("Write notes and tags on the server")).to_be_visible()
        for title in ("Tree", "Transcript", "Timeline", "Budget", "Gates", "Compare"):
            go_to(page, title)
            expect(
                page.get_by_test_id("stAlertContentError").or_(page.get_by_test_id("stAlertContentWarning"))
            ).to_have_count(0)
