"""A simulated year on ClickHouse: a million traces with a hundred million rows of spend, and publishing beside a load.

Two hundred sessions are published, and the engine copies their rows across the year under new ids. It leaves out
calls, events and recordings, which no review reads. For the dashboard's memory, the engine runs in another process.
"""

import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

from clickhouse_connect.driver import Client

from benchmarks.load import EVENTS
from benchmarks.measure import MIB, Result, peak_mib, run_python
from benchmarks.review import review_seconds
from benchmarks.tabs import seconds_to_open
from burnline.clickhouse.connect import clickhouse_at
from burnline.clickhouse.schema import OF_TRACES
from burnline.clickhouse.store import ClickHouseStore
from burnline.present.across.review.tabs import SECTIONS
from burnline.store.database import Store
from ingest.load.paths import load_paths
from sample_traces.simulator import (
    Advisor,
    Fault,
    Outcome,
    SessionPlan,
    Subagent,
    json_lines,
    simulate_session,
    write_bulk,
)
from tests.support.browser import free_port, serving
from tests.support.command import BURNLINE

TRACES, _TEMPLATES = 1_000_000, 200
_AGENTS = ("bug-fixer", "upgrade-lead", "code-reviewer", "test-writer", "release-manager")
_NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)


def run(folder: Path) -> Iterator[Result]:
    yield from _publishing(folder)
    url, peaks, copied = f"chdb://{folder}/year", [], 1
    target, usd = clickhouse_at(url), publish_templates(folder, url)
    for traces in (TRACES // 10, TRACES):
        with target.client() as client:
            copy_across_the_year(client, copied, copied := traces // _TEMPLATES)
        target.close()
        peaks.append(_dashboard_mib(folder / "year"))
    ((rows, total),) = target.reader().execute("SELECT count(*), sum(usd) FROM spend").fetchall()
    if total != usd * copied:
        raise SystemExit(f"The year's spend is {total}, but its templates make {usd * copied}.")
    yield Result(f"review of a month of {TRACES:,} traces: queries", review_seconds(target), "s", target=2)
    yield Result("  the dashboard's peak, beside a tenth", peaks[1], "MiB", peaks[0], target=1.1)
    yield Result(f"  on disk, with {rows:,} rows of spend", _mib_in(target), "MiB")


def _publishing(folder: Path) -> Iterator[Result]:
    recording, store = folder / "bulk.jsonl", folder / "bulk.duckdb"
    truth = write_bulk(recording, EVENTS)
    load = run_python(BURNLINE, "load", recording, "--db", store)
    for name, flags in (("usage", []), ("content", ["--with-content"])):
        cost = run_python(BURNLINE, "publish", f"chdb://{folder}/{name}", *flags, "--db", store)
        target = clickhouse_at(f"chdb://{folder}/{name}")
        if target.reader().execute("SELECT count(*) FROM events").fetchall() != [(truth.events,)]:
            raise SystemExit("Not every event was published.")
        yield Result(
            f"publish {EVENTS:,} events{' with content' * bool(flags)}", cost.seconds, "s", load.seconds, target=1
        )
        yield Result("  on disk", _mib_in(target), "MiB")
        target.close()


def publish_templates(folder: Path, url: str) -> Decimal:
    """Returns what they cost."""
    random, store, path = Random(0), Store.at(folder / "templates.duckdb"), folder / "templates.jsonl"
    plans = (
        SessionPlan(
            start=_NEW_YEAR.replace(month=12, day=31) + timedelta(minutes=random.randrange(23 * 60)),
            agent_name=_AGENTS[number % len(_AGENTS)],
            metadata={"team": random.choice(("payments", "platform", "growth", "data")), "user": f"user-{number}"},
            model=random.choice(("claude-opus-5", "claude-sonnet-5")),
            turns=2,
            calls=random.randint(21, 51),
            output_lines=1,
            subagents=(Subagent("scout", "claude-haiku-4-5", 22),),
            advisor=Advisor("claude-fable-5-1", 1) if number % 3 == 0 else None,
            outcome=Outcome(("needs_revision", "satisfied")) if number % 2 == 0 else None,
            faults=frozenset({Fault.TOOL_LOOP} if number % 7 == 0 else ()),
        )
        for number in range(_TEMPLATES)
    )
    path.write_text("".join(json_lines(simulate_session(plan, seed).recording()) for seed, plan in enumerate(plans)))
    load_paths(store, [path])
    run_python(BURNLINE, "publish", url, "--db", store.path)
    with store.read() as db:
        return db.execute("SELECT sum(cost_usd) FROM traces").fetchall()[0][0]


def copy_across_the_year(client: Client, first: int, end: int) -> None:
    """Copy number n goes n days back from the year's last day, round and round."""
    own = {"trace_id": "concat(trace_id, n)", "subject": "concat(subject, n)", "hash": "cityHash64(concat(subject, n))"}
    own |= {"_version": "cityHash64(_version, n)", "version": "cityHash64(version, n)"}
    own["row_counts"] = "mapFilter((name, rows) -> name NOT IN ('calls', 'events', 'recordings'), row_counts)"
    for table in (*(f"_{view}" for view in OF_TRACES if view not in ("calls", "events")), "_versions"):
        kinds = dict(
            client.query(
                f"SELECT name, type FROM system.columns WHERE table = '{table}' AND database = currentDatabase()"
            ).result_rows
        )
        client.command(f"CREATE TABLE IF NOT EXISTS template{table} ENGINE = Log AS SELECT * FROM {table}")
        is_dated = {
            name for name, kind in kinds.items() if "DateTime" in kind and name not in ("_written_at", "logged_at")
        }
        columns = ", ".join(
            f"subtractDays({name}, n % 365)" if name in is_dated else own.get(name, name) for name in kinds
        )
        for month in range(12):
            copies = f"""
                SELECT number AS n FROM numbers({first}, {end - first})
                WHERE toMonth(toDate('2026-12-31') - n % 365) = {month + 1}
            """
            client.command(
                f"INSERT INTO {table} SELECT {columns} FROM ({copies}) AS copies CROSS JOIN template{table}",
                settings={"prefer_column_name_to_alias": 1},
            )


def _dashboard_mib(folder: Path) -> float:
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", "tests.support.clickhouse", folder, str(port)]) as engine:
        try:
            with serving("serve", "--db", url := f"clickhouse://127.0.0.1:{port}") as address:
                for page, query in [("", ""), *(("review", f"period=2026-11&tab={tab}") for tab in SECTIONS)]:
                    seconds_to_open(address, page, query)
                return peak_mib(f"serve --db {url}")
        finally:
            engine.terminate()


def _mib_in(target: ClickHouseStore) -> float:
    with target.client() as client:
        return int(client.command("SELECT sum(bytes_on_disk) FROM system.parts WHERE active")) / MIB
