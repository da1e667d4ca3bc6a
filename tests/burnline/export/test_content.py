"""Markers at undeclared places of every format reach no output that is said to hold no content."""

import gzip
import json
import shutil
from collections import Counter
from datetime import UTC, date, datetime
from random import Random

import duckdb
import pytest

from burnline.export.focus import focus_csv
from burnline.export.otlp import otlp_json
from burnline.export.parquet import export_parquet
from burnline.export.post_mortem import html_report, markdown_report
from burnline.export.recording import redacted
from burnline.export.review import html_review, spend_csv
from burnline.model import content
from burnline.model.period import Period
from burnline.queries.across.review.scope import Scope
from burnline.queries.local.alerts import usage_standings
from burnline.queries.trace.records import records_where
from burnline.settings import ReviewSettings
from burnline.settings.tables import AlertRule, Retention
from burnline.sql import utc_now
from burnline.store.classes import CLASSES, without_content
from ingest.alerts.judge import Hit, Key, trace_payload
from ingest.catch_up import bring_up_to_date
from ingest.edits.retention import apply_retention
from ingest.formats import FORMATS
from ingest.publish.batches import read_batches
from ingest.publish.subjects import subjects
from tests.support import damage, planted
from tests.support.events import MILLION, agent, call, session
from tests.support.planted import MARKERS, VERDICT
from tests.support.recordings import recorded
from tests.support.rounds import ROUNDS
from tests.support.stores import RELEASED, TestStore

YEAR = Scope(Period("custom", date(2026, 1, 1), date(2026, 12, 31)), UTC, datetime(2030, 1, 1))
SETTINGS = ReviewSettings([], [])
# Without the names and ids that content can be a part of.
FIGURES = {
    "traces": "trace_id, status, started_at, calls, COLUMNS('_(tokens|usd)$'), is_lower_bound",
    "nodes": "trace_id, depth, kind, status, duration_ms, own_calls, own_tokens, own_usd, is_lower_bound",
    "calls": "trace_id, kind, started_at, duration_ms, is_error, total_tokens, cost_usd",
    "items": "trace_id, gate_rounds, status",
    "gate_rounds": "trace_id, round, passed, total_tokens, cost_usd, len(objections)",
    "findings": "trace_id, rule, severity, usd",
}


def figures(store):
    rows = {view: store.rows(f"SELECT {columns} FROM {view}") for view, columns in FIGURES.items()}
    return Counter((view, *row.values()) for view in rows for row in rows[view])


def leaks(text):
    return [text[max(found.start() - 60, 0) : found.end() + 10] for found in MARKERS.finditer(text)]


def write_inputs(folder, seed, is_planted):
    random = Random(seed)
    files = {f"{make.__name__}/in.jsonl": make() for make in planted.BY_HAND}
    for n, make in enumerate((damage.session, damage.run, damage.spans, damage.transcripts)):
        files |= {f"{n}/{name}": records for name, records in make(seed, random)[0].items()}
    files |= {f"otlp-{n}/in.jsonl": damage.telemetry(2 * seed + n, random)[0]["otlp.jsonl"] for n in (0, 1)}
    for name, records in json.loads(json.dumps(files)).items():
        if is_planted:
            planted.plant(records, random)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(json.dumps(each) + "\n" for each in records))
    return folder


@pytest.fixture(scope="module", params=range(ROUNDS))
def marked(request, tmp_path_factory):
    store, plain = (TestStore(tmp_path_factory.mktemp(name)) for name in ("marked", "plain"))
    store.load(write_inputs(store.folder / "input", request.param, is_planted=True))
    plain.load(write_inputs(plain.folder / "input", request.param, is_planted=False))
    assert figures(store) == figures(plain)
    assert set(store.value("SELECT list(source) FROM traces")) == FORMATS.keys() - {"burnline"}
    assert store.rows("SELECT raw FROM _records WHERE NOT contains(raw, ?) LIMIT 3", planted.CONTENT) == []
    store.trace_ids = store.value("SELECT list(trace_id) FROM traces")
    return store


def test_a_recording_has_the_figures_and_the_verdicts(marked, store, tmp_path):
    text = recorded(marked, tmp_path / "out.jsonl", is_redacted=True).read_text()
    assert leaks(text) == []
    store.load(tmp_path / "out.jsonl")
    assert figures(store) == figures(marked)
    objections = "SELECT trace_id, objections FROM gate_rounds ORDER BY ALL"
    assert store.rows(objections) == marked.rows(objections)


@pytest.mark.parametrize("is_usage_only", [True, False])
def test_a_redacted_record_stays_as_it_is(marked, is_usage_only):
    with marked.store.read() as db:
        for record in records_where(db, "true", {}):
            once = redacted(record, FORMATS, b"one", is_usage_only)
            assert json.loads(redacted(record._replace(strict=once), FORMATS, b"two", is_usage_only)) == json.loads(
                once
            )


def test_reports_and_spans(marked):
    with marked.store.read() as db:
        reports = {key: html_report(db, key, UTC) + markdown_report(db, key, UTC) for key in marked.trace_ids}
        spans = "".join(otlp_json(db, key) for key in marked.trace_ids)
        period = html_review(db, marked.store.settings_path, YEAR) + "".join(spend_csv(db, YEAR, SETTINGS))
        assert leaks("".join([*reports.values(), spans, period, *focus_csv(db, YEAR.period, SETTINGS)])) == []
        assert leaks(html_report(db, "planted-run", UTC, FORMATS)), "the same connection still has the content"
    assert f"{VERDICT} one" in reports["planted-run"] and "ValueError" in reports["planted-run"]
    assert f"overloaded_error: {VERDICT}" in reports["sesn_planted"]


def test_parquet(marked, tmp_path):
    with marked.store.read() as db:
        export_parquet(db, tmp_path, is_redacted=True)
    assert leaks(str([duckdb.read_parquet(str(file)).fetchall() for file in tmp_path.rglob("*.parquet")])) == []
    rows = {
        view: duckdb.sql(f"SELECT {own} FROM '{tmp_path}/{view}/*/*.parquet'").fetchall()
        for view, own in FIGURES.items()
    }
    assert Counter((view, *row) for view in rows for row in rows[view]) == figures(marked)
    joined = f"FROM '{tmp_path}/calls/*/*.parquet' ANTI JOIN '{tmp_path}/nodes/*/*.parquet' USING (trace_id, node_id)"
    assert duckdb.sql(joined).fetchall() == []


def test_what_is_published(marked):
    with marked.store.read() as db:
        due = list(subjects(db, has_content=False).values())
    (batch,) = read_batches(marked.store, due, b"secret")
    text = str({view: table.to_pylist() for view, table in batch.tables.items()})
    assert (leaks(text), f"{VERDICT} one" in text, batch.tables["traces"].num_rows) == ([], True, len(marked.trace_ids))


def test_alerts_hold_not_even_verdicts(marked):
    rule = AlertRule(name="any", severity="info")
    with marked.store.read() as db:
        traces = usage_standings(db, marked.trace_ids).values()
    hits = [(Hit(Key("any", each.trace_id), rule, found), each) for each in traces for found in each.findings]
    text = json.dumps([trace_payload(*pair, utc_now()) for pair in hits])
    assert (leaks(text), VERDICT in text, "KeyError" in text) == ([], False, True)


def test_retention_leaves_only_usage_in_the_file(marked, store):
    shutil.copy(marked.path, store.path)
    apply_retention(store.store, Retention(content_days=1), YEAR.now)
    assert figures(store) == figures(marked)
    text = every_row(store)
    assert (leaks(text), VERDICT in text) == ([], False)


def every_row(store):
    tables = store.value("SELECT list(table_name) FROM duckdb_tables() WHERE database_name = 'store'")
    return str([store.rows(f"FROM {table}") for table in tables])


def test_what_an_earlier_version_cleaned_is_cleaned_again(store):
    store.path.write_bytes(gzip.decompress((RELEASED / "8e4bf00.duckdb.gz").read_bytes()))
    assert "PRIVATE-MARKER" in every_row(store)
    bring_up_to_date(store.store)
    assert "PRIVATE-MARKER" not in every_row(store)


def test_a_filter_still_matches_a_name_that_reports_hide(store):
    long_name = "Researcher for the quarterly board report"
    store.load_records([session() | {"agent": agent(name=long_name)}, *call(1, MILLION)])
    with store.store.read() as db:
        rows = "".join(spend_csv(db, YEAR.only("agent", long_name), SETTINGS))
        assert (long_name in rows, long_name in "".join(spend_csv(db, YEAR, SETTINGS))) == (True, False)


def test_every_published_text_column_has_a_class(store):
    store.load_records([session()])
    query = "SELECT table_name, column_name FROM duckdb_columns() WHERE contains(data_type, 'VARCHAR')"
    columns = {tuple(row.values()) for row in store.rows(query) if row["table_name"] in CLASSES}
    listed = {(table, column) for table, classes in CLASSES.items() for column in (*classes, "trace_id")}
    assert columns - listed == set()


def test_a_column_with_no_class_stays_home(store):
    store.load_records([session()])
    with store.store.write() as db:
        db.execute("ALTER TABLE _caps ADD COLUMN reason VARCHAR; INSERT INTO _caps (reason) VALUES ('private')")
    with store.store.read() as db, without_content(db):
        assert db.execute("SELECT reason FROM _caps").fetchall() == [(None,)]


@pytest.mark.parametrize(
    ("kind", "fitting", "unfit"),
    [
        (
            content.NAME,
            ["Senior Research Analyst", "mcp__github__search", "review:bugs", "리서치 에이전트", "Agent A"],
            [
                "Fix the login",
                "one two three four five",
                "请总结第三季度的工资数据",
                "a\nb",
                "notes.md",
                "C:\\x",
                "~/x",
            ],
        ),
        (content.ITEM, ["T-1001", "Chapter 4", "shop/api#12"], ["Refund order", "src/app.py", "a@example.com"]),
        (content.MODEL, ["anthropic/claude-sonnet-4.5", "claude-opus-4-6[1m]"], ["/opt/models/own.gguf"]),
    ],
)
def test_python_and_duckdb_agree_on_what_fits(kind, fitting, unfit):
    query = "SELECT regexp_full_match($1, $2) AND NOT regexp_matches($1, $3)"
    for value in (*fitting, *unfit):
        in_sql = duckdb.execute(query, [value, kind.pattern, kind.unfit]).fetchall()[0][0]
        assert (value, kind.fits(value), in_sql) == (value, value in fitting, value in fitting)
