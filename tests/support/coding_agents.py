"""Synthetic sessions of Codex, Gemini CLI and Copilot CLI.

Each has `calls` calls of 1,000 uncached input tokens, 10,000 cached ones and 100 of output, 40 of them reasoning.
All but the last call a tool, which fails unless its `result` is given. `words` are the content.
"""

from tests.support.events import stamp

PER_CALL = {"input_tokens": 1000, "cache_read_tokens": 10_000, "output_tokens": 100}


def rollout_line(seconds, outer, **payload):
    return {"timestamp": stamp(seconds), "type": outer, "payload": payload}


def codex_header(name, seconds=0, **more):
    git = {"branch": "fix-7", "repository_url": "https://me:password@example.com/shop/api.git"}
    own = {"id": name, "cli_version": "0.130.0", "model_provider": "openai", "cwd": "/home/me/shop", "git": git}
    return rollout_line(seconds, "session_meta", **own, **more)


def spawned_by(parent, depth=1):
    return {"source": {"subagent": {"thread_spawn": {"parent_thread_id": parent, "depth": depth}}}}


def token_count(seconds, calls_so_far):
    def usage(calls):
        counts = {"input_tokens": 11_000, "cached_input_tokens": 10_000, "output_tokens": 100}
        return {key: n * calls for key, n in (counts | {"reasoning_output_tokens": 40, "total_tokens": 11_100}).items()}

    info = {"total_token_usage": usage(calls_so_far), "last_token_usage": usage(1)}
    return rollout_line(seconds, "event_msg", type="token_count", info=info)


def codex_turn(start, calls, before=0, words="ok", result=None):
    def item(seconds, **payload):
        return rollout_line(start + seconds, "response_item", **payload)

    lines = [
        rollout_line(start, "event_msg", type="task_started"),
        rollout_line(start, "turn_context", model="gpt-5.5", user_instructions=words),
        rollout_line(start, "event_msg", type="user_message", message=words),
    ]
    for n in range(calls):
        at, tool_id = 2 + 3 * n, f"call_{start}_{n}"
        ending = f"Process exited with code {0 if result else 1}\nOutput:\n{result or words}"
        output = f"Chunk ID: {n:06}\nWall time: 0.{n} seconds\n{ending}"
        if n < calls - 1:
            lines += [
                item(at, type="function_call", name="exec_command", arguments=f'{{"cmd":"{words}"}}', call_id=tool_id),
                token_count(start + at, before + n + 1),
                item(at + 1, type="function_call_output", call_id=tool_id, output=output),
                token_count(start + at + 1, before + n + 1),
            ]
        else:
            lines += [
                item(at, type="message", role="assistant", content=[{"type": "output_text", "text": words}]),
                token_count(start + at, before + n + 1),
            ]
    return [*lines, rollout_line(start + 3 * calls, "event_msg", type="task_complete", last_agent_message=words)]


def codex(name, calls, words="ok", result=None):
    return [codex_header(name), *codex_turn(1, calls, 0, words, result)]


def gemini_header(name, seconds=0, kind="main"):
    return {"sessionId": name, "projectHash": "a1", "startTime": stamp(seconds), "kind": kind}


def gemini_cli(name, calls, words="ok", result=None, kind="main"):
    context = f"<session_context>\n- **Workspace Directories:**\n  - /home/me/shop\n{words}"
    lines = [
        gemini_header(name, kind=kind),
        {"$set": {"messages": [{"id": "c", "timestamp": stamp(0), "type": "user", "content": [{"text": context}]}]}},
        {"id": f"{name}-u", "timestamp": stamp(1), "type": "user", "content": [{"text": words}]},
    ]
    counts = {"input": 11_000, "output": 60, "cached": 10_000, "thoughts": 40, "tool": 0, "total": 11_100}
    for n in range(calls):
        reply = {"id": f"{name}-{n}", "timestamp": stamp(3 + 3 * n), "type": "gemini", "content": words}
        lines += [reply := reply | {"tokens": counts, "model": "gemini-2.5-flash"}, {"$set": {"lastUpdated": stamp(n)}}]
        if n < calls - 1:
            status, response = ("success", {"output": result}) if result else ("error", {"error": words})
            answer = [{"functionResponse": {"id": f"t{n}", "response": response}}]
            tool = {"id": f"t{n}", "name": "run_shell_command", "args": {"command": words}, "result": answer}
            lines += [
                reply | {"toolCalls": [tool | {"status": status, "timestamp": stamp(4 + 3 * n)}]},
                {"id": f"{name}-r{n}", "timestamp": stamp(4 + 3 * n), "type": "user", "content": answer},
            ]
    return lines


def copilot_event(name, seconds, kind, **data):
    return {"type": kind, "data": data, "id": f"{name}-{kind}-{seconds}", "timestamp": stamp(seconds), "parentId": None}


def copilot_turn(name, start, calls, words="ok", result=None):
    lines = [copilot_event(name, start, "user.message", content=words)]
    for n in range(calls):
        at, asked = start + 2 + 3 * n, [{"name": "bash", "arguments": words}] * (n < calls - 1)
        said = {"model": "gpt-5-mini", "content": words, "outputTokens": 100, "toolRequests": asked}
        lines.append(copilot_event(name, at, "assistant.message", **said))
        if asked:
            tool = {"toolCallId": f"t{at}"}
            outcome = {"result": {"content": result}} if result else {"error": {"message": words}}
            lines += [
                copilot_event(name, at, "tool.execution_start", **tool, toolName="bash", arguments={"command": words}),
                copilot_event(name, at + 1, "tool.execution_complete", **tool, success=bool(result), **outcome),
            ]
    return lines


def shutdown(name, seconds, calls):
    counts = {"inputTokens": 11_000, "outputTokens": 100, "cacheReadTokens": 10_000, "reasoningTokens": 40}
    metrics = {"requests": {"count": calls}, "usage": {key: n * calls for key, n in counts.items()}}
    return copilot_event(name, seconds, "session.shutdown", modelMetrics={"gpt-5-mini": metrics})


def copilot_cli(name, calls, words="ok", result=None):
    where = {"cwd": "/home/me/shop", "repository": "shop/api", "branch": "fix-7"}
    start = copilot_event(name, 0, "session.start", sessionId=name, copilotVersion="1.0.78", context=where)
    return [start, *copilot_turn(name, 1, calls, words, result), shutdown(name, 3 * calls + 2, calls)]


AGENTS = (codex, gemini_cli, copilot_cli)
