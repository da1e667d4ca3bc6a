"""Calls of several passes, which may hold an advisor's, and the totals that the client reports."""

from collections import defaultdict
from datetime import datetime

from ingest.formats.api_usage import add_message_usage
from ingest.formats.values import amount, count, mapping, milliseconds, moment, text
from ingest.model import Event, Served, Snapshot, Trace, Usage, Work
from ingest.phrases import plural

_COUNTERS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def read_spending(trace: Trace, events: list[Event]) -> None:
    consults = _consults(events)
    for event in events:
        if event.type == "@call":
            _book_call(trace, event, consults[event.node_key])
        elif event.type == "@total" and (snapshot := _snapshot(event)):
            trace.snapshots.append(snapshot)
        elif event.type == "@copied":
            copied = plural(count(event.data.get("calls")) or 0, "call")
            trace.price_notes.append(f"{copied} that another session also holds are counted there.")


def _consults(events: list[Event]) -> defaultdict[str, list[tuple[datetime, datetime]]]:
    """For each thread, when it asked its advisor and when the answer came."""
    asked: dict[str, datetime] = {}
    consults = defaultdict(list)
    for event in events:
        blocks = event.data.get("consults") if event.type == "assistant" else None
        if not (event.at and isinstance(blocks, list)):
            continue
        if "server_tool_use advisor" in blocks:
            asked[event.node_key] = event.at
        elif "advisor_tool_result " in blocks and event.node_key in asked:
            consults[event.node_key].append((asked.pop(event.node_key), event.at))
    return consults


def _book_call(trace: Trace, event: Event, consults: list[tuple[datetime, datetime]]) -> None:
    line, caller = event.data, trace.nodes[trace.placements.get(event.node_key, event.node_key)]
    model, began = text(line.get("model")), moment(line.get("began_at"))
    if model:
        caller.served.append(Served(model, since=began or datetime.min))  # for the advisor's premium
    work = Work(
        caller.node_id,
        None,
        event.at,
        event.seq,
        is_call=True,
        calls=1,
        served=Served(model) if model else None,
        started_at=began,
        duration_ms=milliseconds(line.get("ms")),
        is_final=line.get("is_final") is True,
    )
    advisors = add_message_usage(trace, work, mapping(line, "usage"), text(line.get("advisorModel")))
    during = [each for each in consults if began and event.at and began <= each[0] <= event.at]
    for advisor, (asked_at, answered_at) in zip(advisors, during, strict=False):
        advisor.started_at, advisor.ended_at, advisor.is_timed = asked_at, answered_at, True


def _snapshot(event: Event) -> Snapshot | None:
    line = event.data
    cost = amount(line.get("total_cost_usd", line.get("totalCostUSD")))
    if cost is None or line.get("hasUnknownModelCost"):
        return None
    models = [mapping(each) for each in mapping(line, "modelUsage").values()]
    fresh, output, read, written, searches = (
        sum(count(model.get(key)) or 0 for model in models) for key in (*_COUNTERS, "webSearchRequests")
    )
    usage = Usage(fresh, output, read, written, web_searches=searches)
    return Snapshot(event.at or datetime.max, event.seq, usage if usage.total_tokens else None, cost)
