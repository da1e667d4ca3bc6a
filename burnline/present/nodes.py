"""Tables of a trace's tree, nodes, tools and calls."""

from burnline.present.tables import Column, Table, node_link, seq_link
from burnline.queries.calls import Call
from burnline.queries.nodes import Grouping, Node, NodeFigures, ToolFigures
from burnline.sql import Row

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

_CALL_KINDS = {"model": "model call", "total": "usage total", "tool": "tool call"}


def tree_table(trace_id: str, nodes: list[Node]) -> Table:
    start, end = nodes[0].started_at, nodes[0].ended_at
    rows: list[Row] = [node._asdict() | {"link": node_link(trace_id, node.node_id)} for node in nodes]
    for row in rows:
        if start and end and end > start and row["started_at"] and row["ended_at"]:
            row["bar"] = ((row["started_at"] - start) / (end - start), (row["ended_at"] - start) / (end - start))
    return Table(TREE_COLUMNS, rows)


def node_table(trace_id: str, figures: list[NodeFigures], grouping: Grouping = "node") -> Table:
    is_by_node, rows = grouping == "node", [each._asdict() for each in figures]
    for row in rows:
        if is_by_node:
            row["link"] = node_link(trace_id, row["group_key"])
        else:
            unnamed = "not for tokens" if row["is_charges"] else "no model named"
            row |= {"name": unnamed if row["group_key"] is None else row["group_key"], "depth": 0, "kind": None}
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


def tool_table(tools: list[ToolFigures]) -> Table:
    rows = [tool._asdict() | {"name": tool.name or "unnamed"} for tool in tools]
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


def call_table(trace_id: str, calls: list[Call]) -> Table:
    rows: list[Row] = [call._asdict() | {"link": seq_link(trace_id, call.seq)} for call in calls]
    for row in rows:
        kind = row.pop("kind")  # a table would show it as a node's kind
        row |= {"what": _CALL_KINDS[kind], "status": "failed" if row["is_error"] else None}
        if kind != "tool":
            row["started_at"] = row["started_at"] or row["ended_at"]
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
    return Table(columns, rows, "No calls are recorded here.")
