"""A session's events to the trace model. Its subagents are in the same file."""

from collections.abc import Mapping
from datetime import timedelta

from burnline.model.trace import Activity, Event, Served, Spend, ToolCall, Trace, Usage
from ingest.formats.base import MAIN_FEED
from ingest.formats.coding_agents import Session, Thread
from ingest.formats.copilot_cli.totals import Totals
from ingest.formats.values import milliseconds, text

_PROMPT_COUNTS = ("input_tokens", "cache_read_tokens", "cache_write_tokens")


def read_session(trace_id: str, events: list[Event], activity: Mapping[str, Activity]) -> Trace | None:
    if not events:
        return None
    reader = _Reader(Session(trace_id, "copilot-cli", "Copilot CLI", activity), events)
    for event in events:
        reader.follow(event, reader.session.thread(event.node_key))
    reader.totals.finish()
    return reader.session.finished(activity)


class _Reader:
    def __init__(self, session: Session, events: list[Event]) -> None:
        self.session, self.totals = session, Totals(session.trace)
        self._copies = session.trace.repeats = {event.seq for event in events if event.type == "@copy"}
        self._chunked: dict[int, Spend] = {}  # by request, the calls that came as several messages
        self._asking: ToolCall | None = None

    def follow(self, event: Event, thread: Thread) -> None:
        data = event.data
        match event.type:
            case "session.start":
                self.session.label(**data)
            case "user.message":
                thread.prompted(event)
            case "assistant.message":
                self._add_message(event, thread)
            case "tool.execution_start":
                thread.tool_started(event, data).waits_for = "person" if data["name"] == "ask_user" else None
            case "tool.execution_complete":
                thread.tool_ended(event, data, event.at)
                thread.asked_at = event.at
            case "permission.requested":
                thread.node.status, self._asking = "waiting", thread.running(data["tool"])
            case "permission.completed":
                thread.node.status = "open"
                if self._asking:
                    self._asking.waits_for, self._asking.wait_ended_at = "person", event.at
            case "subagent.started":
                self._start_agent(event, thread)
            case "subagent.completed":
                thread.node.status = "completed"
            case "subagent.failed" | "session.error":
                thread.failed(event, data["error"], data["error_type"])
            case "abort":
                thread.interrupted(event)
            case "session.compaction_complete" if event.seq not in self._copies:
                self._add_compaction(event, thread)
            case "session.resume":
                self.totals.resume()
            case "session.usage_checkpoint" if not self._copies:
                self.totals.note_estimate(event)
            case "session.shutdown":
                self.totals.shut_down(event, is_copy=event.seq in self._copies)
                for each in self.session.threads.values():
                    each.node.status = "stopped" if each.node.status in ("open", "waiting") else each.node.status

    def _add_message(self, event: Event, thread: Thread) -> None:
        output = event.usage and Usage(output_tokens=event.usage.output_tokens, unknown=_PROMPT_COUNTS)
        thread.node.status = "open" if event.data["calls_tools"] else "completed"
        if event.seq in self._copies:
            self.session.copied_calls += 1
            self.totals.add_call(None)
        elif earlier := self._chunked.get(event.data["request"]):
            earlier.usage = max(
                filter(None, (earlier.usage, output)), key=lambda each: each.output_tokens, default=None
            )
        else:
            call = thread.call(event, output, Served(event.data["model"]))
            self._chunked |= {event.data["request"]: call} if event.data["request"] else {}
            self.totals.add_call(call)

    def _start_agent(self, event: Event, thread: Thread) -> None:
        if thread is self.session.thread(MAIN_FEED):
            return
        node, name = thread.node, text(event.data["name"])
        node.name, node.is_unnamed = name or node.name, not name
        thread.prompted(event)
        for caller in self.session.threads.values():
            if call := caller.running(event.data["tool"]):
                call.waits_for, node.parent_id = "thread", caller.node.node_id

    def _add_compaction(self, event: Event, thread: Thread) -> None:
        """A shutdown's totals leave this call out."""
        if event.data["success"] is not False:
            thread.mark("compaction", event)
        if event.usage:
            took = milliseconds(event.data["duration"])
            thread.asked_at = event.at - timedelta(milliseconds=took) if event.at and took else None
            thread.call(event, event.usage, Served(event.data["model"]))
        else:
            self.session.unrecorded_summaries += event.data["success"] is not False
