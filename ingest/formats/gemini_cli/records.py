"""Gemini CLI's records: taking lists of them apart, their usage, and their words."""

import re
from collections.abc import Iterator
from typing import Any

from burnline.model.content import ID, MODEL, NAME, WORD
from burnline.model.formats import Content
from ingest.formats.coding_agents import project
from ingest.formats.fields import FLAG, NUMBER, TIME, Fields, Redactor, error, hashed
from ingest.formats.values import as_json, mapping, mappings, text

CANCELLED = "Request cancelled."
# The client's first message tells the model where it is. No other record names the folder.
_FOLDER = re.compile(r"(?:Workspace Directories:\W*?- |working in the directory: )([^\n]+)")


def split(document: dict[str, Any]) -> list[dict[str, Any]] | None:
    if "projectHash" in document and isinstance(messages := document.get("messages"), list):
        return [{key: value for key, value in document.items() if key != "messages"}, *messages]
    if isinstance(messages := mapping(document, "$set").get("messages"), list):
        return [each | {"isRepeated": True} | _folder(each) for each in mappings(messages)]
    return None


def _folder(message: dict[str, Any]) -> dict[str, str]:
    words = _words(message.get("content"))
    found = _FOLDER.search(words[:5000]) if words.startswith("<session_context>") else None
    return {"cwd": found[1]} if found else {}


def _words(content: Any, is_thought: bool = False) -> str:
    parts = (text(part.get("text")) for part in mappings(content) if bool(part.get("thought")) == is_thought)
    return content if isinstance(content, str) and not is_thought else "\n\n".join(filter(None, parts))


def _content(content: Any, out: Redactor) -> Any:
    if isinstance(content, list):
        return out.built([{"text": hashed, "functionResponse": {"id": ID}}], content)
    return content if content == CANCELLED else out.hidden(content)


FIELDS: Fields = {
    **dict.fromkeys(("id", "sessionId", "$rewindTo"), ID),
    **dict.fromkeys(("timestamp", "startTime"), TIME),
    **dict.fromkeys(("type", "kind"), WORD),
    "projectHash": hashed,
    "isRepeated": FLAG,
    "cwd": project,
    "model": MODEL,
    "content": _content,
    "tokens": dict.fromkeys(("input", "output", "cached", "thoughts", "tool", "total"), NUMBER),
    "toolCalls": [
        {
            "id": ID,
            "name": NAME,
            "args": hashed,
            "status": WORD,
            "timestamp": TIME,
            "result": [{"functionResponse": {"response": {"output": hashed, "error": error}}}],
        }
    ],
}


def describe(message: dict[str, Any]) -> list[Content]:
    if message.get("type") == "gemini":
        return list(_reply(message))
    title = "Rewound to an earlier message" if "$rewindTo" in message else text(message.get("type")) or "Session"
    return [Content(title.capitalize(), _words(message.get("content")))]


def _reply(message: dict[str, Any]) -> Iterator[Content]:
    thoughts = (f"{each.get('subject')}: {each.get('description')}" for each in mappings(message.get("thoughts")))
    yield Content("Thinking", "\n\n".join(thoughts) or _words(message.get("content"), is_thought=True), "thinking")
    if words := _words(message.get("content")):
        yield Content("Reply", words, "reply")
    for tool in mappings(message.get("toolCalls")):
        tool_id, has_failed = text(tool.get("id")), tool.get("status") == "error"
        yield Content(text(tool.get("name")) or "tool", as_json(tool.get("args") or ""), "call", tool_id)
        for part in mappings(tool.get("result"))[:1]:
            response = mapping(part, "functionResponse", "response")
            yield Content(
                "Result", as_json(response.get("error") or response.get("output") or ""), "result", tool_id, has_failed
            )
