"""The fields of one line."""

from typing import Any

from ingest.formats.api_usage import add_message_usage, read_usage
from ingest.formats.values import count, mapping, ordinal, text
from ingest.model import Event, Served, Trace, Usage, Work

ITEM_KEYS = ("ticket", "item", "item_id", "task", "task_id")
DRAFT_EVENTS = ("worker_done", "vote_candidate", "template_done")


def item_of(line: dict[str, Any]) -> str | None:
    return next((found for key in ITEM_KEYS if (found := text(line.get(key)))), None)


def usage_object(line: dict[str, Any]) -> dict[str, Any] | None:
    """The line's tokens in the shape of the API's `usage`, where it splits them."""
    split = mapping(line, "tokens")
    for candidate in (
        mapping(line, "usage"),
        line,
        {"input_tokens": split.get("input"), "output_tokens": split.get("output")},
    ):
        if read_usage(candidate):
            return candidate
    return None


def counts_work(line: dict[str, Any]) -> bool:
    return line.get("tokens") is not None or line.get("calls") is not None or usage_object(line) is not None


def book(trace: Trace, node_id: str, event: Event) -> Work:
    """Add the line's usage to the trace. Its `round` counts from 1, except on a gate line."""
    line = event.data
    split, calls, model = usage_object(line), count(line.get("calls")), text(line.get("model"))
    if calls is None and split and line.get("calls") is None:
        calls = 1
    is_gate, stated_round = event.type == "gate", ordinal(line.get("round"))
    work = Work(
        node_id,
        None,
        event.at,
        event.seq,
        is_call=calls == 1 and split is not None,
        calls=calls,
        served=Served(model) if model else None,
        category="grader" if is_gate else None,
        started_at=event.at,
        item=item_of(line),
        round=stated_round if is_gate else max((stated_round or 1) - 1, 0),
    )
    if split:
        add_message_usage(trace, work, split)
    else:
        tokens = count(line.get("tokens"))
        work.usage = None if tokens is None else Usage(bare_tokens=tokens)
        trace.work.append(work)
    return work
