"""Synthetic records of every format, with markers wherever content can stand."""

import json
import re
from random import Random

from tests.support import coding_agents
from tests.support import spans as otlp
from tests.support.events import MILLION, SONNET, call, event, idle, line, said, session, stamp, tokens

CONTENT, NUMBER, VERDICT = "Qcontent", 731_424_242, "Qverdict"
MARKERS = re.compile(f"{CONTENT}|{NUMBER}", re.IGNORECASE)
SENTENCE = f"Summarise the {CONTENT} file for the board"
# Each ends as a key of usage does.
_KEYS = ("salary", "user_requests", "patient_name", "file_id", "doc_title", "seen_at", "lab_status", "birthTime")
# Their keys are names, tags or counts, so a new key there is no undeclared place.
_OPEN_OBJECTS = re.compile("(?i)metadata|nodes|tickets|resource|.*usage|tokens|modelMetrics")


def plant(value, random, parent=""):
    """Adds undeclared keys to every object within `value`."""
    if _OPEN_OBJECTS.fullmatch(parent):
        return
    if parent in ("input", "args", "arguments", "content", "result", "tool_input", "tool_result"):
        random = Random(0)  # equal payloads must stay equal, or a loop would no longer be one
    for key, child in list(value.items()) if isinstance(value, dict) else ():
        if key == "attributes" and isinstance(child, list):
            child += otlp.attributes({f"acme.{random.choice(_KEYS)}": random.choice([CONTENT, NUMBER]), CONTENT: 1})
        elif key != "attributes":
            plant(child, random, key)
    for child in value if isinstance(value, list) else ():
        plant(child, random, parent)
    if isinstance(value, dict):
        inner = {"id": CONTENT, "name": CONTENT, "calls": NUMBER, CONTENT: [NUMBER]}
        value |= {random.choice(_KEYS): random.choice([CONTENT, NUMBER, inner, [inner]]), f"{CONTENT}_id": True}


def run_log():
    def own(node, kind, seconds, **fields):
        return line(node, kind, seconds, "planted-run", **fields)

    logged = {"timestamp": stamp(2), "run_id": "planted-run", "level": "info"}
    failed, work = {"pass": False, "report": f"{VERDICT} one | {VERDICT} two"}, {"model": SONNET, "usage": tokens(9)}
    looped = {"tool": SENTENCE, "input": {CONTENT: NUMBER}, "result": {"status": CONTENT, "id": NUMBER}}
    return [
        own(SENTENCE, "node_start", 0),
        own("draft", "node_start", 1, parent=SENTENCE),
        *(logged | {"message": words} for words in (CONTENT, SENTENCE, f"{CONTENT} failed")),
        own("draft", "clamped", 2, ticket="T-1", raw=CONTENT, category="other"),
        own("draft", "worker_done", 3, task=f"Refund {CONTENT}", **work),
        own("draft", "worker_done", 4, ticket=f"/home/{CONTENT}/a", status=f"{CONTENT} ok", **work),
        own("draft", "worker_done", 5, ticket=f"{CONTENT}.xlsx", usage=tokens(7), model=f"/opt/{CONTENT}"),
        *(own("draft", "tool_call", 6 + n, status=CONTENT, **looped) for n in range(3)),
        *(own("draft", "gate", 10 + n, task=f"Refund {CONTENT}", round=n, **failed) for n in range(2)),
        own("draft", "gate", 13, ticket="T-1", report=CONTENT, **{"pass": True}),
        own("draft", "error", 14, error=f"KeyError: {CONTENT}", retrying=True),
        own("draft", "node_end", 15, error={"type": "ValueError", "message": CONTENT}),
        own(None, "run_end", 16, verdict=CONTENT),
    ]


def span_log():
    own = {"ts": stamp(1), "trace_id": "planted-spans", "parent_id": "top"}
    return [
        own | {"span_id": "a", "kind": "model_call", "name": CONTENT, "model": SONNET, "tokens": {"input": 5}},
        own | {"span_id": "b", "kind": "tool_call", "name": "ls", "tool_input": {"head": CONTENT, "chars": NUMBER}},
        own | {"span_id": "c", "kind": "harness_error", "name": "E_LIMIT", "error": {"message": CONTENT}},
        own | {"span_id": "d", "kind": "query", "name": CONTENT},
        own | {"span_id": "top", "parent_id": None, "kind": "agent_run", "name": SENTENCE, "error": CONTENT},
    ]


def managed_session():
    def graded(seconds, result, explanation):
        return event("span.outcome_evaluation_end", seconds, outcome_id="o", result=result, explanation=explanation)

    error = {"type": "overloaded_error", "message": VERDICT, "retry_status": {"type": "terminal"}}
    return [
        session(id="sesn_planted", metadata={"team": "search", "note": SENTENCE}),
        event("user.define_outcome", 1, outcome_id="o", description=CONTENT, rubric={"content": CONTENT}),
        event("user.message", 1, content=[{"type": "text", "text": SENTENCE}]),
        *call(2, MILLION),
        event("agent.tool_use", 3, name="sql", input={"name": CONTENT, "id": NUMBER}),
        event("novel.type", 3, name=CONTENT, title=CONTENT, result=CONTENT, iteration=NUMBER),
        graded(4, "needs_revision", f"- {VERDICT} (not met): {CONTENT}\n- {CONTENT} (met)"),
        graded(5, "satisfied", CONTENT),
        event("session.error", 6, error=error),
        idle(7),
    ]


def transcript():
    def user(seconds, content, **fields):
        own = {"type": "user", "sessionId": "planted-code", "uuid": f"p{seconds}", "timestamp": stamp(seconds)}
        return own | {"message": {"role": "user", "content": content}} | fields

    spawn = {"description": CONTENT, "prompt": SENTENCE, "subagent_type": "Explore"}
    asks = said(2, tokens(MILLION), "msg_planted", "tool_use", sessionId="planted-code")
    asks["message"]["content"] = [
        {"type": "tool_use", "id": "t1", "name": "Agent", "input": spawn},
        {"type": "tool_use", "id": "t2", "name": "crm", "input": {"name": CONTENT, "subagent_type": CONTENT}},
    ]
    answer = [{"type": "tool_result", "tool_use_id": "t2", "content": [{"type": "text", "name": CONTENT}]}]
    return [
        user(1, SENTENCE, cwd=f"/home/{CONTENT}/shop", parentUuid=None),
        asks,
        user(3, answer, toolUseResult={"status": CONTENT, "name": CONTENT, "totalDurationMs": NUMBER}),
        user(4, f"<task-notification><status>{CONTENT}</status><summary>{CONTENT}</summary>"),
        {"type": "ai-title", "sessionId": "planted-code", "aiTitle": CONTENT},
    ]


def spans():
    own, other = {"trace": "cd" * 16}, {"trace": "ef" * 16}
    check = {"gen_ai.evaluation.name": "Tone", "gen_ai.evaluation.explanation": VERDICT}
    events = [
        (CONTENT, {"id": CONTENT}),
        ("gen_ai.evaluation.result", check | {"gen_ai.evaluation.score.label": "fail"}),
    ]
    answered = json.dumps({"label": "pass", "explanation": CONTENT})
    return [
        otlp.traces(
            otlp.agent(1, called=SENTENCE, error=f"RuntimeError: {CONTENT}", events=events, **own),
            otlp.chat(2, 1, 100, 10, name=f"chat {CONTENT}", error=CONTENT, gen_ai__output__messages=CONTENT, **own),
            otlp.span(3, 1, name=f"SELECT {CONTENT}", cost_usd=NUMBER, decision=CONTENT, **own),
            otlp.span(4, 1, name=f"Look for the {CONTENT}", openinference__span__kind="TOOL", **own),
            otlp.span(5, 1, name="Judge", openinference__span__kind="EVALUATOR", output__value=answered, **own),
            otlp.span(6, 1, name="Judge", openinference__span__kind="EVALUATOR", output__value=CONTENT, **own),
            otlp.span(1, name=CONTENT, **other),
            otlp.chat(2, 1, 100, 10, **other),
            **{"process.command_line": CONTENT},
        )
    ]


def codex():
    return coding_agents.codex("planted-codex", 5, SENTENCE)


def gemini_cli():
    return coding_agents.gemini_cli("planted-gemini", 5, SENTENCE)


def copilot_cli():
    return coding_agents.copilot_cli("planted-copilot", 5, SENTENCE)


BY_HAND = (run_log, span_log, managed_session, transcript, spans, codex, gemini_cli, copilot_cli)
