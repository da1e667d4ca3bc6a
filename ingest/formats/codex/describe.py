"""A rollout's lines in words."""

import re
from typing import Any

from burnline.model.formats import Content
from ingest.formats.codex.fields import FAILED
from ingest.formats.values import as_json, block_text, mapping, text


def describe(line: dict[str, Any]) -> list[Content]:
    payload, outer = mapping(line.get("payload", line)), text(line.get("type")) or "session_meta"
    kind, tool_id = text(payload.get("type")) or outer, text(payload.get("call_id"))
    if kind == "token_count":
        return []
    if kind == "message":
        is_reply, words = payload.get("role") == "assistant", block_text(payload.get("content"))
        title = "User" if outer == "message" else f"Sent to the model as {text(payload.get('role'))}"
        return [Content("Reply", words, "reply") if is_reply else Content(title, words)]
    if kind == "reasoning":
        return [Content("Thinking", block_text(payload.get("summary")), "thinking")]
    if outer != "event_msg" and kind.endswith("_call"):
        given = payload.get("arguments") or payload.get("input") or payload.get("action") or ""
        return [Content(text(payload.get("name")) or kind.removesuffix("_call"), as_json(given), "call", tool_id)]
    if outer != "event_msg" and kind.endswith("_output"):
        has_failed = payload.get("success") is False or bool(re.search(FAILED, as_json(payload.get("output") or "")))
        return [Content("Result", block_text(payload.get("output")), "result", tool_id, has_failed)]
    if mapping(payload, "item").get("type") == "UserMessage":
        return [Content("User", block_text(payload["item"].get("content")))]
    title = "User" if kind == "user_message" else kind.replace("_", " ").capitalize()
    return [Content(title, text(payload.get("message")) or text(payload.get("model")) or "")]
