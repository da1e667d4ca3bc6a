"""The usage and the verdicts in a session's events and objects."""

from typing import Any

from burnline.model.content import ID, MODEL, NAME, TITLE, WORD
from ingest.formats.fields import (
    FLAG,
    NUMBER,
    STOP_DETAILS,
    TIME,
    Fields,
    Redactor,
    either,
    failed_result,
    hashed,
    tags,
    verdict,
)
from ingest.formats.managed_agents.outcomes import objections_in
from ingest.formats.usage import usage


def _objections(explanation: Any, out: Redactor) -> str:
    """In the form in which a grader lists them, without its reasons, which quote the work."""
    return "\n".join(f"- {verdict(each, out)} (not met)" for each in objections_in(str(explanation)))


_MEMBER: Fields = {
    "type": WORD,
    "id": ID,
    "name": NAME,
    "version": WORD,
    "model": either(MODEL, {"id": MODEL, "speed": WORD, "inference_geo": WORD}),
}
_GROUP: Fields = {"type": WORD, "agents": [_MEMBER], "predefined_agents": [_MEMBER]}
_AGENT = _MEMBER | {"multiagent": _GROUP | {"subagents": _GROUP, "workflows": _GROUP, "advisor": _MEMBER}}
_BUDGET: Fields = {"type": WORD, "max_list_cost": {"amount": NUMBER, "currency": WORD}}
_ERROR: Fields = {"error": {"type": WORD, "message": verdict, "retry_status": {"type": WORD}}}
_SESSION: Fields = {"agent": _AGENT, "title": TITLE, "metadata": tags, "status": WORD}
_TOOL_USE: Fields = {"name": NAME, "mcp_server_name": NAME, "evaluated_permission": WORD, "input": hashed}

_IDS = """
    id session_id session_thread_id parent_thread_id to_session_thread_id from_session_thread_id workflow_run_id
    workflow_run_phase_id outcome_id model_request_start_id tool_use_id mcp_tool_use_id custom_tool_use_id
"""
_EVERY: Fields = {
    **dict.fromkeys(_IDS.split(), ID),
    **dict.fromkeys(("processed_at", "created_at", "updated_at"), TIME),
    **dict.fromkeys(("agent_name", "to_agent_name", "from_agent_name"), NAME),
    **dict.fromkeys(("usage", "model_usage"), usage),
    "type": WORD,
    "is_error": FLAG,
    "content": hashed,
    "budget": _BUDGET,
    "stop_reason": {"type": WORD},
    "stop_details": STOP_DETAILS,
}
_OWN: dict[str, Fields] = {
    "session": _SESSION | {"outcome_evaluations": [{"outcome_id": ID, "result": WORD, "iteration": NUMBER}]},
    "session.updated": _SESSION,
    "session_thread": {"agent": _AGENT, "status": WORD},
    **dict.fromkeys(("agent.tool_use", "agent.mcp_tool_use", "agent.custom_tool_use"), _TOOL_USE),
    **dict.fromkeys(("session.error", "workflow_run.error"), _ERROR),
    "user.tool_confirmation": {"result": WORD},
    "span.outcome_evaluation_end": {"result": WORD, "iteration": NUMBER},
    "workflow_run.created": {"name": NAME, "phases": [{"id": ID, "name": NAME}]},
    "workflow_run.status_ended": {"result": {"type": WORD}},
}
_BY_TYPE = {kind: _EVERY | own for kind, own in _OWN.items()}


def record(event: dict[str, Any], out: Redactor) -> Any:
    fields = _BY_TYPE.get(kind := str(event.get("type")), _EVERY)
    if kind == "span.outcome_evaluation_end" and event.get("result") not in ("satisfied", "interrupted"):
        fields = fields | {"explanation": _objections}
    return out.built(fields, event) | (failed_result(event, out) if kind.endswith("tool_result") else {})
