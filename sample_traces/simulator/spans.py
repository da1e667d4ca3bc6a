"""The tree-shaped dialect of run logs: one line per span, written when the span ends."""

import json
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

from . import story
from .runs import iso_millis
from .wire import Json

_START = datetime(2026, 11, 13, 10, 30, tzinfo=UTC)


def simulate_spans(seed: int = 0, *, turns: int = 6, crashed: bool = False) -> list[Json]:
    """One agent run, whose second tool call fails. A crash leaves a harness error and no root."""
    rng = Random(seed)
    lines: list[Json] = []
    elapsed = 0

    def new_id() -> str:
        return f"span-{rng.getrandbits(32):08x}"

    def write(span: str, parent: str | None, kind: str, name: str, ms: int, **fields: Any) -> None:
        ts = iso_millis(_START + timedelta(milliseconds=elapsed))
        ids = {"trace_id": f"synthetic-spans-{seed}", "span_id": span, "parent_id": parent}
        lines.append({"ts": ts, **ids, "kind": kind, "name": name, "duration_ms": ms, "error": None, **fields})

    root, context = new_id(), 900
    for turn in range(1, turns + 1):
        call, ms, output = new_id(), rng.randint(1_200, 5_000), rng.randint(80, 400)
        elapsed += ms
        reason = "end_turn" if turn == turns and not crashed else "tool_use"
        tokens = {"input": context, "output": output}
        write(call, root, "model_call", f"turn-{turn}", ms, stop_reason=reason, tokens=tokens)
        if reason == "end_turn":
            break
        tool = story.LOOPING_CALL if turn == 2 else story.tool_call(rng, lines=2)
        ms = round(tool.seconds * 1000)
        elapsed += ms
        context += output + rng.randint(100, 700)
        write(
            new_id(),
            call,
            "tool_call",
            tool.name,
            ms,
            tool_input=_digest(f"object{{{','.join(tool.input)}}}", json.dumps(tool.input)),
            tool_result=_digest(f"string({len(tool.result)})", tool.result),
            error={"message": tool.result} if tool.is_error else None,
        )
    if crashed:
        write(new_id(), root, "harness_error", "max_turns", 0, error={"message": "The turn limit was reached."})
    else:
        write(root, None, "agent_run", "synthetic-upgrade-check", elapsed)
    return lines


def _digest(shape: str, content: str) -> Json:
    return {"shape": shape, "chars": len(content), "head": content[:80]}
