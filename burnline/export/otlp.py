"""A trace as OTLP/JSON with the GenAI conventions. Usage is on model calls alone, and no content is in it."""

import hashlib
import json
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from burnline.sql import Connection, Row, fetch_rows

_INTERNAL, _CLIENT = 1, 3
_STATUS_ERROR = 2
_EPOCH = datetime(1970, 1, 1)
_WORKFLOW_KINDS = ("run", "workflow_run", "phase", "step")


def otlp_json(db: Connection, trace_id: str) -> str:
    nodes = {
        row["node_id"]: row for row in fetch_rows(db, "FROM _nodes WHERE trace_id = ? ORDER BY position", [trace_id])
    }
    for node in nodes.values():  # parents come first
        node["started_at"] = node["started_at"] or nodes.get(node["parent_id"], {}).get("started_at") or _EPOCH
    calls = fetch_rows(
        db,
        "FROM _rows_of(_usage, ?) WHERE is_call OR total_tokens > 0 ORDER BY spent_at, seq, node_id",
        [trace_id],
    )
    tools = fetch_rows(db, "FROM _rows_of(_tool_calls, ?) ORDER BY started_at, seq, name", [trace_id])
    parts = [
        *((f"node {key}", node["parent_id"], _node_span(node)) for key, node in nodes.items()),
        *((f"call {n}", call["node_id"], _model_span(call, nodes[call["node_id"]])) for n, call in enumerate(calls)),
        *((f"tool {n}", tool["node_id"], _tool_span(tool, nodes[tool["node_id"]])) for n, tool in enumerate(tools)),
    ]
    spans = [
        {"traceId": _hex(trace_id, 32), "spanId": _hex(f"{trace_id} {key}", 16)}
        | ({"parentSpanId": _hex(f"{trace_id} node {parent_id}", 16)} if parent_id else {})
        | span
        for key, parent_id, span in parts
    ]
    resource = {"attributes": _attributes({"service.name": "burnline", "burnline.trace_id": trace_id})}
    scoped = {"scope": {"name": "burnline"}, "spans": spans}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [scoped]}]}) + "\n"


def _node_span(node: Row) -> Row:
    is_workflow = node["kind"] in _WORKFLOW_KINDS
    attributes = {
        "gen_ai.operation.name": "invoke_workflow" if is_workflow else "invoke_agent",
        "gen_ai.workflow.name" if is_workflow else "gen_ai.agent.name": node["name"],
        "gen_ai.conversation.id": node["trace_id"],
        "burnline.node.id": node["node_id"],
        "burnline.node.kind": node["kind"],
        "burnline.status": node["status"],
        "burnline.note": node["note"],
    }
    return _span(node["name"], _INTERNAL, node["started_at"], node["ended_at"], node["status"] == "failed", attributes)


def _model_span(call: Row, node: Row) -> Row:
    cached = (call["cache_read_tokens"] or 0) + (call["cache_write_tokens"] or 0)
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic" if (call["model"] or "").startswith("claude") else None,
        "gen_ai.conversation.id": call["trace_id"],
        "gen_ai.request.model": call["model"],
        "gen_ai.response.model": call["model"],
        # Unlike the API's, this count of input includes the cache.
        "gen_ai.usage.input_tokens": None if call["input_tokens"] is None else call["input_tokens"] + cached,
        "gen_ai.usage.output_tokens": call["output_tokens"],
        "gen_ai.usage.cache_read.input_tokens": call["cache_read_tokens"],
        "gen_ai.usage.cache_creation.input_tokens": call["cache_write_tokens"],
        "burnline.unsplit_tokens": call["total_tokens"] if call["input_tokens"] is None else None,
        "burnline.is_total": None if call["is_call"] else True,
        "burnline.cost_usd": call["usd"],
    }
    began = call["started_at"] or call["spent_at"] or node["started_at"]
    return _span(call["model"], _CLIENT, began, call["spent_at"], call["is_error"], attributes)


def _tool_span(tool: Row, node: Row) -> Row:
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool["name"]}
    began = tool["started_at"] or tool["ended_at"] or node["started_at"]
    return _span(tool["name"], _INTERNAL, began, tool["ended_at"], tool["is_error"], attributes)


def _span(
    name: str | None, kind: int, began: datetime, ended: datetime | None, has_failed: bool, attributes: Row
) -> Row:
    return {
        "name": " ".join(filter(None, (attributes["gen_ai.operation.name"], name))),
        "kind": kind,
        "startTimeUnixNano": _nanoseconds(began),
        "endTimeUnixNano": _nanoseconds(max(began, ended or began)),
        "attributes": _attributes(attributes | {"error.type": "_OTHER" if has_failed else None}),
        "status": {"code": _STATUS_ERROR} if has_failed else {},
    }


def _attributes(values: Row) -> list[Row]:
    return [{"key": key, "value": _any_value(value)} for key, value in values.items() if value is not None]


def _any_value(value: Any) -> Row:
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int):
        return {"intValue": str(value)}
    return {"doubleValue": float(value)} if isinstance(value, Decimal) else {"stringValue": value}


def _nanoseconds(moment: datetime) -> str:
    return str(max((moment - _EPOCH) // timedelta(microseconds=1), 0) * 1000)


def _hex(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]
