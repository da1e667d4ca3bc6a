"""A session's messages to the trace model. Each message that ever had tokens is a call, even if it was rewound."""

from collections.abc import Mapping

from burnline.model.trace import Activity, Event, Served, Trace
from ingest.formats.coding_agents import Session, Thread
from ingest.formats.gemini_cli.records import CANCELLED
from ingest.formats.values import moment


def read_session(trace_id: str, events: list[Event], activity: Mapping[str, Activity]) -> Trace | None:
    if not any(event.type in ("header", "gemini") for event in events):
        return None
    session, is_rewriting = Session(trace_id, "gemini-cli", "Gemini CLI", activity), False
    copies = {event.seq for event in events if event.type == "@copy"}
    session.copied_calls, session.trace.repeats, session.trace.is_end_inferred = len(copies), copies, True
    for event in (each for each in events if each.seq not in copies):
        thread, kind = session.thread(event.node_key), event.data["kind"]
        session.label(folder=event.data["cwd"])
        if kind == "message":
            thread.prompted(event)
        elif kind == "model_end":
            _add_reply(thread, event)
        elif kind == "error":
            thread.failed(event, event.data["words"])
        elif event.data["words"] == CANCELLED:
            thread.interrupted(event)
        elif event.type == "gemini" and not is_rewriting:
            thread.mark("compaction", event)
            session.unrecorded_summaries += 1
        is_rewriting = kind == "status" and (is_rewriting or event.type == "gemini")
    return session.finished(activity)


def _add_reply(thread: Thread, event: Event) -> None:
    """No line ends a turn, so a reply that calls no tool is taken to."""
    tools = [each for each in event.data["tools"] or [] if each]
    call = thread.call(event, event.usage, Served(event.data["model"]))
    if event.usage and not event.usage.total_tokens and not event.data["has_reply"]:
        call.is_error = None  # the client began a new message for the tools of the one before, which has the tokens
    thread.node.status = "completed" if event.data["has_reply"] and not tools else "open"
    for tool in tools:
        thread.tool_started(event, tool).waits_for = "person" if tool["name"] == "ask_user" else None
        thread.tool_ended(event, tool["result"], ended_at := moment(tool["ended_at"]))
        thread.asked_at = max(filter(None, (thread.asked_at, ended_at)), default=None)
    if tools and all(tool["status"] == "cancelled" for tool in tools):
        thread.node.status = "stopped"
