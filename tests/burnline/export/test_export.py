"""Parquet, OTLP and recordings."""

import json
import re
from collections import Counter
from decimal import Decimal

import duckdb
import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from burnline.export.otlp import otlp_json
from burnline.export.parquet import export_parquet
from ingest.edits.assumptions import Assumption
from ingest.samples import SAMPLE_FOLDERS
from sample_traces.simulator import TranscriptPlan, simulate_transcripts, story
from tests.support.events import MILLION, SONNET, call, event, line, session
from tests.support.recordings import recorded
from tests.support.stores import TestStore

FIGURES = {
    "traces": "trace_id, status, calls, COLUMNS('_(tokens|usd)$'), is_lower_bound, metadata['team']",
    "nodes": "trace_id, node_id, parent_id, kind, model, status, duration_ms, own_calls, own_tokens, own_usd",
    # A placeholder's size counts its JSON's spaces too, and an item's task is a digest of its description.
    "calls": "* EXCLUDE (seq, result_seq, error_message, result_size)",
    "spend": "* EXCLUDE (seq, note)",
    "items": "* EXCLUDE (title, task)",
    "gate_rounds": "trace_id, item, round, passed, total_tokens, cost_usd, len(objections)",
    "findings": "trace_id, rule, severity, event_id, usd",
}


def filled(folder, *paths):
    store = TestStore(folder)
    store.load(*paths)
    return store


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    simulate_transcripts(TranscriptPlan(), 1).write(folder / "project")
    store = filled(folder, *SAMPLE_FOLDERS, folder / "project")
    store.load(SAMPLE_FOLDERS[1] / "crashed", assumption=Assumption(SONNET, Decimal("0.5")), tags={"team": "docs"})
    return store


def figures(store):
    return {view: store.rows(f"SELECT {columns} FROM {view} ORDER BY ALL") for view, columns in FIGURES.items()}


def assert_recordings_give_the_same(store, tmp_path):
    assert filled(tmp_path / "whole", recorded(store, tmp_path / "whole.jsonl", False)).contents() == store.contents()
    redacted = recorded(store, tmp_path / "redacted.jsonl", True)
    assert figures(filled(tmp_path / "redacted", redacted)) == figures(store)
    assert figures(filled(tmp_path / "whole", redacted)) == figures(store), "both together are still one trace"
    return redacted.read_text()


def test_a_recording_gives_a_colleague_the_same_figures(samples, tmp_path):
    text = assert_recordings_give_the_same(samples, tmp_path)
    content = [*story.REQUESTS, *story.REMARKS, *story.ADVICE, "pip install", "shop/", "await parallel", "Migrated."]
    assert [words for words in content if words[:30] in text] == []


def test_so_does_one_of_each_reference_trace(reference, tmp_path):
    assert_recordings_give_the_same(filled(tmp_path / "own", reference / "traces"), tmp_path)


def test_redaction_removes_fields_that_nobody_foresaw(store, tmp_path):
    use = event("agent.tool_use", 2, name="sql", input={"SECRET": 424242, "name": "SECRET", "id": "SECRET"})
    own = line(
        "draft", "worker_done", ticket="T-1", draft="SECRET", extra={"deep": ["SECRET"]}, prompt={"name": "SECRET"}
    )
    store.load_records(
        [session(agent={"name": "a", "system": "SECRET"}), use, event("novel.type", 3, said="SECRET"), own]
    )
    assert not re.search("SECRET|424242", recorded(store, tmp_path / "out.jsonl", True).read_text())


def test_otlp_is_valid_and_counts_each_token_once(samples):
    for trace in samples.rows("FROM traces"):
        with samples.store.read() as db:
            document = json.loads(otlp_json(db, trace["trace_id"]))
        ParseDict(document, TracesData())
        spans = document["resourceSpans"][0]["scopeSpans"][0]["spans"]
        ids = {span["spanId"] for span in spans}
        assert len(ids) == len(spans)
        assert [span.get("parentSpanId") for span in spans if span.get("parentSpanId") not in ids] == [None]
        counted = Counter()
        for span in spans:
            assert re.fullmatch("[0-9a-f]{32} [0-9a-f]{16}", f"{span['traceId']} {span['spanId']}")
            assert int(span["endTimeUnixNano"]) >= int(span["startTimeUnixNano"]) > 0
            usage = {
                each["key"]: int(each["value"]["intValue"]) for each in span["attributes"] if "tokens" in each["key"]
            }
            assert not usage or span["name"].startswith("chat")
            counted.update(usage)
        keys = ("gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "burnline.unsplit_tokens")
        assert sum(counted[key] for key in keys) == trace["total_tokens"]


def test_parquet_adds_what_is_new_and_rewrites_what_changed(store, burnline, tmp_path):
    folder, day = tmp_path / "it's a lake", 86_400

    def export():
        with store.store.read() as db:
            export_parquet(db, folder)
        return {str(path.relative_to(folder)): path.stat().st_ino for path in folder.rglob("*.parquet")}

    def spend():
        query = "SELECT day::VARCHAR, sum(usd) FROM read_parquet(?, hive_partitioning = true) GROUP BY 1 ORDER BY 1"
        return duckdb.execute(query, [f"{folder}/spend/*/*.parquet"]).fetchall()

    store.load_records([session(), *call(1, MILLION), *call(day, MILLION)])
    assert burnline("export", "--format", "parquet", "-o", folder).returncode == 0
    first = export()
    assert spend() == [("2026-11-10", 3), ("2026-11-11", 3)]
    assert export() == first

    store.load_records([session(), *call(day + 1, MILLION), *call(2 * day, MILLION)])
    second = export()
    assert spend() == [("2026-11-10", 3), ("2026-11-11", 6), ("2026-11-12", 3)]
    untouched = {name for name in first if second[name] == first[name]}
    assert untouched == {f"{view}/day=2026-11-10/data.parquet" for view in ("spend", "calls", "events")}


def test_parquet_holds_every_row_of_every_view(samples, tmp_path):
    with samples.store.read() as db:
        export_parquet(db, tmp_path)
    for view in FIGURES:
        rows = duckdb.execute("SELECT count(*) FROM read_parquet(?)", [f"{tmp_path}/{view}/*/*.parquet"]).fetchall()
        assert rows == [(samples.value(f"SELECT count(*) FROM {view}"),)]
