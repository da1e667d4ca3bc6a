"""The tree of a trace, and figures for each node, agent, model and tool."""

from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from burnline.sql import Connection, fetch_records, sql_beside

Grouping = Literal["node", "agent", "model"]
GROUPINGS: tuple[Grouping, ...] = ("node", "agent", "model")


class Node(NamedTuple):
    """Its figures are those of its subtree."""

    node_id: str
    parent_id: str | None
    depth: int
    kind: str
    name: str
    agent: str | None  # its name, less what tells it from others of its sort
    model: str | None
    status: str | None
    started_at: datetime | None
    ended_at: datetime | None
    duration_ms: float | None
    calls: int | None
    total_tokens: int | None
    cost_usd: Decimal | None
    is_lower_bound: bool
    note: str | None
    repairs: list[str]
    own_calls: int | None
    own_usd: Decimal | None
    own_tokens: int | None
    has_unknown_tokens: bool
    has_unknown_calls: bool


class NodeFigures(NamedTuple):
    group_key: str | None  # a node's id, an agent's name or a model
    is_charges: bool  # among models: the spend that was not for tokens
    parent_id: str | None  # from here to `depth`, the group's first node and its subtree
    kind: str
    name: str
    calls: int | None
    total_tokens: int | None
    cost_usd: Decimal | None
    is_lower_bound: bool
    depth: int
    has_unknown_tokens: bool
    has_unknown_calls: bool
    nodes: int | None
    own_calls: int | None
    tool_calls: int
    errors: int
    input_tokens: int | None
    output_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    own_tokens: int | None
    cache_hit_rate: float | None
    duration_ms: float | None
    median_ms: float | None
    p95_ms: float | None
    max_ms: float | None
    gate_rounds: int | None
    has_unknown_own_tokens: bool
    has_unknown_own_calls: bool
    is_own_lower_bound: bool
    own_usd: Decimal | None


class ToolFigures(NamedTuple):
    name: str | None
    calls: int
    errors: int
    error_rate: float
    nodes: int
    median_ms: float | None
    p95_ms: float | None
    max_ms: float | None
    total_ms: float | None


def tree(db: Connection, trace_id: str) -> list[Node]:
    """Each node is followed by its subtree."""
    return fetch_records(db, Node, "FROM nodes WHERE trace_id = ? ORDER BY position", [trace_id])


def subtree_ids(nodes: list[Node], node_id: str) -> list[str]:
    ids = {node_id}
    for node in nodes:
        if node.parent_id in ids:
            ids.add(node.node_id)
    return list(ids)


def speakers(nodes: list[Node], node_id: str | None) -> list[str]:
    """Whose turns make a node's transcript: a thread's own, or all that are in a step. With none, everyone's."""
    node = next((each for each in nodes[1:] if each.node_id == node_id), None)
    if node is None:
        return []
    return [node.node_id] if node.kind == "thread" else subtree_ids(nodes, node.node_id)


def audience(nodes: list[Node], node_id: str) -> str | None:
    """The node among whose turns one of this node's makes sense. Advice and verdicts do so only in the whole."""
    kinds = {each.node_id: each.kind for each in nodes[1:]}
    return None if kinds.get(node_id) in (None, "advisor", "grader") else node_id


def node_figures(db: Connection, trace_id: str, grouping: Grouping = "node") -> list[NodeFigures]:
    """Nodes come in the tree's order. Groups come the most expensive first, less those that did nothing."""
    values = {"trace": trace_id, "grouping": grouping}
    rows = fetch_records(db, NodeFigures, sql_beside(__file__, "node_figures.sql"), values)
    if grouping == "node":
        return rows
    kept = [row for row in rows if row.own_tokens != 0 or row.tool_calls or row.own_usd != 0]
    return sorted(kept, key=lambda row: (-(row.own_usd or 0), -(row.own_tokens or 0)))


def tool_figures(db: Connection, trace_id: str) -> list[ToolFigures]:
    query = """
        SELECT name, count(*) AS calls, count(*) FILTER (is_error) AS errors,
            errors / count(*) AS error_rate, count(DISTINCT node_id) AS nodes, median(duration_ms) AS median_ms,
            quantile_disc(duration_ms, 0.95) AS p95_ms, max(duration_ms) AS max_ms, sum(duration_ms) AS total_ms
        FROM _rows_of(_calls, ?) WHERE kind = 'tool' GROUP BY 1 ORDER BY total_ms DESC NULLS LAST, calls DESC
    """
    return fetch_records(db, ToolFigures, query, [trace_id])
