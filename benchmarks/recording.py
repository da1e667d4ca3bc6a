"""A recording of short events, five to a model call. With so little text, the work for each event counts most."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from sample_traces.simulator import BulkTotals, Tokens
from sample_traces.simulator.rates import price

MODEL = "claude-sonnet-5"  # which the recording does not name
_CALLS_PER_SESSION = 200
_START = datetime(2026, 11, 1, tzinfo=UTC)
_WORDS = ("invoice", "order", "price", "check", "line", "cart", "total", "build", "query", "stock")


def write_recording(path: Path, events: int) -> BulkTotals:
    random, totals = Random(0), BulkTotals()
    prose = " ".join(random.choices(_WORDS, k=200_000))
    with path.open("w") as file:
        for call in range(events // 5):
            began = _START + timedelta(seconds=call * 10)
            tokens = Tokens(
                input=9,
                output=random.randrange(900),
                cache_write_5m=random.randrange(4000),
                cache_read=random.randrange(90_000),
            )
            session = f"sesn_{call // _CALLS_PER_SESSION:08}"
            for second, event in enumerate(_events_of_call(random, prose, tokens)):
                event["processed_at"] = f"{began + timedelta(seconds=second):%FT%TZ}"
                totals.bytes += file.write(
                    json.dumps({"session_id": session, "thread_id": None, "event": event}) + "\n"
                )
                totals.events += 1
            totals.sessions += call % _CALLS_PER_SESSION == 0
            totals.tokens += tokens
            totals.cost_usd += price(MODEL, tokens, began)
    totals.lines = totals.events
    totals.model_calls = totals.tool_calls = events // 5
    return totals


def _events_of_call(random: Random, prose: str, tokens: Tokens) -> list[dict]:
    start, reply, use, end, result = (f"sevt_{random.randbytes(12).hex()}" for _ in range(5))
    offset = random.randrange(len(prose) - 800)
    text = prose[offset : offset + 800]
    usage = {
        "input_tokens": tokens.input,
        "output_tokens": tokens.output,
        "cache_creation_input_tokens": tokens.cache_write,
        "cache_read_input_tokens": tokens.cache_read,
    }
    return [
        {"id": start, "type": "span.model_request_start"},
        {"id": reply, "type": "agent.message", "content": [{"type": "text", "text": text[:200]}]},
        {"id": use, "type": "agent.tool_use", "name": "bash", "input": {"command": text[:50]}},
        {"id": end, "type": "span.model_request_end", "model_request_start_id": start, "model_usage": usage},
        {"id": result, "type": "agent.tool_result", "tool_use_id": use, "content": [{"type": "text", "text": text}]},
    ]
