"""The class of every column that holds text, and a connection from which the content is missing.

Reports, exports and `publish` read through `without_content`, so this list is all that they can show. A text column
that is not listed reads as null there. Numbers, times and flags are usage.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from burnline.model.content import ITEM, LONGEST, MODEL, NAME, NODE_ID, TAG, WORD, WORKFLOW, ValueType
from burnline.sql import Connection, sql_literal

# Each is a SQL expression, in which {0} is the column.
USAGE = VERDICT = "{0}"
CONTENT = "NULL"
PLAIN = "plain.{0}"  # it may quote content, and deriving has kept a version that does not
HASHED = "_hidden({0})"  # content that rows are matched by


def _fitting(kind: ValueType, value: str = "{0}") -> str:
    """Usage if it fits its type or the user has named it, and else a keyed hash."""
    pattern, unfit = (sql_literal(each).replace("{", "{{").replace("}", "}}") for each in (kind.pattern, kind.unfit))
    fits = f"length({value}) <= {LONGEST} AND regexp_full_match({value}, {pattern})"
    return f"""
        CASE WHEN {fits} AND NOT regexp_matches({value}, {unfit}) THEN {value}
            WHEN list_contains(getvariable('named'), {value}) THEN {value} ELSE _hidden({value})
        END
    """


_NAME, _ITEM, _WORD, _NODE, _MODEL = map(_fitting, (NAME, ITEM, WORD, NODE_ID, MODEL))
_TAGS = f"""map_from_entries(list_transform(
    map_entries({{0}}), lambda tag: ({_fitting(TAG, "tag.key")}, {_fitting(TAG, "tag.value")})
))"""


def _all(kind: str, columns: str) -> dict[str, str]:
    return dict.fromkeys(columns.split(), kind)


_EVIDENCE = "list_transform({0}, lambda each: {{'label': 'evidence', 'event_id': each.event_id}})"
_PRICED = _all(_MODEL, "model provider base_model")
_FAILED = {"error_type": _WORD, "error_message": CONTENT}
_OF_A_TRACE = {"agent": _NAME, "agent_version": _fitting(TAG), "workflow": _fitting(WORKFLOW), "metadata": _TAGS}

# Every table's `trace_id` is usage.
CLASSES: Mapping[str, Mapping[str, str]] = {
    "_traces": _OF_A_TRACE
    | _all(USAGE, "source status reported_by agreement gap_codes")
    | _all(PLAIN, "title stop_reason agreement_note gaps price_notes")
    | _all(CONTENT, "label plain"),
    "_nodes": _all(_NODE, "node_id parent_id")
    | _all(USAGE, "kind status repairs")
    | _all(PLAIN, "name distinct_name agent")
    | _all(CONTENT, "label plain")
    | {"model": _MODEL, "note": VERDICT},
    "_placements": _all(_NODE, "node_key node_id"),
    "_usage": _PRICED | _FAILED | _all(USAGE, "category basis lacks note") | {"node_id": _NODE, "item": _ITEM},
    "_tool_calls": _FAILED | _all(USAGE, "waits_for note") | {"node_id": _NODE, "name": _NAME},
    "_charges": _all(USAGE, "category basis note"),
    "_slots": _PRICED | _all(USAGE, "category certainty"),
    "_shortfalls": _all(USAGE, "cause category") | {"model": _MODEL},
    "_marks": _all(_NODE, "node_id peer_id") | {"kind": USAGE, "label": PLAIN, "plain": CONTENT},
    "_items": _all(_ITEM, "item category")
    | _all(_NAME, "handler stop short_name")
    | _all(USAGE, "status exit")
    | {"title": CONTENT, "task": HASHED},
    "_rounds": {"item": _ITEM, "node_id": _NODE, "objections": VERDICT, "report": CONTENT},
    "_findings": _all(USAGE, "rule severity event_id advice usage_message")
    | {"node_id": _NODE, "message": PLAIN, "evidence": _EVIDENCE, "plain": CONTENT},
    "_cost_parts": {"node_id": _NODE, "part": USAGE, "name": _NAME},
    "_savings": {"lever": USAGE, "tool": _NAME},
    "_events": _all(USAGE, "format event_id kind")
    | {"node_key": _NODE, "type": f"if(is_type_content, 'other', {_WORD})"}
    | _all(CONTENT, "feed name ref source usage unread passes refusal link model provider tools prompt restated")
    | _all(CONTENT, "detail fault failure"),
    "_records": _all(USAGE, "format record_id") | _all(CONTENT, "feed raw") | {"source": HASHED},
    "_faults": {"fault": CONTENT},
    "_problems": _all(CONTENT, "message raw") | {"source": HASHED},
    "_aliases": {"alias": USAGE},
    "_notes": _all(USAGE, "note_id event_id author") | {"text": VERDICT},
    "_tags": _all(USAGE, "key value"),
    "_assumptions": {"model": USAGE},
    "_alerts": _all(USAGE, "alert_id name subject") | {"message": "if(is_usage_only, {0}, name)", "payload": CONTENT},
    "_deliveries": _all(USAGE, "alert_id target error"),
    "_expired_traces": _OF_A_TRACE | _all(USAGE, "source status"),
    "_expired_slots": _PRICED | _all(USAGE, "category certainty"),
    "_tokens": _all(USAGE, "name role tags") | {"digest": CONTENT},
    "_contacts": _all(USAGE, "sender version"),
    "_sent": _all(USAGE, "sender tags stamps sent_id copy_of"),
    "_bill_lines": _all(USAGE, "kind model category workspace api_key usage"),
    "_bill_days": _all(USAGE, "kind origin") | {"source": "parse_filename({0})"},
    "_closings": _all(USAGE, "period zone statement_key"),
    "_closed_lines": _all(USAGE, "period part") | {"name": _fitting(TAG)},
    "_closed_spend": _all(USAGE, "period") | {"model": _MODEL, "owner": _fitting(TAG), "team": _fitting(TAG)},
    "_sources": {"source": HASHED, "kind": USAGE} | _all(CONTENT, "stamp fingerprint"),
    "_source_states": {"source": HASHED, "detail": CONTENT} | _all(USAGE, "kind state"),
    "_watched": {"source": HASHED},
    "_source_traces": {"source": HASHED},
}

_TEXT_COLUMNS = """
    SELECT table_name, map(list(column_name), list(data_type)) FROM duckdb_columns()
    WHERE database_name = current_database() AND contains(data_type, 'VARCHAR') AND column_name <> 'trace_id'
        AND table_name IN (SELECT table_name FROM duckdb_tables() WHERE database_name = current_database())
    GROUP BY table_name
"""
_NAMED = """
    SET VARIABLE named = (SELECT list(DISTINCT word) FROM (
        SELECT unnest(?::VARCHAR[]) AS word UNION ALL SELECT unnest([key, value]) FROM _tags
        UNION ALL SELECT unnest([sender] || map_keys(own) || map_values(own))
        FROM (SELECT sender, map_concat(tags, stamps) AS own FROM _sent)
    ))
"""
_HIDDEN = """
    CREATE OR REPLACE TEMP MACRO _hidden(text) AS
        '[redacted:' || left(sha256(getvariable('secret') || text), 12) || ':' || length(text) || ']';
    SET VARIABLE secret = (SELECT value FROM _meta WHERE key = 'secret');
"""


@contextmanager
def without_content(db: Connection, named: Iterable[str] = ()) -> Iterator[Connection]:
    """Meanwhile a view of the same name stands in front of each table. `named` are values that filters must match."""
    if not isinstance(db, Connection):  # ClickHouse has its own way
        with db.without_content():
            yield db
        return
    db.execute(_NAMED, [list(named)])
    db.execute(_HIDDEN)
    store, tables = db.execute("SELECT current_database()").fetchall()[0][0], []
    try:
        for table, types in db.execute(_TEXT_COLUMNS).fetchall():
            classes = {column: CLASSES.get(table, {}).get(column, CONTENT) for column in types}
            changed = [f'({kind.format(each)})::{types[each]} AS "{each}"' for each, kind in classes.items()]
            if set(classes.values()) != {USAGE}:
                columns = ", ".join(changed)
                db.execute(f"CREATE TEMP VIEW {table} AS SELECT * REPLACE ({columns}) FROM {store}.{table}")
                tables.append(table)
        yield db
    finally:
        db.execute("".join(f"DROP VIEW temp.{table};" for table in tables))
