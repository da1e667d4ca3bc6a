"""The MCP server on ClickHouse."""

import re

import pytest

from burnline.clickhouse.schema import VIEWS
from burnline_cli.mcp import answers
from burnline_cli.mcp.server import server_for
from ingest.publish.publisher import Publisher
from tests.support import planted
from tests.support.mcp import asked, every_route

pytest_plugins = ["tests.support.clickhouse"]


@pytest.mark.parametrize("was_published_with_content", [False, True])
def test_it_answers_without_content_whatever_was_published(store, new_target, monkeypatch, was_published_with_content):
    for make in planted.BY_HAND:
        store.load_records(make())
    Publisher(store.store, target := new_target(), has_content=was_published_with_content).publish()
    calls = [("sql", {"query": f"SELECT * FROM {view}"}) for view in VIEWS] + every_route("planted-run", "2026-11")
    found = asked(server_for(target, False), *((name, given | {"max_tokens": 20_000}) for name, given in calls))
    assert (
        [each for each in found if isinstance(each, str)],
        re.findall(f".{{80}}{planted.CONTENT}", repr(found)),
    ) == ([], [])
    usd = float(store.value("SELECT sum(cost_usd) FROM traces"))
    assert sum(row.get("cost_usd", 0) for row in found[0]["rows"]) == pytest.approx(usd)
    (events,) = asked(server_for(target, True), ("sql", {"query": "SELECT raw FROM events", "max_tokens": 20_000}))
    assert bool(planted.MARKERS.search(repr(events))) == was_published_with_content
    monkeypatch.setattr(answers, "SQL_SECONDS", 0.3)
    endless = (
        f"SELECT max({' + '.join(f'{n}.seq' for n in 'abcdefg')}) FROM {', '.join(f'events {n}' for n in 'abcdefg')}"
    )
    assert "Timeout" in asked(server_for(target, False), ("sql", {"query": endless}))[0]
