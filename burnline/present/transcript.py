"""Events in words: a page of a transcript, one event in full, and search."""

import json
import re
from dataclasses import dataclass

from burnline.present.overview import event_link
from burnline.sql import Connection, Row, fetch_rows, fetch_value
from ingest.formats import FORMATS
from ingest.formats.base import Content

LISTED_CHARACTERS = 1200
_CALL_KINDS = ("thinking", "model_end", "tool_use", "tool_result")
_IN_TRACE = "trace_id = $trace AND seq BETWEEN $first AND $last"
# A file may hold a word as it is, or with JSON's escapes.
_MATCHES = "regexp_matches(raw, $words, 'i')"


@dataclass(frozen=True)
class Filter:
    node_id: str | None = None
    types: tuple[str, ...] = ()
    errors_only: bool = False
    search: str = ""
    without_calls: bool = False


def event_types(db: Connection, trace: Row) -> list[str]:
    query = f"SELECT DISTINCT type FROM _events WHERE {_IN_TRACE} AND kind <> 'object' ORDER BY 1"
    return [kind for (kind,) in db.execute(query, _extent(trace)).fetchall()]


def find_event(db: Connection, trace: Row, event_id: str | None, seq: int | None) -> Row | None:
    """By its id, or by its place in the order of arrival. `shown_at` is the entry of a transcript that holds it."""
    rows = fetch_rows(
        db,
        f"""
        SELECT seq, event_id, coalesce(node_id, node_key) AS node_id, coalesce(
            (SELECT min(seq) FROM _rows_of(_tool_calls, $trace) WHERE result_seq = e.seq), seq
        ) AS shown_at
        FROM (FROM _events WHERE {_IN_TRACE} AND (event_id = $id OR seq = $seq)) AS e
        LEFT JOIN _placements USING (trace_id, node_key)
        """,
        _extent(trace) | {"id": event_id, "seq": seq},
    )
    return rows[0] if rows else None


def matching(db: Connection, trace: Row, wanted: Filter) -> list[int]:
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


def entries(db: Connection, seqs: list[int], most: int | None = LISTED_CHARACTERS, around: str = "") -> list[Row]:
    """These events in words, each tool call with its result. Long text is clipped, near `around` if it holds that."""
    if not seqs:
        return []
    # With OR in place of UNION, DuckDB would skip no row group.
    sides = [f"SELECT seq, result_seq FROM _tool_calls WHERE {_among(seqs, side)}" for side in ("seq", "result_seq")]
    tools = fetch_rows(db, f"{' UNION '.join(sides)} ORDER BY ALL")
    pairs = {seq: (tool["seq"], tool["result_seq"]) for tool in tools for seq in tool.values() if seq}
    needed = _among([*seqs, *pairs])
    records = db.execute(f"SELECT seq, raw, trace_id FROM _records WHERE {needed}").fetchall()
    raws = {seq: raw for seq, raw, _ in records}
    rows = {
        row["seq"]: row
        for row in fetch_rows(
            db,
            f"""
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
            SELECT e.*, used.* EXCLUDE (seq), n.name AS node, coalesce(title, trace_id) AS trace
            FROM e
            LEFT JOIN used USING (seq)
            LEFT JOIN (FROM _nodes WHERE trace_id IN $traces) AS n USING (trace_id, node_id)
            JOIN (FROM _traces WHERE trace_id IN $traces) USING (trace_id)
            """,
            {"traces": list({trace_id for _, _, trace_id in records})},
        )
    }

    def part(seq: int) -> Row:
        row, content = rows[seq], _content(rows[seq]["format"], raws[seq])
        link = event_link(row["trace_id"], row["event_id"])
        return row | {"title": content.title, "link": link, "raw": raws[seq]} | _clipped(content.text, most, around)

    listed = []
    for seq in seqs:
        first, result = pairs.get(seq, (seq, None))
        listed.append(part(first) | {"result": part(result) if result and result != first else None})
    return listed


def indented(raw: str) -> str:
    try:
        return json.dumps(json.loads(raw), indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return raw


def _content(format_name: str, raw: str) -> Content:
    try:
        return FORMATS[format_name].describe(json.loads(raw))
    except (ValueError, RecursionError):
        return Content("Event", raw)


def _clipped(text: str, most: int | None, around: str) -> Row:
    if most is None or len(text) <= most:
        return {"text": text, "hidden": 0}
    start = max(text.lower().find(around.lower()) - most // 4, 0) if around else 0
    return {"text": ("…" if start else "") + text[start : start + most], "hidden": len(text) - most}


def _spellings(words: str) -> str:
    def ways(character: str) -> str:
        cases = (character, character.lower(), character.upper())
        written = {json.dumps(case, ensure_ascii=escapes)[1:-1] for case in cases for escapes in (False, True)}
        return "|".join(re.escape(each) for each in sorted({each.lower() for each in (*written, character)}))

    # JSON is shown with a space after each colon and comma, and is usually stored with none.
    parts = re.split(r"(?<=[:,]) ", words[:200])
    return " ?".join("".join(f"(?:{ways(character)})" for character in part) for part in parts)


def _extent(trace: Row) -> Row:
    return {"trace": trace["trace_id"], "first": trace["first_seq"], "last": trace["last_seq"]}


def _among(seqs: list[int], column: str = "seq") -> str:
    """The bounds let DuckDB skip the rest of the store."""
    return f"({column} BETWEEN {min(seqs)} AND {max(seqs)} AND {column} IN ({', '.join(map(str, seqs))}))"
