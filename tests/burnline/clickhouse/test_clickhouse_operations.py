"""ClickHouse as people run it: an older version, a replica that lags, and a purge."""

import os

import pytest
from clickhouse_connect.driver import Client

from burnline.clickhouse import replicas, schema, versions
from burnline.clickhouse.store import UnreachableError
from burnline.errors import BurnlineError
from ingest.publish import publisher
from ingest.publish.publisher import Publisher
from tests.support.clickhouse import reply, spent

pytest_plugins = ["tests.support.clickhouse"]


def test_the_engine_is_the_one_asked_for_and_one_that_is_too_old_is_refused(new_target, store, monkeypatch):
    with new_target().client(may_create=True) as client:
        assert client.server_version.startswith(os.environ.get("CLICKHOUSE_TEST_VERSION", "2"))
    store.load_records([reply(1)])
    monkeypatch.setattr(Client, "server_version", property(lambda _: "25.7.8.71", lambda *_: None), raising=False)
    with pytest.raises(BurnlineError, match=r"is ClickHouse 25.7.8.71, and Burnline needs 25.8 or later\.$"):
        Publisher(store.store, new_target()).publish()


def held_back(client, table, condition):
    """Takes rows out, as on a replica that has not received them. Returns what brings them back."""
    client.command(f"CREATE TABLE late{table} ENGINE = Memory AS SELECT * FROM {table} WHERE {condition}")
    client.command(f"DELETE FROM {table} WHERE {condition}")

    def catch_up():
        client.command(f"INSERT INTO {table} SELECT * FROM late{table}", settings={"insert_deduplicate": 0})
        client.command(f"DROP TABLE late{table}")

    return catch_up


def test_a_replica_that_lags_gives_an_earlier_figure_or_none(new_target, store, monkeypatch):
    target = new_target()
    monkeypatch.setattr(replicas, "PATIENCE_SECONDS", 0)
    for seconds in (1, 2):
        store.load_records([reply(seconds)])
        Publisher(store.store, target).publish()
    with target.client() as client:
        old, new = (row[0] for row in client.query("SELECT _version FROM _traces ORDER BY cost_usd").result_rows)

    catch_up = held_back(client, "_versions", f"version = {new}")
    assert spent(reader := target.reader()) == {"s1": 3}
    assert client.query("SELECT sum(usd) FROM spend").first_row == (3,)
    catch_up()
    assert spent(reader) == spent(target.reader()) == {"s1": 6}

    for table in ("_spend_slots", "_recordings"):
        catch_up, target._last = held_back(client, table, f"_version = {new}"), None
        with pytest.raises(UnreachableError, match="replica is behind"):
            target.reader()
        catch_up()
        assert spent(target.reader()) == {"s1": 6}

    # So far behind that the version which it knows of has been purged, and is not among its newest.
    store.load_records([reply(9, "later")])
    Publisher(store.store, target).publish()
    monkeypatch.setattr(
        replicas, "_EXPECTED", replicas._EXPECTED.replace(f"DESC LIMIT {versions.MOST_LISTED // 2}", "DESC LIMIT 1")
    )
    held_back(client, "_versions", f"version = {new}")
    held_back(client, "_spend", f"_version = {old}")
    with pytest.raises(UnreachableError, match="replica is behind"):
        target.reader()


def test_a_purge_is_one_mutation_for_each_table_with_such_rows_and_names_their_partitions(
    new_target, store, monkeypatch
):
    target, month = new_target(), 31 * 86_400
    for records in (
        [reply(0, "kept"), reply(-month, "october"), reply(month, "december")],
        [reply(1 - month, "october"), reply(1 + month, "december")],
    ):
        store.load_records(records)
        (publishing := Publisher(store.store, target)).publish()
    with target.client() as client:
        filled = [f"_{view}" for view in schema.TABLES if client.command(f"SELECT count() FROM _{view}")]
    monkeypatch.setattr(publisher, "GRACE_SECONDS", 0)
    for _ in range(2):
        publishing.purge()
    mutations = client.query("""
        SELECT table, groupArray(command) FROM system.mutations WHERE database = currentDatabase()
            AND table <> '_versions' GROUP BY table, mutation_id
    """).result_rows
    assert sorted(table for table, _ in mutations) == sorted(filled) and len(filled) < len(schema.TABLES)
    for table, commands in mutations:
        assert len(commands) == 2 and all("IN PARTITION" in each and "(202611" not in each for each in commands)
        assert client.command(f"SELECT count(DISTINCT _version) FROM {table}") == 3
    assert spent(target.reader()) == {"kept": 3, "october": 6, "december": 6}
