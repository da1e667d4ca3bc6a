"""Who may reach what on a team's server."""

import gzip
import subprocess
import sys

import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from burnline.access.tokens import Role, add_token, revoke_token
from ingest.edits.notes import add_note, delete_note
from ingest.sources import intake
from ingest.sources.limits import MAX_REQUEST_BYTES
from tests.support import spans
from tests.support.browser import free_port, serving, settle, wait_until_up
from tests.support.checkout import REPOSITORY
from tests.support.events import MILLION, call, session
from tests.support.oidc import Provider
from tests.support.stores import TestStore
from tests.support.team import Team

READING = (
    "/", "/review", "/sources?source=x", "/index.html", "/favicon.png", "/static/js/x.js", "/media/x.csv", "/v1/push",
    "/v1/other", "/health/", "/_stcore/health", "/_stcore/metrics", "/_stcore/host-config", "/app/static/x",
    "/component/x/index.html", "/_stcore/bidi-components/x/y.js", "/auth/login", "/oauth2callback",
)  # fmt: skip
SENDING = ("/v1/push", "/v1/traces", "/v1/logs", "/v1/metrics")
# Notes each name that the server looks up, and each connection that it makes.
WATCHED = """
import sys
from burnline_cli.cli import main
def note(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect") and "127.0.0.1" not in repr(arguments):
        open({log!r}, "a").write(repr(arguments))
        raise OSError("not in a test")
sys.addaudithook(note)
main()
"""


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    store = TestStore(tmp_path_factory.mktemp("team"))
    store.load_records([session(title="Nightly"), *call(1, MILLION)])
    command = (sys.executable, "-c", WATCHED.format(log=str(store.folder / "outside.log")))
    with Team(store).serving(command=command) as running:
        yield running


def socket_of(address, token=None, headers=None, **options):
    headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
    return connect(f"ws{address[4:]}/_stcore/stream", additional_headers=headers, proxy=None, max_size=None, **options)


def page_over(socket, name="", query=""):
    socket.send(BackMsg(rerun_script={"page_name": name, "query_string": query}).SerializeToString())
    messages = [ForwardMsg.FromString(socket.recv(90))]
    while not messages[-1].HasField("script_finished"):
        messages.append(ForwardMsg.FromString(socket.recv(90)))
    return "".join(map(str, messages))


@pytest.mark.parametrize(("name", "status"), [(None, 401), ("bl_guessed", 401), ("laptop-1", 403)])
def test_nothing_can_be_read_without_a_viewers_token(team, name, status):
    forged = {"x-burnline-viewer": "0 1 admin"}
    assert {path: team.request("GET", path, name, forged).status_code for path in READING} == dict.fromkeys(
        READING, status
    )
    assert team.request("PUT", "/_stcore/upload_file/a/b", name).status_code == status
    with pytest.raises(InvalidStatus, match="403"):
        socket_of(team.address, team.tokens.get(name, name))
    assert team.request("GET", "/health", name).json() == {"status": "ok"}


@pytest.mark.parametrize(("name", "status"), [(None, 401), ("bl_guessed", 401), ("viewer", 403)])
def test_nothing_can_be_sent_without_a_senders_token(team, name, status):
    assert [team.request("POST", path, name, json={}).status_code for path in SENDING] == [status] * 4


def test_a_viewer_is_offered_no_edit_and_an_admin_is(team, scratch_home):
    (scratch_home / ".claude" / "projects").mkdir(parents=True, exist_ok=True)
    for name, may_edit in (("viewer", False), ("admin", True)):
        with socket_of(team.address, team.tokens[name], {"x-burnline-viewer": "0 1 admin"}) as socket:
            pages = [page_over(socket, page) for page in ("", "sources", "overview")]
            planning, closing = (
                page_over(socket, "review", f"period=2026-11&tab={tab}") for tab in ("forecast", "finance")
            )
        assert ["Save the plan" in planning, "Close November" in closing, "Load my" in pages[0]] == [
            may_edit,
            may_edit,
            False,
        ]
        assert "Nightly" in pages[0] and "laptop-2" in pages[1] and "Save note" in pages[2]
        assert ["file_uploader {" in pages[0], "pull a session" in pages[1], '"Label"' in pages[2]] == [may_edit] * 3
    assert team.request("PUT", "/_stcore/upload_file/a/b", "viewer").text == "A viewer cannot add files."


def test_a_viewer_deletes_only_their_own_notes(store):
    store.load_records([session()])
    for author in ("one", "other", None):
        add_note(store.store, "sesn_01", None, "Seen", author)
    for row in store.rows("SELECT note_id FROM _notes"):
        delete_note(store.store, row["note_id"], only_of="one")
    assert store.rows("SELECT author FROM notes ORDER BY 1") == [{"author": "other"}, {"author": None}]


def test_a_revoked_token_stops_at_once_even_on_an_open_page(team):
    team.add("leaver", Role.admin)
    with socket_of(team.address, team.tokens["leaver"]) as socket:
        assert "Nightly" in page_over(socket)
        revoke_token(team.store.store, "leaver")
        assert team.request("GET", "/", "leaver").status_code == team.post("leaver", []).status_code == 401
        with pytest.raises(ConnectionClosed):
            page_over(socket)


def test_another_site_is_refused_and_causes_no_call_to_the_outside(team):
    with pytest.raises(InvalidStatus, match="403"):
        socket_of(team.address, team.tokens["admin"], origin="https://elsewhere.example")
    foreign = {"Origin": "https://elsewhere.example"}
    assert team.request("POST", "/sign-in", None, foreign, data={"token": team.tokens["viewer"]}).status_code == 403
    for path in READING:
        assert "access-control-allow-origin" not in team.request("GET", path, None, foreign).headers
        team.request("GET", path, "admin", foreign)
    assert not (team.store.folder / "outside.log").exists()


@pytest.mark.parametrize(
    ("place", "to"), [("/review?period=2026-11", None), ("//elsewhere.example", "/"), ("/\\elsewhere.example", "/")]
)
def test_a_sign_in_leads_back_to_this_server_only(team, place, to):
    answer = team.request("POST", "/sign-in", data={"token": f" {team.tokens['viewer']}\n", "place": place})
    assert (answer.headers["location"], "httponly" in answer.headers["set-cookie"].lower()) == (to or place, True)


def test_telemetry_gets_its_tokens_tags_and_stays_its_senders(team):
    body = spans.traces(spans.chat(1, None, MILLION, 0))
    assert team.request("POST", "/v1/traces", "laptop-1", json=body).json() == {}
    assert (
        team.store.value("SELECT metadata['team'] || metadata['user'] FROM traces WHERE source = 'otlp'")
        == "searchlaptop-1"
    )
    assert team.request("POST", "/v1/traces", "laptop-2", json=body).json() == {}
    assert team.store.value("SELECT list(metadata['user']) FROM traces WHERE source = 'otlp'") == ["laptop-1"]


def test_bodies_past_the_limits_and_bad_ones_are_refused(team):
    bomb = gzip.compress(b" " * (MAX_REQUEST_BYTES + 1), 1)
    assert team.request("POST", "/v1/push", "laptop-1", {"Content-Encoding": "gzip"}, content=bomb).status_code == 413
    assert team.request("POST", "/sign-in", content=b"x" * 9000).status_code == 413
    for body in (b"", b"[]", b'{"stream": "../x", "after": 0, "until": 0}'):
        assert team.request("POST", "/v1/push", "laptop-1", content=body).status_code == 400


def test_a_token_past_its_rate_waits_no_longer_than_an_exporter_does(monkeypatch):
    monkeypatch.setattr(intake.time, "monotonic", lambda: 620.0)
    taking = intake.Intake(None, None, False)
    for name in ["busy"] * 1200 + ["other"]:
        taking._count(name)
    with pytest.raises(intake.Refusal) as refused:
        taking._count("busy")
    assert (refused.value.status, refused.value.headers) == (429, {"Retry-After": "1"})
    monkeypatch.setattr(intake.time, "monotonic", lambda: 621.0)
    for _ in range(20):
        taking._count("busy")
    with pytest.raises(intake.Refusal):
        taking._count("busy")


def test_tokens_are_shown_once_and_other_addresses_need_one(burnline_process, store):
    refused = burnline_process("serve", "--host", "192.0.2.1")
    assert (refused.returncode, "Set up access first" in refused.stderr) == (1, True)
    token = burnline_process("token", "add", "ci", "--role", "send", "--tag", "team=search").stdout
    assert token.count("\n") == 1 and token.strip().encode() not in store.path.read_bytes()
    listed = burnline_process("token", "list").stdout
    assert "team=search" in listed and token.strip() not in listed


def test_a_first_token_closes_a_running_dashboard_and_plain_streamlit_shows_nothing(store):
    store.load_records([session(title="Nightly")])
    with serving("serve", "--db", store.path) as address, socket_of(address) as socket:
        assert "Nightly" in page_over(socket)
        add_token(store.store, "ci", Role.send, {})
        with pytest.raises(ConnectionClosed):
            page_over(socket)
    port = free_port()
    command = ["env", f"BURNLINE_DB={store.path}", sys.executable, "-m", "streamlit", "run", "dashboard/app.py"]
    with subprocess.Popen([*command, f"--server.port={port}", "--server.headless=true"], cwd=REPOSITORY) as server:
        try:
            wait_until_up(address := f"http://127.0.0.1:{port}", server)
            with socket_of(address, headers={"x-burnline-viewer": "0 1 admin"}) as socket:
                shown = page_over(socket)
        finally:
            server.terminate()
    assert "has tokens" in shown and "Nightly" not in shown


def test_a_link_opens_for_a_colleague_after_oidc_or_with_a_token(store, page):
    store.load_records([session(title="Nightly"), *call(1, MILLION)])
    team, port = Team(store), free_port()
    link = f"http://127.0.0.1:{port}/overview?trace=sesn_01"

    def sign_in_as(email, is_checked=True):
        provider.account = {"email": email, "email_verified": is_checked}
        page.goto(link)
        page.get_by_role("button", name="work account").click()

    with Provider() as provider:
        settings = (
            f'[sign_in]\nurl = "http://127.0.0.1:{port}"\nissuer = "{provider.issuer}"\n'
            'client_id = "burnline"\nviewers = ["*@example.com"]\n'
        )
        store.store.settings_path.write_text(settings + 'admins = ["lead@example.com"]\n')
        with team.serving(port=port, env={"BURNLINE_CLIENT_SECRET": "secret"}):
            sign_in_as("lead@example.com.example.org")
            expect(page.get_by_role("alert")).to_contain_text("is not among this server's viewers")
            sign_in_as("lead@example.com", is_checked=False)
            expect(page.get_by_role("alert")).to_contain_text("has not verified lead@example.com")
            sign_in_as("lead@example.com")
            settle(page)
            assert page.url.startswith(link)
            page.get_by_placeholder("Write a note").fill("Too dear")
            page.get_by_role("button", name="Save note").click()
            expect(page.locator(".card").filter(has_text="Too dear")).to_contain_text("lead@example.com")

            expect(page.get_by_role("button", name="Label")).to_be_visible()
            store.store.settings_path.write_text(settings)
            expect(page.get_by_role("button", name="Label")).to_have_count(0)
            settle(page)
            expect(page.get_by_role("button", name="Save note")).to_be_visible()

            store.store.settings_path.write_text(settings.replace("*@", "other@"))
            expect(page.get_by_role("alert")).to_contain_text("lead@example.com is not among")

            page.context.clear_cookies()
            page.goto(link)
            page.get_by_label("Viewer token").fill(team.tokens["viewer"])
            page.get_by_role("button", name="Sign in", exact=True).click()
            expect(page.locator(".card").filter(has_text="Too dear")).not_to_contain_text("Delete")
            page.get_by_role("link", name="Sign out").click()
            expect(page.get_by_label("Viewer token")).to_be_visible()
