"""The usage and the verdicts in a transcript's lines and its side files."""

import re
from typing import Any

from burnline.model.content import ID, MODEL, NAME, PLACEHOLDER, TAG, TITLE, WORD
from ingest.formats.claude_code.agents import ENDINGS
from ingest.formats.coding_agents import project
from ingest.formats.fields import (
    FALLBACK,
    FLAG,
    NUMBER,
    STOP_DETAILS,
    TIME,
    Field,
    Fields,
    Redactor,
    either,
    failed_result,
    hashed,
    keyed,
    one_of,
    verdict,
)
from ingest.formats.usage import usage

_STATUS = one_of((*filter(None, ENDINGS), "async_launched"))
_NOTICE = "<task-notification>"
_CLIENTS_PHRASES = rf"{_NOTICE}|\[Request interrupted|<(local-)?command-|Continue from where you left off"
_SPAWN: Fields = {"name": NAME, "subagent_type": NAME, "prompt": hashed}
_LAUNCH: Fields = {
    **dict.fromkeys(("agentId", "agent_id", "runId", "taskId"), ID),
    **dict.fromkeys(("team_name", "workflowName"), NAME),
    "status": _STATUS,
    "totalDurationMs": NUMBER,
}


def _notice(words: Any, out: Redactor) -> str:
    """Which background task has ended, and how."""
    if not (isinstance(words, str) and _NOTICE in words):
        return out.hidden(words)
    found = dict(reversed(re.findall(r"<(task-id|status)>([^<]*)<", words[:2000])))
    kinds = {"task-id": WORD, "status": _STATUS}
    kept = [(tag, found[tag]) for tag, kind in kinds.items() if kind.fits(found.get(tag, ""))]
    return _NOTICE + "".join(f"<{tag}>{value}</{tag}>" for tag, value in kept)


def _typed(words: Any, out: Redactor) -> str:
    """A user's line, or one of the few phrases with which the client writes in the user's place."""
    if isinstance(words, str) and (found := re.match(_CLIENTS_PHRASES, words)):
        return _notice(words, out) if found[0] == _NOTICE else found[0]
    return out.hidden(words)


def _spawn(given: Any, out: Redactor) -> Any:
    """What ties an agent to the call that started it, and a hash of the whole, for finding loops."""
    if not isinstance(given, dict):
        return out.hidden(given)
    is_redacted = PLACEHOLDER.fullmatch(str(given.get("redacted")))
    return out.built(_SPAWN, given) | {"redacted": given["redacted"] if is_redacted else out.hidden(given)}


def _launch(result: Any, out: Redactor) -> Any:
    """Any other tool's result is its own business, whatever its keys are called."""
    is_launch = isinstance(result, dict) and result.keys() & {"agentId", "agent_id", "runId", "team_name"}
    return out.built(_LAUNCH, result) if is_launch else None


def _message(words: Field) -> Fields:
    said: Fields = {"type": WORD, "text": words, "thinking": hashed}
    used: Fields = {"type": WORD, "id": ID, "name": NAME, "input": hashed}
    by_type: dict[str, Fields] = {"tool_use": used, "server_tool_use": used, "fallback": FALLBACK}
    answered: Fields = {"type": WORD, "tool_use_id": ID, "is_error": FLAG, "content": hashed}

    def block(given: Any, out: Redactor) -> Any:
        kind = str(given.get("type")) if isinstance(given, dict) else ""
        if kind == "tool_use" and given.get("name") in ("Agent", "Task", "Workflow"):
            return out.built(used | {"input": _spawn}, given)
        if kind.endswith("tool_result"):
            return out.built(answered, given) | failed_result(given, out)
        return out.built(by_type.get(kind, said), given)

    return {
        "id": ID,
        "model": MODEL,
        "role": WORD,
        "stop_reason": WORD,
        "stop_details": STOP_DETAILS,
        "usage": usage,
        "content": lambda content, out: out.built([block] if isinstance(content, list) else words, content),
    }


_IDS = "uuid parentUuid sessionId session_id agentId parent_tool_use_id requestId request_id"
_EVERY: Fields = {
    **dict.fromkeys(_IDS.split(), ID),
    **dict.fromkeys(("type", "subtype", "version", "claude_code_version"), WORD),
    **dict.fromkeys(("isSidechain", "isApiErrorMessage", "isMeta", "is_error", "isCompactSummary"), FLAG),
    "fromProgress": FLAG,
    **dict.fromkeys(("teamName", "agentName"), NAME),
    "timestamp": TIME,
    "cwd": project,
    "gitBranch": TAG,
    "forkedFrom": either(ID, {"sessionId": ID, "messageUuid": ID}),
}
_TOTAL: Fields = {
    **dict.fromkeys(("total_cost_usd", "totalCostUSD", "duration_ms"), NUMBER),
    "usage": usage,
    "modelUsage": keyed(MODEL, usage),
    "hasUnknownModelCost": FLAG,
    "stop_reason": WORD,
    "stop_details": STOP_DETAILS,
}
_JOURNAL: Fields = {"key": ID, "label": NAME, "phase": NAME}
_ASSISTANT: Fields = {"message": _message(hashed), "advisorModel": MODEL, "error": WORD}
_PROGRESS: Fields = {
    **dict.fromkeys(("label", "phaseTitle"), NAME),
    **dict.fromkeys(("index", "durationMs"), NUMBER),
    "type": WORD,
    "agentId": ID,
    "state": _STATUS,
    "model": MODEL,
    "startedAt": TIME,
}
# An agent's meta file, or a workflow's run file.
_SIDE_FILE: Fields = _EVERY | {
    **dict.fromkeys(("toolUseId", "parentAgentId", "runId"), ID),
    **dict.fromkeys(("name", "agentType", "workflowPhase", "workflowName"), NAME),
    "status": _STATUS,
    "startTime": TIME,
    "phases": [{"title": NAME}],
    "workflowProgress": [_PROGRESS],
}
_OWN: dict[str, Fields] = {
    "user": {"message": _message(_typed), "toolUseResult": _launch, "tool_use_result": _launch},
    "assistant": _ASSISTANT,
    "system": {
        **dict.fromkeys(("task_id", "tool_use_id"), ID),
        "task_type": WORD,
        "status": _STATUS,
        "patch": {"status": _STATUS},
        "error": {"status": NUMBER},
        "retryInMs": NUMBER,
    },
    "attachment": {
        "attachment": {"type": one_of(["deferred_tools_delta"]), "hookName": one_of(["SessionStart:resume"])}
    },
    "result": _TOTAL | _JOURNAL,
    "cost-state": _TOTAL,
    "queue-operation": {"content": _notice},
    "custom-title": {"customTitle": TITLE},
    **dict.fromkeys(("launched", "started", "failed"), _JOURNAL),
}
_BY_TYPE = {kind: _EVERY | own for kind, own in _OWN.items()}
# The client puts the API's message where a reply would be.
_API_ERROR = _BY_TYPE["assistant"] | {"message": _message(verdict)}


def record(line: dict[str, Any], out: Redactor) -> Any:
    if line.get("type") == "assistant" and line.get("isApiErrorMessage") is True:
        return out.built(_API_ERROR, line)
    fields = _BY_TYPE.get(str(line.get("type")), _EVERY)
    is_side = not line.keys() & {"sessionId", "session_id"} and line.keys() & {"agentType", "runId"}
    return out.built(fields | _SIDE_FILE if is_side else fields, line)
