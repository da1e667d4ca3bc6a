"""A trace as OTLP/JSON with the GenAI conventions. Usage is on model calls alone, and no content is in it."""

import hashlib
import json
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from burnline.queries.calls import Call, counted_calls
from burnline.queries.nodes import Node, tree
from burnline.sql import Connection, Row

_INTERNAL, _CLIENT = 1, 3
_STATUS_ERROR = 2
_EPOCH = datetime(1970, 1, 1)
_WORKFLOW_KINDS = ("run", "workflow_run", "phase", "step")


def otlp_json(db: Connection, trace_id: str) -> str:
    began: dict[str | None, datetime] = {}
    parts = []
    for node in tree(db, trace_id):  # parents come first
        began[node.node_id] = node.started_at or began.get(node.parent_id, _EPOCH)
        parts.append((f"node {node.node_id}", node.parent_id, _node_span(trace_id, node, began[node.node_id])))
    calls = counted_calls(db, trace_id)
    for n, call in enumerate(each for each in calls if each.kind != "tool"):
        parts.append((f"call {n}", call.node_id, _model_span(trace_id, call, began[call.node_id])))
    for n, tool in enumerate(each for each in calls if each.kind == "tool"):
        parts.append((f"tool {n}", tool.node_id, _tool_span(tool, began[tool.node_id])))
    spans = [
        {"traceId": _hex(trace_id, 32), "spanId": _hex(f"{trace_id} {key}", 16)}
        | ({"parentSpanId": _hex(f"{trace_id} node {parent_id}", 16)} if parent_id else {})
        | span
        for key, parent_id, span in parts
    ]
    resource = {"attributes": _attributes({"service.name": "burnline", "burnline.trace_id": trace_id})}
    scoped = {"scope": {"name": "burnline"}, "spans": spans}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [scoped]}]}) + "\n"


def _node_span(trace_id: str, node: Node, began: datetime) -> Row:
    is_workflow = node.kind in _WORKFLOW_KINDS
    attributes = {
        "gen_ai.operation.name": "invoke_workflow" if is_workflow else "invoke_agent",
        "gen_ai.workflow.name" if is_workflow else "gen_ai.agent.name": node.name,
        "gen_ai.conversation.id": trace_id,
        "burnline.node.id": node.node_id,
        "burnline.node.kind": node.kind,
        "burnline.status": node.status,
        "burnline.note": node.note,
    }
    return _span(node.name, _INTERNAL, began, node.ended_at, node.status == "failed", attributes)


def _model_span(trace_id: str, call: Call, node_began: datetime) -> Row:
    cached = (call.cache_read_tokens or 0) + (call.cache_write_tokens or 0)
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic" if (call.name or "").startswith("claude") else None,
        "gen_ai.conversation.id": trace_id,
        "gen_ai.request.model": call.name,
        "gen_ai.response.model": call.name,
        # Unlike the API's, this count of input includes the cache.
        "gen_ai.usage.input_tokens": None if call.input_tokens is None else call.input_tokens + cached,
        "gen_ai.usage.output_tokens": call.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": call.cache_read_tokens,
        "gen_ai.usage.cache_creation.input_tokens": call.cache_write_tokens,
        "burnline.unsplit_tokens": call.total_tokens if call.input_tokens is None else None,
        "burnline.is_total": call.kind == "total" or None,
        "burnline.cost_usd": call.cost_usd,
    }
    began = call.started_at or call.ended_at or node_began
    return _span(call.name, _CLIENT, began, call.ended_at, call.is_error, attributes)


def _tool_span(tool: Call, node_began: datetime) -> Row:
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool.name}
    began = tool.started_at or tool.ended_at or node_began
    return _span(tool.name, _INTERNAL, began, tool.ended_at, tool.is_error, attributes)


def _span(
    name: str | None, kind: int, began: datetime, ended: datetime | None, has_failed: bool | None, attributes: Row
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
