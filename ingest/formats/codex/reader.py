"""A session's rollouts to the trace model. A call is a change of its thread's running total."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from burnline.model.gaps import Gap, GapCode
from burnline.model.repairs import Repair
from burnline.model.trace import Activity, Event, Served, Spend, Trace, Usage
from ingest.formats.base import MAIN_FEED
from ingest.formats.codex.forks import copied_lines
from ingest.formats.coding_agents import Session, Thread
from ingest.formats.values import text

_WAITS: dict[str, Literal["person", "thread"]] = {"request_user_input": "person", "wait_agent": "thread"}


def read_rollouts(trace_id: str, events: list[Event], activity: Mapping[str, Activity]) -> Trace | None:
    if not events:
        return None
    session, by_thread = Session(trace_id, "codex", "Codex", activity), defaultdict[str, list[Event]](list)
    in_parent = {event.seq for event in events if event.type == "@copy"}
    for event in events:
        by_thread[event.node_key] += [] if event.type == "@copy" else [event]
    rollouts = [_Rollout(session, key, by_thread[key]) for key in sorted(by_thread, key=lambda key: key != MAIN_FEED)]
    for rollout in rollouts:
        rollout.read(in_parent)
    trace = session.trace
    if searches := sum(call.name == "web_search" for call in trace.tool_calls):
        trace.gaps.append(Gap(GapCode.unreported_searches, count=searches))
    spawned = sum(call.name == "spawn_agent" and call.is_error is False for call in trace.tool_calls)
    for number in range(len(session.threads) - 1, spawned):
        node = session.thread(f"missing-{number}").node
        node.is_unrecorded, node.repairs[Repair.no_transcript] = True, ""
    trace.gaps = list(dict.fromkeys(trace.gaps))
    return session.finished(activity)


def _total(event: Event) -> Usage | None:
    """Its input holds both cache counts, and its output the reasoning."""
    if not (counts := event.data["total"]) or None in counts:
        return None
    prompt, output, read, written = counts
    return Usage(max(prompt - read - written, 0), output, read, written)


class _Rollout:
    def __init__(self, session: Session, key: str, events: list[Event]) -> None:
        self._session, self._trace, self._events = session, session.trace, events
        self._thread: Thread = session.thread(key)
        self._header = min((each for each in events if each.type == "session_meta"), key=lambda e: e.seq, default=None)
        self._served = Served(None)
        self._total: Usage | None = None
        self._last: Usage | None = None
        self._is_total_behind = False  # the last call's running total could not be read
        self._output: Event | None = None  # the last that the model wrote, until its call is counted
        self._has_turns = any(each.type == "task_started" for each in events)
        self._has_output = any(each.type in ("message", "reasoning") for each in events)

    def read(self, in_parent: set[int]) -> None:
        copied = 0
        if self._header:
            self._take_header(self._header.data)
            if self._header.data["copy_of"]:
                copied, is_certain = copied_lines(self._header, self._events, in_parent)
                self._trace.gaps += [] if is_certain else [Gap(GapCode.unclear_total)]
        for number, event in enumerate(self._events):
            if event.type == "turn_context":
                tier = {"service_tier": event.data["service_tier"]}
                self._served = replace(self._served, model=event.data["model"] or self._served.model, **tier)
            elif event.type == "token_count":
                self._count(event, is_copy=number < copied)
            elif number >= copied:
                self._follow(event)
        if self._output and self._thread.node.status == "open":
            self._trace.gaps.append(Gap(GapCode.open_call, count=1))
        else:
            self._book_uncounted()

    def _take_header(self, header: dict[str, str | None]) -> None:
        self._session.label(header["version"], header["cwd"], repository=header["repository"], branch=header["branch"])
        self._served = Served(None, provider=None if header["provider"] == "openai" else header["provider"])
        node = self._thread.node
        if (parent := header["parent"]) in self._session.threads:
            node.parent_id = self._session.threads[parent].node.node_id
        if node.is_unnamed and (role := text(header["role"])):
            node.name, node.is_unnamed = role, False

    def _follow(self, event: Event) -> None:
        thread, data, kind = self._thread, event.data, event.data.get("kind")
        if event.type == "task_started" or kind == "message":
            if event.type == "task_started":
                self._book_uncounted()
            thread.prompted(event)
        elif "input" in data:
            self._output, thread.node.status = event, "open"
            call = thread.tool_started(event, data)
            call.waits_for = _WAITS.get(call.name or "")
        elif "digest" in data:
            thread.tool_ended(event, data, event.at)
            if not self._output:
                thread.asked_at = event.at
        elif kind in ("reply", "thinking"):
            self._output = event
            thread.node.status = "completed" if kind == "reply" and not self._has_turns else "open"
        elif event.type == "compacted":
            thread.mark("compaction", event)
            self._session.unrecorded_summaries += not data["is_counted"]
        elif event.type == "turn_aborted":
            thread.interrupted(event)
        elif event.type == "stream_error":
            thread.mark("retry", event, "the stream broke off")
        elif event.type == "error" or (event.type == "task_complete" and data["error"]):
            thread.failed(event, data["error"])
        elif event.type == "task_complete" and thread.node.status != "failed":
            thread.node.status = "completed"

    def _count(self, event: Event, is_copy: bool) -> None:
        before, total, last = self._total, _total(event), event.usage
        self._total = total or before
        # A line with no input only tells how large the context is, as after a compaction.
        is_repeat = (total is not None and total == before) or (last is not None and not last.prompt_tokens)
        is_behind, self._is_total_behind = self._is_total_behind, self._is_total_behind and total is None
        if (total is None or is_behind) and last is not None and last == self._last and not self._output:
            is_repeat = True
        is_inherited = self._has_parent() and not before and total != last and self._has_output and not self._output
        if is_copy or is_repeat or is_inherited:
            self._session.copied_calls += is_copy and not is_repeat
            self._trace.repeats.add(event.seq)
            return
        self._last, self._is_total_behind = last, total is None
        is_growth = total and before and not is_behind and not total.counts_less_than(before)
        grown = total.minus(before) if total and before and is_growth else None
        is_first = before is None and not is_behind and not self._has_parent()
        if last is None or (grown and grown.counts_less_than(last)):
            last = grown or (total if is_first else None)
        self._output = None
        self._thread.call(event, last, self._served)
        if grown and last and (rest := grown.minus(last)).total_tokens and not last.unknown:
            lost = Spend(
                self._thread.node.node_id, rest, event.at, calls=0, served=self._served, note=Repair.from_total
            )
            self._trace.spend.append(lost)
        elif is_first and total and last and total.total_tokens > last.total_tokens:
            self._trace.gaps.append(Gap(GapCode.missing_tokens, count=total.total_tokens - last.total_tokens))

    def _has_parent(self) -> bool:
        """Whose total it may have inherited."""
        return bool(self._header and (self._header.data["copy_of"] or self._header.data["parent"]))

    def _book_uncounted(self) -> None:
        if self._output:
            self._thread.call(self._output, None, self._served)
        self._output = None
