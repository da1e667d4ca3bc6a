"""A trace's events: which fit a filter, and each one with its raw record."""

import json
import re
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from burnline.queries.summary import Summary
from burnline.sql import Connection, Row, fetch_records, fetch_rows, fetch_value

_CALL_KINDS = ("thinking", "model_end", "tool_use", "tool_result")
_IN_TRACE = "trace_id = $trace AND seq BETWEEN $first AND $last"
# A file may hold a word as it is, or with JSON's escapes.
_MATCHES = "regexp_matches(raw, $words, 'i')"


class Filter(NamedTuple):
    node_id: str | None = None
    types: tuple[str, ...] = ()
    errors_only: bool = False
    search: str = ""
    without_calls: bool = False


class Found(NamedTuple):
    seq: int
    event_id: str
    node_id: str
    shown_at: int  # the entry of a transcript that holds it


class Event(NamedTuple):
    trace_id: str
    trace: str  # its name
    seq: int
    event_id: str
    node: str | None
    format: str
    type: str
    kind: str
    occurred_at: datetime | None
    is_error: bool | None
    total_tokens: int | None
    usd: Decimal | None
    duration_ms: float | None
    raw: str


Entry = tuple[Event, Event | None]  # a tool call comes with its result


def event_types(db: Connection, trace: Summary) -> list[str]:
    query = f"SELECT DISTINCT type FROM _events WHERE {_IN_TRACE} AND kind <> 'object' ORDER BY 1"
    return [kind for (kind,) in db.execute(query, _extent(trace)).fetchall()]


def find_event(db: Connection, trace: Summary, event_id: str | None, seq: int | None) -> Found | None:
    """By its id, or by its place in the order of arrival."""
    query = f"""
        SELECT seq, event_id, coalesce(node_id, node_key) AS node_id, coalesce(
            (SELECT min(seq) FROM _rows_of(_tool_calls, $trace) WHERE result_seq = e.seq), seq
        ) AS shown_at
        FROM (FROM _events WHERE {_IN_TRACE} AND (event_id = $id OR seq = $seq)) AS e
        LEFT JOIN _placements USING (trace_id, node_key)
    """
    return next(iter(fetch_records(db, Found, query, _extent(trace) | {"id": event_id, "seq": seq})), None)


def matching(db: Connection, trace: Summary, wanted: Filter) -> list[int]:
    """The `seq` of every entry, in time order. Unfiltered, a result is part of its call's entry."""
    values = _extent(trace) | {"node": wanted.node_id}
    conditions = ["kind <> 'object'", "coalesce(coalesce(node_id, node_key) = $node, true)"]
    if wanted.types:
        conditions.append("list_contains($types, type)")
        values["types"] = list(wanted.types)
    if wanted.errors_only:
        conditions.append("is_error")
    if wanted.search:
        conditions.append(f"seq IN (SELECT seq FROM _records WHERE {_IN_TRACE} AND {_MATCHES})")
        values["words"] = _spellings(wanted.search)
    if wanted.without_calls:
        conditions.append(f"kind NOT IN {_CALL_KINDS}")
    if not (wanted.types or wanted.errors_only or wanted.search):
        paired = "SELECT result_seq FROM _rows_of(_tool_calls, $trace) WHERE result_seq <> seq"
        conditions.append(f"kind <> 'model_start' AND seq NOT IN ({paired})")
    query = f"""
        SELECT list(seq ORDER BY place NULLS FIRST, seq)
        FROM (
            -- An event with no time stays behind the one that arrived before it.
            SELECT trace_id, seq, kind, type, is_error, node_key,
                last_value(occurred_at IGNORE NULLS) OVER (ORDER BY seq) AS place
            FROM _events WHERE {_IN_TRACE}
        )
        LEFT JOIN _placements USING (trace_id, node_key)
        WHERE {" AND ".join(conditions)}
    """
    return list(fetch_value(db, query, values) or [])


def search_everywhere(db: Connection, words: str, offset: int, limit: int) -> tuple[list[int], int]:
    """One page of matches, the last to arrive first, and how many there are."""
    query = f"""
        SELECT seq, count(*) OVER () FROM (SELECT seq FROM _records WHERE {_MATCHES})
        SEMI JOIN (FROM _events WHERE kind <> 'object') USING (seq)
        ORDER BY seq DESC LIMIT $limit OFFSET $offset
    """
    rows = db.execute(query, {"words": _spellings(words), "limit": limit, "offset": offset}).fetchall()
    return [seq for seq, _ in rows], rows[0][1] if rows else 0


def entries(db: Connection, seqs: list[int]) -> list[Entry]:
    if not seqs:
        return []
    # With OR in place of UNION, DuckDB would skip no row group.
    sides = [f"SELECT seq, result_seq FROM _tool_calls WHERE {_among(seqs, side)}" for side in ("seq", "result_seq")]
    tools = fetch_rows(db, f"{' UNION '.join(sides)} ORDER BY ALL")
    pairs = {seq: (tool["seq"], tool["result_seq"]) for tool in tools for seq in tool.values() if seq}
    needed = _among([*seqs, *pairs])
    records = db.execute(f"SELECT seq, raw, trace_id FROM _records WHERE {needed}").fetchall()
    query = f"""
        WITH e AS (
            SELECT trace_id, seq, event_id, format, type, kind, occurred_at, is_error,
                coalesce(node_id, node_key) AS node_id
            FROM (FROM _events WHERE {needed})
            LEFT JOIN (FROM _placements WHERE trace_id IN $traces) USING (trace_id, node_key)
        ),
        used AS (
            SELECT seq, sum(total_tokens) AS total_tokens, sum(usd) AS usd, max(duration_ms) AS duration_ms
            FROM _usage WHERE {needed} GROUP BY seq
        )
        SELECT e.* EXCLUDE (node_id), used.* EXCLUDE (seq), n.name AS node, coalesce(title, trace_id) AS trace
        FROM e
        LEFT JOIN used USING (seq)
        LEFT JOIN (FROM nodes WHERE trace_id IN $traces) AS n USING (trace_id, node_id)
        JOIN (FROM traces WHERE trace_id IN $traces) USING (trace_id)
    """
    raws, traces = {seq: raw for seq, raw, _ in records}, list({trace_id for _, _, trace_id in records})
    found = {row["seq"]: Event(**row, raw=raws[row["seq"]]) for row in fetch_rows(db, query, {"traces": traces})}
    paired = (pairs.get(seq, (seq, None)) for seq in seqs)
    return [(found[first], found[result] if result and result != first else None) for first, result in paired]


def _spellings(words: str) -> str:
    def ways(character: str) -> str:
        cases = (character, character.lower(), character.upper())
        written = {json.dumps(case, ensure_ascii=escapes)[1:-1] for case in cases for escapes in (False, True)}
        return "|".join(re.escape(each) for each in sorted({each.lower() for each in (*written, character)}))

    # JSON is shown with a space after each colon and comma, and is usually stored with none.
    parts = re.split(r"(?<=[:,]) ", words[:200])
    return " ?".join("".join(f"(?:{ways(character)})" for character in part) for part in parts)


def _extent(trace: Summary) -> Row:
    return {"trace": trace.trace_id, "first": trace.first_seq, "last": trace.last_seq}


def _among(seqs: list[int], column: str = "seq") -> str:
    """The bounds let DuckDB skip the rest of the store."""
    return f"({column} BETWEEN {min(seqs)} AND {max(seqs)} AND {column} IN ({', '.join(map(str, seqs))}))"
