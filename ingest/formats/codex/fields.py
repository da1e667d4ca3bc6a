"""The usage in a rollout's lines."""

import re
from typing import Any

from burnline.model.content import ID, MODEL, NAME, TAG, WORD
from burnline.model.failures import failure_type
from ingest.formats.coding_agents import project
from ingest.formats.fields import FLAG, NUMBER, TIME, Fields, Redactor, either, error, hashed
from ingest.formats.usage import usage
from ingest.formats.values import as_json

# events.sql uses these too. A command's result opens with lines of the client's, which differ from run to run.
FAILED = r'^(?:[^\n]*\n){0,3}(?:Process exited with code|Exit code:) -?[1-9]|"exit_code":\s*[1-9]'
TIMING = r"^(?s:(?:Chunk ID|Wall time|Exit code):.{0,300}?Output:\n)"
REMOTE = r"([\w.-]+/[\w.-]+?)(?:\.git)?/?$"  # the rest of the address may hold a password


def _remote(address: Any, out: Redactor) -> Any:
    found = re.search(REMOTE, str(address)[-300:])
    return found and out.built(TAG, found[1])


def _blocks(content: Any, out: Redactor) -> Any:
    return out.built([{"type": WORD, "text": hashed}], content)


_HEADER: Fields = {
    **dict.fromkeys(("id", "session_id", "forked_from_id", "parent_thread_id"), ID),
    **dict.fromkeys(("agent_role", "agent_nickname"), NAME),
    "timestamp": TIME,
    "cli_version": WORD,
    "model_provider": TAG,
    "cwd": project,
    "git": {"branch": TAG, "repository_url": _remote},
    "source": either(WORD, {"subagent": either(WORD, {"thread_spawn": {"parent_thread_id": ID, "depth": NUMBER}})}),
    "instructions": hashed,
}
_ITEM: Fields = {"type": WORD, "role": WORD, "content": _blocks, "summary": _blocks}
_TOOL: Fields = {"type": WORD, "name": NAME, "call_id": ID, **dict.fromkeys(("arguments", "input", "action"), hashed)}
_TURN: Fields = {"type": WORD, "turn_id": ID, "started_at": NUMBER}
_BY_TYPE: dict[str, Fields] = {
    "session_meta": _HEADER,
    "turn_context": _TURN | {"model": MODEL, "service_tier": WORD},
    "task_started": _TURN,
    "task_complete": _TURN | {"error": error},
    "token_count": {"type": WORD, "info": {"total_token_usage": usage, "last_token_usage": usage}},
    "item_completed": {"type": WORD, "item": {"type": WORD}},
    "error": {"type": WORD, "message": error},
    "message": _ITEM,
    "reasoning": _ITEM,
}


def _result(payload: dict[str, Any], out: Redactor) -> dict[str, Any]:
    """Whether and how it failed can no longer be told from its words once they are hidden."""
    kept: dict[str, Any] = out.built({"type": WORD, "call_id": ID, "success": FLAG, "error_type": WORD}, payload)
    whole = as_json(payload.get("output") or "")
    words = re.sub(TIMING, "", whole)
    if re.search(FAILED, whole):
        kept |= {"success": False, "error_type": failure_type(words)}
    return kept | {"output": out.hidden(words)}


def record(line: dict[str, Any], out: Redactor) -> Any:
    payload, outer = line.get("payload", line), str(line.get("type") or "session_meta")
    if not isinstance(payload, dict):
        return out.built({"timestamp": TIME, "type": WORD, "payload": hashed}, line)
    kind = str(payload.get("type")) if outer in ("event_msg", "response_item") else outer
    fields = _TOOL if kind.endswith("_call") else _BY_TYPE.get(kind, {"type": WORD, "message": hashed})
    kept = _result(payload, out) if kind.endswith("_output") else out.built(fields, payload)
    return out.built({"timestamp": TIME, "type": WORD}, line) | (kept if payload is line else {"payload": kept})
