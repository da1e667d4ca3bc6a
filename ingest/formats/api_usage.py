"""The API's `usage` object, wherever it turns up."""

from dataclasses import replace
from functools import reduce
from typing import Any

from ingest.formats.values import count, mapping, mappings, text
from ingest.model import Node, Served, Trace, Usage, Work

_COUNTERS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_KNOWN_PASSES = ("message", "advisor_message", "compaction")


def read_usage(usage: dict[str, Any]) -> Usage | None:
    """None where the object counts no tokens at all, as opposed to counting zero."""
    fresh, output, read, written = (count(usage.get(key)) for key in _COUNTERS)
    split = mapping(usage, "cache_creation")
    short_lived = count(split.get("ephemeral_5m_input_tokens"))
    long_lived = count(split.get("ephemeral_1h_input_tokens"))
    if all(each is None for each in (fresh, output, read, written, short_lived, long_lived)):
        return None
    return Usage(
        input_tokens=fresh or 0,
        output_tokens=output or 0,
        cache_read_tokens=read or 0,
        cache_write_tokens=max(written or 0, (short_lived or 0) + (long_lived or 0)),
        cache_write_1h_tokens=long_lived,
        web_searches=count(mapping(usage, "server_tool_use").get("web_search_requests")) or 0,
    )


def has_unreadable_count(usage: dict[str, Any]) -> bool:
    return any(usage.get(key) is not None and count(usage[key]) is None for key in _COUNTERS)


def add_message_usage(trace: Trace, work: Work, usage: dict[str, Any], advisor_model: str | None = None) -> list[Node]:
    """Book a Messages API response as `work`, and each advisor pass in it as a node of its own, which it returns."""
    passes = mappings(usage.get("iterations"))
    work.usage = read_usage(usage)
    work.is_final = work.is_final and not has_unreadable_count(usage)
    if work.served:
        work.served = Served(work.served.model, text(usage.get("speed")), text(usage.get("inference_geo")))
    trace.work.append(work)

    own = _usage_of(passes, "message")
    if work.usage and own:
        # The top level sums these passes, but its 5-minute and 1-hour split covers only the first.
        long_lived = max(
            reduce(Usage.plus, own, Usage()).cache_write_1h_tokens or 0, work.usage.cache_write_1h_tokens or 0
        )
        work.usage = replace(work.usage, cache_write_1h_tokens=min(long_lived, work.usage.cache_write_tokens))
        work.context_tokens = own[-1].total_tokens - own[-1].output_tokens
    if work.usage and (compactions := _usage_of(passes, "compaction")):
        work.usage = reduce(Usage.plus, compactions, work.usage)  # the top level leaves them out
    if unknown := {str(each.get("type")) for each in passes if each.get("type") not in _KNOWN_PASSES}:
        work.note = f"has a pass of type {', '.join(sorted(unknown))}, which may not be counted"
        work.is_final = False

    return [
        _add_advisor(trace, work, index, each, text(each.get("model")) or advisor_model)
        for index, each in enumerate(passes)
        if each.get("type") == "advisor_message"
    ]


def _usage_of(passes: list[dict[str, Any]], kind: str) -> list[Usage]:
    return [usage for each in passes if each.get("type") == kind and (usage := read_usage(each))]


def _add_advisor(trace: Trace, caller: Work, index: int, usage: dict[str, Any], model: str | None) -> Node:
    node = trace.add(
        Node(
            f"{caller.node_id}/advisor-{len(trace.work)}-{index}",
            caller.node_id,
            "advisor",
            "advisor",
            "completed",
            served=[Served(model)] if model else [],
            started_at=caller.started_at or caller.spent_at,
            ended_at=caller.spent_at,
            is_timed=False,
        )
    )
    trace.work.append(
        Work(
            node.node_id,
            read_usage(usage),
            caller.spent_at,
            caller.seq,
            is_call=True,
            calls=1,
            started_at=caller.started_at,
            item=caller.item,
            round=caller.round,
        )
    )
    return node
