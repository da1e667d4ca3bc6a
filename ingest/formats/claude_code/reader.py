"""One session's records to the trace model. Plain calls and tool calls never pass through here: see calls.sql."""

from collections.abc import Mapping
from datetime import timedelta

from burnline.model.content import NAME, TAG, WORD, Class
from burnline.model.folders import project_in
from burnline.model.gaps import Gap, GapCode
from burnline.model.repairs import Repair
from burnline.model.trace import ROOT, Activity, Event, Mark, Node, Status, Trace
from burnline.present.phrases import clip, listing
from burnline.present.quotes import called, checked, error_words, said
from ingest.formats.api_usage import refusal_words
from ingest.formats.claude_code.agents import CUT_SHORT, IN_BACKGROUND, MAIN, MEMBER, Agents
from ingest.formats.claude_code.spending import read_spending
from ingest.formats.claude_code.workflows import read_workflows
from ingest.formats.values import block_text, count, mapping, milliseconds, text

_REASONS: dict[Status | None, str] = {
    "completed": "Finished its turn",
    "stopped": "Interrupted by the user",
    "open": "No end is recorded: the transcript stops in the middle of a turn",
    None: "The main transcript is not loaded, so how the session ended is not known",
}


def read_session(trace_id: str, events: list[Event], activity: Mapping[str, Activity]) -> Trace:
    trace = Trace(trace_id, agent="claude-code")
    trace.price_notes.append("Costs are at list price, which a subscriber does not pay.")
    trace.add(Node(ROOT, None, "session", "session"))
    # The agents that a copied call started belong to the session that it was copied from.
    copied = {call for event in events if event.type == "@copied" for call in event.data.get("spawns") or [] if call}
    events = [event for event in events if text(event.data.get("answers")) not in copied]
    agents = Agents(trace, events, activity)
    read_workflows(trace, agents, events)
    agents.finish(copied)
    read_spending(trace, events, any(each.has_unread_lines for each in activity.values()))
    _read_marks(trace, events)
    _read_names(trace, events)
    _read_ending(trace, events)
    if unrecorded := tuple(called(node) for node in trace.nodes.values() if node.is_unrecorded):
        trace.gaps.append(Gap(GapCode.no_transcript, unrecorded))
    _read_start(trace, events, activity)
    return trace


def _read_start(trace: Trace, events: list[Event], activity: Mapping[str, Activity]) -> None:
    """A run file, or a stream's result, can tell of work from before the first line that has a time."""
    starts = [node.started_at for node in trace.nodes.values()] + [each.first_at for each in activity.values()]
    reported = sum(milliseconds(event.data.get("duration_ms")) or 0 for event in events if event.type == "result")
    first, last = min(filter(None, starts), default=None), max((e.at for e in events if e.at), default=None)
    main = trace.nodes[MAIN]
    if first is None:
        trace.root.duration_ms = main.duration_ms = reported or None
    elif last and last - timedelta(milliseconds=reported) < first and reported:
        first = main.started_at = last - timedelta(milliseconds=reported)
        main.repairs[Repair.start_from_duration] = ""
    trace.root.started_at = first


def _read_marks(trace: Trace, events: list[Event]) -> None:
    for event in events:
        line, error = event.data, event.data.get("error")
        mark = Mark(event.node_key, "error", event.at, event.at, event.seq)
        if event.type == "system.api_error":
            wait = timedelta(milliseconds=min(milliseconds(line.get("retryInMs")) or 0, 3_600_000))
            mark.kind, mark.ended_at = "retry", event.at + wait if event.at else None
            status = count(mapping(error).get("status"))
            mark.label = f"the API answered {status}" if status else "no answer"
        elif event.type == "assistant" and (line.get("isApiErrorMessage") or error):
            words = clip(block_text(mapping(line, "message").get("content")), 200)
            label = ": ".join(filter(None, (text(error), words))) or "error"
            mark.label = error_words(label, text(error), is_platforms=line.get("isApiErrorMessage") is True)
        elif event.type == "system.compact_boundary":
            mark.kind = "compaction"
        elif line.get("interrupted") is True:
            mark.kind = "interrupt"
        else:
            continue
        trace.marks.append(mark)


def _read_names(trace: Trace, events: list[Event]) -> None:
    events = [event for event in events if not event.node_key.startswith(MEMBER)]
    titles = {
        key: title for event in events for key in ("aiTitle", "customTitle") if (title := text(event.data.get(key)))
    }
    for event in events:
        if folder := text(event.data.get("cwd")):
            trace.metadata.setdefault("project", project_in(folder))
        trace.agent_version = trace.agent_version or text(
            event.data.get("version") or event.data.get("claude_code_version")
        )
    trace.title = titles.get("customTitle") or titles.get("aiTitle")
    workflow, project = trace.workflow or "Claude Code", trace.metadata.get("project")
    untitled = checked(NAME, workflow, "Claude Code", 200) + (
        f" in {checked(TAG, project, 'a project')}" if project else ""
    )
    trace.root.name, trace.root.agent = clip(trace.title or said(untitled), 200), "session"
    if "customTitle" not in titles:  # the client makes up its own title from the first prompt
        trace.root.stand_in = said(untitled, Class.usage)


def _read_ending(trace: Trace, events: list[Event]) -> None:
    main = trace.nodes[MAIN]
    errors = [mark.label for mark in trace.marks if mark.kind == "error" and mark.node_id == MAIN]
    last = next((event for event in events if event.type == "@last" and event.node_key == MAIN), None)
    result = next((e for e in reversed(events) if e.type == "@total" and e.data.get("type") == "result"), None)
    reason = None
    if last and (stop := last.data.get("stop")) in ("refusal", *CUT_SHORT):
        reason = refusal_words(mapping(last.data, "details")) if stop == "refusal" else f"Cut short: {stop}"
    is_reported = result and not (last and _goes_on_after(result, last))
    if result and is_reported:
        subtype = checked(WORD, text(result.data.get("subtype")) or "success", "unknown")
        errors = errors or [subtype]
        if subtype == "error_max_budget_usd":
            main.status = "paused"
            trace.marks.append(Mark(ROOT, "pause", result.at, None, result.seq))
        elif result.data.get("is_error") or subtype == "error_during_execution":
            main.status = "failed"
        elif subtype != "success":
            main.status, reason = "stopped", f"Cut short: {subtype}"
        elif result.data.get("stop_reason") == "refusal":
            main.status, reason = "failed", reason or refusal_words(mapping(result.data, "stop_details"))
        elif not reason:
            main.status = "completed"
    trace.root.status = main.status or "open"
    trace.stop_reason = reason or _REASONS.get(main.status, "Stopped at its budget")
    background = {mark.peer_id for mark in trace.marks if mark.label == IN_BACKGROUND}
    busy = [called(node) for node in trace.nodes.values() if node.status == "open" and node.node_id in background]
    if main.status == "failed" and not reason:
        trace.stop_reason = f"Ended on an error: {errors[-1] if errors else 'no message'}"
    elif main.status == "completed" and busy:
        trace.root.status, trace.stop_reason = "open", f"Idle, with no end recorded for {listing(busy)}"
    elif main.status == "completed" and last and not is_reported and last.data.get("stop") is None:
        trace.stop_reason = "Finished its turn: the last line is a reply, with no tool call pending"


def _goes_on_after(result: Event, last: Event) -> bool:
    """Only in one file does the order of lines tell. A stream has few times, so a result's own is too early."""
    if last.data.get("source") == result.source:
        return bool(last.data["seq"] > result.seq)
    elapsed = timedelta(milliseconds=milliseconds(result.data.get("duration_ms")) or 0)
    return last.at is not None and (result.at is None or last.at > result.at + elapsed)
