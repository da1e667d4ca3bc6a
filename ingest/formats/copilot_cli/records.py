"""The usage in Copilot CLI's events, and their words."""

from typing import Any

from burnline.model.content import ID, MODEL, NAME, TAG, WORD
from burnline.model.formats import Content
from ingest.formats.coding_agents import project
from ingest.formats.fields import FLAG, NUMBER, TIME, Fields, Redactor, error, hashed, keyed
from ingest.formats.usage import usage
from ingest.formats.values import as_json, mapping, text

_OF_A_TOOL: Fields = dict.fromkeys(("toolCallId", "parentToolCallId"), ID)
_AGENT: Fields = {"toolCallId": ID, "agentName": NAME, "error": error}
_DATA: dict[str, Fields] = {
    "session.start": {
        "sessionId": ID,
        "copilotVersion": WORD,
        "context": {"cwd": project, "repository": TAG, "branch": TAG},
    },
    "user.message": {"content": hashed, "parentToolCallId": ID},
    "assistant.message": {
        **dict.fromkeys(("outputTokens", "chunkCount"), NUMBER),
        **dict.fromkeys(("apiCallId", "requestId"), hashed),
        **dict.fromkeys(("turnId", "parentToolCallId"), ID),
        "model": MODEL,
        "toolRequests": [{"name": NAME}],
    },
    "tool.execution_start": _OF_A_TOOL | {"toolName": NAME, "arguments": hashed},
    "tool.execution_complete": _OF_A_TOOL | {"success": FLAG, "result": {"content": hashed}, "error": error},
    "permission.requested": {"permissionRequest": {"toolCallId": ID}},
    **dict.fromkeys(("subagent.started", "subagent.completed", "subagent.failed"), _AGENT),
    "session.error": {"errorType": WORD, "message": error},
    "session.compaction_complete": {
        "success": FLAG,
        "compactionTokensUsed": lambda used, out: (
            usage(used, out) | out.built({"duration": NUMBER}, used) if isinstance(used, dict) else None
        ),
    },
    "session.usage_checkpoint": {"totalNanoAiu": NUMBER},
    "session.shutdown": {
        "totalNanoAiu": NUMBER,
        "modelMetrics": keyed(MODEL, {"requests": {"count": NUMBER}, "usage": usage}),
    },
}
_EVERY: Fields = {**dict.fromkeys(("id", "parentId", "agentId"), ID), "type": WORD, "timestamp": TIME}


def record(event: dict[str, Any], out: Redactor) -> Any:
    return out.built(_EVERY | {"data": _DATA.get(str(event.get("type")), {})}, event)


def describe(event: dict[str, Any]) -> list[Content]:
    kind, data = str(event.get("type")), mapping(event, "data")
    words, tool_id = text(data.get("content")) or "", text(data.get("toolCallId"))
    failure = text(mapping(data, "error").get("message")) or text(data.get("error")) or text(data.get("message"))
    if kind == "assistant.message":
        return [
            Content("Thinking", text(data.get("reasoningText")) or "", "thinking"),
            Content("Reply", words, "reply"),
        ]
    if kind == "tool.execution_start":
        return [Content(text(data.get("toolName")) or "tool", as_json(data.get("arguments") or ""), "call", tool_id)]
    if kind == "tool.execution_complete":
        result = failure or as_json(mapping(data, "result").get("content") or "")
        return [Content("Result", result, "result", tool_id, data.get("success") is False)]
    title = "User" if kind == "user.message" else kind.replace(".", " ").replace("_", " ").capitalize()
    return [Content(title, words or failure or text(data.get("summaryContent")) or "")]
