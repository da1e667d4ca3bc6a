"""Tables of a trace's tree, nodes, tools and calls."""

from dataclasses import replace

from burnline.present import palette
from burnline.present.tables import Column, Table, call_link, node_link
from burnline.queries.trace.calls import Call
from burnline.queries.trace.nodes import Grouping, Node, NodeFigures, ToolFigures
from burnline.sql import Row

TREE_COLUMNS = (
    Column("name", "Node", "name"),
    Column("status", "Status", "status"),
    Column("model", "Model"),
    Column("calls", "Calls", "count", at_least="has_unknown_calls"),
    Column("total_tokens", "Tokens", "tokens", at_least="has_unknown_tokens"),
    Column("cost_usd", "Cost", "usd", at_least="is_lower_bound"),
    Column("duration_ms", "Duration", "duration"),
    Column("bar", "When", "bar"),
)
_USUAL = ("name", "own_calls", "own_tokens", "own_usd", "cost_usd", "duration_ms", "gate_rounds", "errors", "median_ms")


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
            row |= {"link": node_link(trace_id, row["group_key"]), "node_id": row["group_key"]}
        else:
            unnamed = "searches and running time" if row["is_charges"] else "no model named"
            row |= {"name": unnamed if row["group_key"] is None else row["group_key"], "depth": 0, "kind": None}

    def with_subtree(own: Column, subtree: Column) -> list[Column]:
        return [own, subtree] if is_by_node else [own]

    columns = [
        Column("name", grouping.capitalize(), "name"),
        *([] if is_by_node else [Column("nodes", "Nodes", "count")]),
        *with_subtree(
            Column("own_calls", "Own calls", "count", at_least="has_unknown_own_calls"),
            Column("calls", "Subtree calls", "count", at_least="has_unknown_calls"),
        ),
        *with_subtree(
            Column("own_tokens", "Own tokens", "tokens", at_least="has_unknown_own_tokens"),
            Column("total_tokens", "Subtree tokens", "tokens", at_least="has_unknown_tokens"),
        ),
        *with_subtree(
            Column("own_usd", "Own cost", "usd", at_least="is_own_lower_bound"),
            Column("cost_usd", "Subtree cost", "usd", at_least="is_lower_bound"),
        ),
        Column("duration_ms", "Time in calls" if grouping == "model" else "Duration", "duration"),
        Column("gate_rounds", "Gate rounds", "count"),
        Column("tool_calls", "Tool calls", "count"),
        Column("errors", "Errors", "count"),
        Column("input_tokens", "Input", "tokens", at_least="has_unknown_own_tokens"),
        Column("output_tokens", "Output", "tokens", at_least="has_unknown_own_tokens"),
        Column("cache_read_tokens", "Cache read", "tokens", at_least="has_unknown_own_tokens"),
        Column("cache_write_tokens", "Cache write", "tokens", at_least="has_unknown_own_tokens"),
        Column("cache_hit_rate", "Cache hits", "percent"),
        Column("median_ms", "Median call", "duration"),
        Column("p95_ms", "p95 call", "duration"),
        Column("max_ms", "Longest call", "duration"),
    ]
    return Table(columns, rows, csv_only=("node_id", "parent_id", "depth", "kind") if is_by_node else ())


def usual_columns(table: Table) -> Table:
    return replace(table, columns=[column for column in table.columns if column.key in _USUAL])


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
    return Table(columns, rows)


def call_rows(trace_id: str, node: Node, calls: dict[int, Call], count: int, selected: int) -> list[Row]:
    """For the tree: some of a node's calls by their numbers, with a row for each end that is left out."""

    def row(number: int, **cells: object) -> Row:
        link, back = call_link(trace_id, node.node_id, number), node_link(trace_id, node.node_id)
        return {"depth": node.depth + 1, "link": link, "left": back, "is_selected": number == selected, **cells}

    rows = [
        row(
            number,
            name=call_name(call),
            status="failed" if call.is_error else None,
            colour=palette.TIME["tool" if call.kind == "tool" else "model"],
            duration_ms=call.duration_ms,
            **({} if call.kind == "tool" else {"cost_usd": call.cost_usd, "is_lower_bound": call.is_lower_bound}),
        )
        for number, call in calls.items()
    ]
    if calls and (earlier := min(calls) - 1):
        rows.insert(0, row(earlier, name=f"{earlier:,} earlier"))
    if calls and (later := count - max(calls)):
        rows.append(row(max(calls) + 1, name=f"{later:,} later"))
    return rows


def call_name(call: Call) -> str:
    return {"model": "Model call", "total": "Usage total"}.get(call.kind) or call.name or "Tool call"
