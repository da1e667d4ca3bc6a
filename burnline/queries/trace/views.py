"""What a trace's header needs: which of its views have something to show, and the selected node's name."""

from typing import NamedTuple

from burnline.sql import Connection, fetch_records


class Contents(NamedTuple):
    has_parts: bool
    has_times: bool
    has_prompts: bool
    has_items: bool
    node_name: str | None


def contents(db: Connection, trace_id: str, node_id: str | None) -> Contents:
    query = """
        SELECT count(parent_id) > 1 AS has_parts, count(started_at) > 0 AS has_times,
            EXISTS (FROM _rows_of(_usage, $trace) WHERE context_tokens > 0) AS has_prompts,
            EXISTS (FROM items WHERE trace_id = $trace) AS has_items,
            any_value(name) FILTER (node_id = $node AND parent_id IS NOT NULL) AS node_name
        FROM nodes WHERE trace_id = $trace
    """
    return fetch_records(db, Contents, query, {"trace": trace_id, "node": node_id})[0]
