"""A trace's model and tool calls, one by one."""

from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from burnline.sql import Connection, fetch_records, fetch_value

_MOST_POINTS = 500


class Call(NamedTuple):
    node_id: str
    seq: int | None
    kind: Literal["model", "total", "tool"]  # a total stands in for model calls that were not recorded
    name: str | None
    started_at: datetime | None
    ended_at: datetime | None
    duration_ms: float | None
    is_error: bool | None
    context_tokens: int | None
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    total_tokens: int | None
    cost_usd: Decimal | None
    is_lower_bound: bool | None
    note: str | None
    input_usd: Decimal | None
    cache_write_usd: Decimal | None
    cache_read_usd: Decimal | None
    output_usd: Decimal | None
    cache_write_1h_usd: Decimal | None
    cache_write_1h_tokens: int | None
    web_searches: int | None
    calls: int | None
    category: str | None
    shortens_total: bool | None


class Latency(NamedTuple):
    median_ms: float | None
    max_ms: float | None


class Prompt(NamedTuple):
    seq: int | None
    number: int
    context_tokens: int
    usd: Decimal | None
    is_compacted: bool  # since the call before
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    input_usd: Decimal | None
    output_usd: Decimal | None
    cache_read_usd: Decimal | None
    cache_write_usd: Decimal | None


_CALLS = """
    FROM (
        SELECT *, CASE WHEN is_call THEN 'model' ELSE 'total' END AS kind, model AS name, spent_at AS ended_at,
            coalesce(started_at, spent_at) AS listed_at, usd AS cost_usd,
            usd IS NULL OR is_unfinished OR may_be_dearer AS shortens_total
        FROM _rows_of(_usage, $trace) WHERE calls > 0 OR web_searches > 0 OR total_tokens IS DISTINCT FROM 0
        UNION ALL BY NAME
        SELECT *, 'tool' AS kind, started_at AS listed_at,
            CASE WHEN ended_at < started_at THEN 0 ELSE date_diff('microsecond', started_at, ended_at) / 1000 END
                AS duration_ms
        FROM _rows_of(_tool_calls, $trace)
    )
"""


def counted_calls(db: Connection, trace_id: str) -> list[Call]:
    """Model calls and totals as they ended, then tool calls as they began."""
    query = f"""
        {_CALLS}
        ORDER BY kind = 'tool', if(kind = 'tool', started_at, ended_at), seq, if(kind = 'tool', name, node_id)
    """
    return fetch_records(db, Call, query, {"trace": trace_id})


def calls_around(db: Connection, trace_id: str, node_id: str, number: int, reach: int) -> tuple[dict[int, Call], int]:
    """A node's own calls and totals by their numbers from 1, within `reach` of one, and how many there are."""
    query, values = f"{_CALLS} WHERE node_id = $node", {"trace": trace_id, "node": node_id}
    first = max(number - reach, 1)
    order = f"ORDER BY listed_at, seq, kind, name LIMIT {2 * reach + 1:d} OFFSET {first - 1:d}"
    found = fetch_records(db, Call, f"{query} {order}", values)
    return dict(enumerate(found, first)), fetch_value(db, f"SELECT count(*) {query}", values)


def latency(db: Connection, trace_id: str, nodes: list[str]) -> Latency:
    """Of these nodes' model calls."""
    query = """
        SELECT median(duration_ms) AS median_ms, max(duration_ms) AS max_ms
        FROM _rows_of(_usage, $trace) WHERE node_id IN (SELECT unnest($nodes))
    """
    return fetch_records(db, Latency, query, {"trace": trace_id, "nodes": nodes})[0]


def threads_with_calls(db: Connection, trace_id: str) -> dict[str, str]:
    """Names by id, the most expensive first."""
    query = """
        SELECT node_id, name FROM nodes
        WHERE trace_id = $trace
            AND node_id IN (SELECT node_id FROM _rows_of(_usage, $trace) WHERE context_tokens > 0)
        ORDER BY kind = 'advisor', own_usd DESC NULLS LAST, own_tokens DESC, position
    """
    return dict(db.execute(query, {"trace": trace_id}).fetchall())


def prompts(db: Connection, trace_id: str, node_id: str) -> list[Prompt]:
    """A thread's calls in order. Of very many, the most expensive of each stretch stands for it."""
    query = """
        WITH compactions AS (
            SELECT started_at AS spent_at FROM _marks
            WHERE trace_id = $trace AND node_id = $node AND kind = 'compaction'
        ),
        numbered AS (
            SELECT *, row_number() OVER calls AS number,
                ntile($most) OVER calls AS stretch, lag(spent_at) OVER calls AS previous_at
            FROM _rows_of(_usage, $trace) WHERE node_id = $node AND context_tokens > 0
            WINDOW calls AS (ORDER BY spent_at, seq)
        )
        SELECT seq, number, context_tokens, usd,
            EXISTS (FROM compactions WHERE spent_at >= previous_at AND spent_at < numbered.spent_at) AS is_compacted,
            COLUMNS('^(input|output|cache_read|cache_write)_(tokens|usd)$')
        FROM numbered
        QUALIFY is_compacted OR row_number() OVER (PARTITION BY stretch ORDER BY usd DESC, context_tokens DESC) = 1
        ORDER BY number
    """
    return fetch_records(db, Prompt, query, {"trace": trace_id, "node": node_id, "most": _MOST_POINTS})


class ToolUse(NamedTuple):
    seq: int
    name: str | None
    duration_ms: float | None
    is_error: bool | None
    error_type: str | None
    result_size: int | None


def tool_calls_at(db: Connection, trace_id: str, seqs: list[int]) -> list[ToolUse]:
    query = "FROM _rows_of(_calls, $trace) WHERE kind = 'tool' AND seq IN $seqs::BIGINT[] ORDER BY seq"
    return fetch_records(db, ToolUse, query, {"trace": trace_id, "seqs": seqs})
