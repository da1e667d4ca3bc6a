"""Calls of several passes, which may hold an advisor's or a fallback's."""

from collections import defaultdict
from datetime import datetime

from burnline.model.trace import Event, Node, Served, Spend, Trace
from burnline.present.phrases import plural
from ingest.formats.api_usage import add_response, fallback_categories
from ingest.formats.claude_code.agents import MAIN, MEMBER
from ingest.formats.claude_code.totals import Call, apply_totals
from ingest.formats.values import count, milliseconds, moment, text

_Stretch = tuple[datetime, datetime]


def read_spending(trace: Trace, events: list[Event], has_unread_lines: bool) -> None:
    consults, calls = _consults(events), []
    declined: defaultdict[str | None, list[str]] = defaultdict(list)
    for event in events:
        if event.type == "assistant":
            declined[text(event.data.get("message_id"))] += fallback_categories(event.data.get("fallbacks"))
    for event in events:
        if event.type == "@call":
            # SQL has booked a plain call already, and a copy is booked in its own session.
            books = trace if event.passes and not event.data["is_copy"] else Trace("")
            before, categories = len(books.spend), declined[text(event.data.get("message_id"))]
            _book_call(trace, books, event, consults[event.node_key], categories)
            calls.append(Call(event, books.spend[before:]))
        elif event.type == "@copied":
            copied = plural(count(event.data.get("calls")) or 0, "call")
            trace.price_notes.append(f"{copied} that another session also holds are counted there.")
    # A call that is unreadable here may be counted in a session that copied it, so a total must not supply it too.
    if has_unread_lines and any(call.event.data["is_shared"] for call in calls):
        return
    clients = _clients(trace)
    for client in sorted(set(clients.values())):
        own = {key for key in (*clients, *trace.placements) if clients.get(trace.placements.get(key, key)) == client}
        apply_totals(trace, [e for e in events if e.node_key in own], [c for c in calls if c.event.node_key in own])
    if len(set(clients.values())) > 1:
        trace.client_total = None  # no one estimate covers the team


def _clients(trace: Trace) -> dict[str, str]:
    """For each node, the one whose process keeps its tally: the main thread, or a team's member."""

    def client_of(node: Node | None) -> str:
        for _ in trace.nodes:  # a cycle must end
            if node is None or node.node_id.startswith(MEMBER):
                break
            node = trace.nodes.get(node.parent_id or "")
        return node.node_id if node and node.node_id.startswith(MEMBER) else MAIN

    return {node_id: client_of(node) for node_id, node in trace.nodes.items()}


def _consults(events: list[Event]) -> defaultdict[str, list[_Stretch]]:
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


def _book_call(trace: Trace, books: Trace, event: Event, consults: list[_Stretch], declined: list[str]) -> None:
    line, caller = event.data, trace.nodes[trace.placements.get(event.node_key, event.node_key)]
    model, began = text(line.get("model")), moment(line.get("began_at"))
    work = Spend(
        caller.node_id,
        None,
        event.at,
        event.seq,
        is_call=True,
        calls=1,
        started_at=began,
        duration_ms=milliseconds(line.get("ms")),
        is_final=line.get("is_final") is True,
        refusal=line.get("refusal"),
    )
    advisors = add_response(books, work, event, declined, text(line.get("advisorModel")))
    if model and advisors and books is trace:
        caller.served.append(Served(model, since=began or datetime.min))  # for the advisor's premium
    during = (each for each in consults if began and event.at and began <= each[0] <= event.at)
    for advisor, (asked_at, answered_at) in zip(advisors, during, strict=False):
        advisor.started_at, advisor.ended_at, advisor.is_timed = asked_at, answered_at, True
