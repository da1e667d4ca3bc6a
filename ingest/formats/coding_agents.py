"""What the readers of coding agents' sessions share: threads, tool calls, and how a session ends."""

from collections.abc import Mapping
from datetime import datetime
from string import Template
from typing import Any

from burnline.model.content import TAG, Class
from burnline.model.failures import failure
from burnline.model.folders import project_in
from burnline.model.gaps import Gap, GapCode
from burnline.model.repairs import Repair
from burnline.model.trace import (
    ROOT,
    Activity,
    Event,
    Mark,
    MarkKind,
    Node,
    Served,
    Spend,
    Status,
    ToolCall,
    Trace,
    Usage,
)
from burnline.present.phrases import clip, plural
from burnline.present.quotes import called, checked, error_words, said
from burnline.sql import sql_beside
from ingest.formats.base import MAIN_FEED
from ingest.formats.fields import Redactor
from ingest.formats.values import text

MAIN = "main"
_REASONS: dict[Status | None, str] = {
    "completed": "Finished its turn",
    "stopped": "Interrupted before the turn had ended",
    "waiting": "Waiting for a person to allow a tool, or for a first message",
    "open": "No end is recorded: the session's file stops in the middle of a turn",
    None: "The main thread's file is not loaded, so how the session ended is not known",
}


def copied_calls_sql(format_name: str) -> str:
    return Template(sql_beside(__file__, "copied_calls.sql")).substitute(format=format_name)


def project(folder: Any, out: Redactor) -> Any:
    """Of a working folder, only the project's name is usage."""
    return out.built(TAG, project_in(folder) if isinstance(folder, str) else folder)


class Thread:
    """Takes a thread's events in order. The last thing that happened decides its status."""

    def __init__(self, trace: Trace, node: Node) -> None:
        self.trace, self.node = trace, node
        self.asked_at: datetime | None = None  # when the model last had all that it needed for a call
        self.error: str | None = None
        self._running: dict[str | None, ToolCall] = {}

    def prompted(self, event: Event) -> None:
        if self.node.status == "completed" and self.node.node_id == MAIN and self.asked_at and event.at:
            self.trace.marks.append(Mark(ROOT, "user", self.asked_at, event.at, event.seq))
        self.node.status, self.asked_at = "open", event.at

    def call(self, event: Event, usage: Usage | None, served: Served) -> Spend:
        took = (event.at - self.asked_at).total_seconds() * 1000 if event.at and self.asked_at else 0
        work = Spend(self.node.node_id, usage, event.at, event.seq, True, 1, served, started_at=self.asked_at)
        work.duration_ms, self.asked_at = took if took >= 1 else None, event.at
        self.trace.spend.append(work)
        return work

    def tool_started(self, event: Event, given: dict[str, Any]) -> ToolCall:
        call = ToolCall(
            self.node.node_id, text(given.get("name")), event.seq, event.at, input_digest=given.get("input")
        )
        self._running[given.get("id")] = call
        self.trace.tool_calls.append(call)
        return call

    def tool_ended(self, event: Event, result: dict[str, Any], ended_at: datetime | None) -> None:
        """`result` is what the macro `result_detail` makes."""
        if call := self._running.pop(result["id"], None):
            call.ended_at, call.result_seq, call.is_error = ended_at, event.seq, result["is_error"]
            call.result_digest, call.result_size = result["digest"], result["size"]
            call.wait_ended_at = call.wait_ended_at or (ended_at if call.waits_for else None)
            if call.is_error:
                call.error_type, call.error_message = failure(text(result["error_type"]), result["error"])

    def running(self, tool_id: str | None) -> ToolCall | None:
        return self._running.get(tool_id)

    def mark(self, kind: MarkKind, event: Event, label: str | None = None) -> None:
        self.trace.marks.append(Mark(self.node.node_id, kind, event.at, event.at, event.seq, label))

    def failed(self, event: Event, message: object, stated_type: object = None) -> None:
        self.node.status, self.error = "failed", error_words(clip(text(message) or "error", 200), text(stated_type))
        self.mark("error", event, self.error)

    def interrupted(self, event: Event) -> None:
        self.node.status = "stopped"
        self.mark("interrupt", event)


class Session:
    def __init__(self, trace_id: str, agent: str, program: str, activity: Mapping[str, Activity]) -> None:
        self.trace, self._program = Trace(trace_id, agent=agent), program
        self.trace.price_notes.append("Costs are at list price, which a subscriber does not pay.")
        self.trace.add(Node(ROOT, None, "session", "session"))
        self.threads: dict[str, Thread] = {}
        self.copied_calls = self.unrecorded_summaries = 0
        for key in (MAIN_FEED, *activity):
            self.thread(key)

    def thread(self, key: str) -> Thread:
        if key not in self.threads:
            is_main = key == MAIN_FEED
            node = Node(MAIN, ROOT, "thread", MAIN) if is_main else Node(f"agent:{key}", MAIN, "thread", "subagent")
            node.is_unnamed, self.trace.placements[key] = not is_main, node.node_id
            self.threads[key] = Thread(self.trace, self.trace.add(node))
        return self.threads[key]

    def label(self, version: object = None, folder: object = None, **tags: object) -> None:
        """The first that a session gives of each stands."""
        self.trace.agent_version = self.trace.agent_version or text(version)
        for key, value in {"project": (name := text(folder)) and project_in(name), **tags}.items():
            if word := text(value):
                self.trace.metadata.setdefault(key, word)

    def finished(self, activity: Mapping[str, Activity]) -> Trace:
        trace, main = self.trace, self.threads[MAIN_FEED]
        where = f" in {checked(TAG, name, 'a project')}" if (name := trace.metadata.get("project")) else ""
        trace.root.name, trace.root.agent = clip(said(self._program + where), 200), "session"
        trace.root.stand_in = said(self._program + where, Class.usage)
        for key, thread in self.threads.items():
            thread.node.status = thread.node.status or ("waiting" if key in activity else None)
        status = main.node.status
        trace.root.status = status or "open"
        trace.stop_reason = f"Ended on an error: {main.error}" if status == "failed" else _REASONS[status]
        if status is None:
            main.node.is_unrecorded, main.node.repairs[Repair.no_transcript] = True, ""
        if lacking := tuple(called(node) for node in trace.nodes.values() if node.is_unrecorded):
            trace.gaps.append(Gap(GapCode.no_agent_file, lacking))
        if self.unrecorded_summaries:
            trace.gaps.append(Gap(GapCode.unrecorded_summary, count=self.unrecorded_summaries))
        if self.copied_calls:
            trace.price_notes.append(f"{plural(self.copied_calls, 'call')} copied from an earlier session count there.")
        return trace
