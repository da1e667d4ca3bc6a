"""The tree of a trace, and figures for each node, agent, model and tool."""

from typing import Literal

from burnline.present.overview import seq_link
from burnline.present.tables import Column, Link, Table
from burnline.sql import Connection, Row, fetch_rows, sql_beside

Grouping = Literal["node", "agent", "model"]
GROUPINGS: tuple[Grouping, ...] = ("node", "agent", "model")

TREE_COLUMNS = (
    Column("name", "Node", "name"),
    Column("status", "Status", "status"),
    Column("model", "Model"),
    Column("calls", "Calls", "count"),
    Column("total_tokens", "Tokens", "tokens"),
    Column("cost_usd", "Cost", "usd", at_least="is_lower_bound"),
    Column("duration_ms", "Duration", "duration"),
    Column("bar", "When", "bar"),
)

_GROUP_KEYS: dict[Grouping, str] = {
    "node": "node_id",
    "agent": "n.name",
    "model": "coalesce(own_model, n.model, 'no model named')",
}


def tree(db: Connection, trace_id: str) -> Table:
    """Parents before children. Each row's figures are those of its subtree."""
    rows = fetch_rows(db, "FROM _nodes WHERE trace_id = ? ORDER BY position", [trace_id])
    start, end = rows[0]["started_at"], rows[0]["ended_at"]
    for row in rows:
        row["link"] = Link("threads", {"trace": trace_id, "node": row["node_id"]})
        if start and end and end > start and row["started_at"] and row["ended_at"]:
            row["bar"] = ((row["started_at"] - start) / (end - start), (row["ended_at"] - start) / (end - start))
    return Table(TREE_COLUMNS, rows)


def names(db: Connection, trace_id: str) -> dict[str, str]:
    return dict(
        db.execute("SELECT node_id, name FROM _nodes WHERE trace_id = ? ORDER BY position", [trace_id]).fetchall()
    )


def node_table(db: Connection, trace_id: str, grouping: Grouping = "node") -> Table:
    query = sql_beside(__file__, "node_figures.sql").format(key=_GROUP_KEYS[grouping])
    rows = fetch_rows(db, query, {"trace": trace_id})
    is_by_node = grouping == "node"
    if is_by_node:
        for row in rows:
            row["link"] = Link("threads", {"trace": trace_id, "node": row["group_key"]})
    else:
        kept = [row for row in rows if row["own_tokens"] != 0 or row["tool_calls"] or row["own_usd"] != 0]
        rows = [row | {"name": row["group_key"], "depth": 0, "kind": None} for row in kept]
        rows.sort(key=lambda row: (-(row["own_usd"] or 0), -(row["own_tokens"] or 0)))
    columns = [
        Column("name", grouping.capitalize(), "name"),
        *([] if is_by_node else [Column("nodes", "Nodes", "count")]),
        Column("own_calls", "Model calls", "count"),
        Column("tool_calls", "Tool calls", "count"),
        Column("errors", "Errors", "count"),
        Column("input_tokens", "Input", "tokens"),
        Column("output_tokens", "Output", "tokens"),
        Column("cache_read_tokens", "Cache read", "tokens"),
        Column("cache_write_tokens", "Cache write", "tokens"),
        Column("own_tokens", "Own tokens", "tokens"),
        Column("cache_hit_rate", "Cache hits", "percent"),
        Column("duration_ms", "Duration", "duration"),
        Column("median_ms", "Median call", "duration"),
        Column("p95_ms", "p95 call", "duration"),
        Column("max_ms", "Longest call", "duration"),
        Column("gate_rounds", "Gate rounds", "count"),
        Column("own_usd", "Own cost", "usd", at_least="is_own_lower_bound"),
        *([Column("total_tokens", "Subtree tokens", "tokens")] if is_by_node else []),
        *([Column("cost_usd", "Subtree cost", "usd", at_least="is_lower_bound")] if is_by_node else []),
    ]
    return Table(columns, rows)


def without_empty_columns(table: Table) -> Table:
    """A run log has no cache or latency figures, and a screen has no room for columns of dashes."""
    return Table([c for c in table.columns if any(row.get(c.key) for row in table.rows)], table.rows, table.empty)


def tool_table(db: Connection, trace_id: str) -> Table:
    rows = fetch_rows(
        db,
        """
        SELECT coalesce(name, 'unnamed') AS name, count(*) AS calls, count(*) FILTER (is_error) AS errors,
            errors / count(*) AS error_rate, count(DISTINCT node_id) AS nodes, median(duration_ms) AS median_ms,
            quantile_disc(duration_ms, 0.95) AS p95_ms, max(duration_ms) AS max_ms, sum(duration_ms) AS total_ms
        FROM _rows_of(_calls, ?) WHERE kind = 'tool' GROUP BY 1 ORDER BY total_ms DESC NULLS LAST, calls DESC
        """,
        [trace_id],
    )
    columns = (
        Column("name", "Tool", "name"),
        Column("calls", "Calls", "count"),
        Column("errors", "Errors", "count"),
        Column("error_rate", "Error rate", "percent"),
        Column("nodes", "Used by nodes", "count"),
        Column("median_ms", "Median", "duration"),
        Column("p95_ms", "p95", "duration"),
        Column("max_ms", "Longest", "duration"),
        Column("total_ms", "Total time", "duration"),
    )
    return Table(columns, rows, "This trace records no tool calls.")


def subtree_ids(tree_rows: list[Row], node: Row) -> list[str]:
    ids = [node["node_id"]]
    for row in tree_rows[node["position"] + 1 :]:
        if row["depth"] <= node["depth"]:
            break
        ids.append(row["node_id"])
    return ids


def call_table(db: Connection, trace_id: str, node_ids: list[str], offset: int, limit: int) -> tuple[Table, int]:
    """One page of these nodes' calls and totals, and how many there are."""
    rows = fetch_rows(
        db,
        """
        WITH everything AS (
            SELECT node_id, CASE WHEN is_call THEN 'model call' ELSE 'usage total' END AS what, model AS name,
                coalesce(started_at, spent_at) AS started_at, duration_ms, is_error, context_tokens, output_tokens,
                total_tokens, usd AS cost_usd, is_lower_bound, seq, note
            FROM _rows_of(_usage, $trace) WHERE is_call OR total_tokens IS DISTINCT FROM 0
            UNION ALL BY NAME
            SELECT node_id, 'tool call' AS what, name, started_at, duration_ms, is_error, seq, note
            FROM _rows_of(_calls, $trace) WHERE kind = 'tool'
        )
        SELECT *, CASE WHEN is_error THEN 'failed' END AS status, count(*) OVER () AS total
        FROM everything WHERE node_id IN (SELECT unnest($nodes))
        ORDER BY started_at, seq LIMIT $limit OFFSET $offset
        """,
        {"trace": trace_id, "nodes": node_ids, "limit": limit, "offset": offset},
    )
    for row in rows:
        row["link"] = seq_link(trace_id, row["seq"])
    columns = (
        Column("started_at", "Started", "time"),
        Column("what", "What", "name"),
        Column("name", "Model or tool"),
        Column("status", "", "status", unknown=""),
        Column("duration_ms", "Duration", "duration"),
        Column("context_tokens", "Context", "tokens", unknown=""),
        Column("output_tokens", "Output", "tokens", unknown=""),
        Column("total_tokens", "Tokens", "tokens", unknown=""),
        Column("cost_usd", "Cost", "usd", at_least="is_lower_bound", unknown=""),
    )
    return Table(columns, rows, "No calls are recorded here."), rows[0]["total"] if rows else 0
