"""Turns in words."""

import json
from collections.abc import Iterator
from datetime import timedelta

from burnline.model.formats import Content, Format, Formats
from burnline.present.phrases import clip, digits_for, duration, money, plural
from burnline.present.tables import Link, event_link
from burnline.queries.trace.events import Event
from burnline.queries.trace.turns import Turn, Used
from burnline.sql import Row

LISTED_CHARACTERS = 1200

_MARKS = {
    "compaction": ("Context compacted", "active"),
    "retry": ("Retried", "warning"),
    "error": ("Error", "bad"),
    "interrupt": ("Interrupted", "warning"),
}


def transcript(
    turns: list[Turn], formats: Formats, most: int = LISTED_CHARACTERS, around: str = "", at: int | None = None
) -> list[Row]:
    """Long text is clipped, near `around` if it holds that. The turn that holds the event `at` is selected."""
    digits = digits_for(each.usd for turn in turns for each in turn.used)
    rows = []
    for turn in turns:
        seqs, own = [event.seq for event in turn.events], _own_usage(turn)
        said, tools = _parts(turn, formats, most, around, at)
        is_call = any(each.is_call for each in own) or bool(tools) or turn.events[0].kind == "model_start"
        first = next((event for event in turn.events if event.seq in {each.seq for each in own}), turn.events[0])
        is_headed = not is_call and said and said[0]["kind"] != "thinking"
        is_tool = not own and not said and first.kind == "tool_use"
        rows.append(
            {
                "event": first,
                "occurred_at": turn.occurred_at,
                "link": event_link(first.trace_id, first.event_id),
                "raw": {"link": raw_link(first)},
                "title": said[0]["title"] if is_headed else "Tool call" if is_tool else "Model call",
                "is_call": is_call and not is_tool,
                "is_headed": is_headed,
                "is_error": any(event.is_error and event.kind != "tool_result" for event in turn.events),
                "is_selected": at in seqs,
                "said": said,
                "tools": tools,
                "used": _together(own),
                "digits": digits,
                "marks": list(_marks(turn, own, digits)),
                "notes": turn.notes,
            }
        )
    return rows


def _own_usage(turn: Turn) -> list[Used]:
    """Less that of an advisor, where a recording puts it on its caller's line."""
    return [each for each in turn.used if each.category != "advisor"] or turn.used


def _together(used: list[Used]) -> Row | None:
    """One line can hold several passes, such as a refusal and its fallback."""
    if not used:
        return None
    row = used[-1]._asdict() | {"is_lower_bound": any(each.is_lower_bound or each.usd is None for each in used)}
    for key in ("usd", "output_tokens", "total_tokens"):
        known = [value for each in used if (value := getattr(each, key)) is not None]
        row[key] = sum(known) if known else None
    return row


def _parts(turn: Turn, formats: Formats, most: int, around: str, at: int | None) -> tuple[list[Row], list[Row]]:
    """What was said, and the tool calls with their results."""
    said, tools = list[Row](), list[Row]()
    unanswered: dict[str | None, Row] = {}
    for event in turn.events:
        for content in contents(event, formats):
            is_wanted = event.seq == at or bool(around and around.lower() in content.text.lower())
            part = vars(content) | _clipped(content.text, most, around)
            part |= {"link": raw_link(event), "occurred_at": event.occurred_at, "is_wanted": is_wanted}
            if content.kind == "call":
                # A model's answer names a call, and the tool's own event then tells of it again.
                earlier = (
                    key for key, each in unanswered.items() if each["is_asked"] and each["title"] == content.title
                )
                key = content.tool_id if content.tool_id in unanswered else next(earlier, "")
                call = unanswered.pop(key, None) if event.kind == "tool_use" and key != "" else None
                if call is None:
                    tools.append(call := {})
                words = part if content.text or not call else {}
                call |= words | {"gist": gist((words or call)["text"]), "result": None, "is_error": event.is_error}
                call["is_asked"], unanswered[content.tool_id or f"{len(tools)}"] = event.kind != "tool_use", call
            elif content.kind == "result" and (call := unanswered.pop(content.tool_id, None)):
                began, ended = call["occurred_at"], event.occurred_at
                call |= {"result": part, "is_error": content.is_error, "is_wanted": call["is_wanted"] or is_wanted}
                elapsed = (ended - began) / timedelta(milliseconds=1) if began and ended and ended > began else None
                call["duration_ms"] = content.duration_ms or elapsed
            elif content.text or content.kind != "thinking":
                said.append(part)
    return said, tools


def _marks(turn: Turn, own: list[Used], digits: int) -> Iterator[tuple[str, str, Link | None]]:
    """Each with its tone, and where to see more."""
    trace = {"trace": turn.events[0].trace_id}
    advisors = [(each.model, each.usd, each.is_lower_bound) for each in turn.used if each not in own]
    advisors += [(each.label, each.usd, bool(each.is_lower_bound)) for each in turn.marks if each.kind == "advisor"]
    for model, usd, at_least in advisors:
        cost = money(usd, at_least, digits=digits)
        yield f"Advisor consulted: {', '.join(filter(None, (model, cost)))}", "advisor", Link("budget", trace)
    for mark in turn.marks:
        if mark.kind in _MARKS:
            yield *_MARKS[mark.kind], None
    for check in turn.verdicts:
        objections = f", {plural(len(check.objections), 'objection')}" if check.objections else ""
        words = f"Gate, round {check.round}: {'passed' if check.passed else 'did not pass' + objections}"
        yield words, "good" if check.passed else "bad", Link("gates", trace | {"item": check.item})
    for stop in turn.stops:
        words = "Budget stop" + (f" at {money(stop.spent_usd)}" if stop.spent_usd is not None else "")
        words += f", cap {money(stop.cap_usd)}" if stop.cap_usd is not None else ""
        words += f", moved to {money(stop.next_cap_usd)}" if stop.next_cap_usd is not None else ""
        words += f", paused for {duration(stop.paused_ms)}" if stop.paused_ms else ""
        yield words, "bad", Link("budget", trace)


def raw_link(event: Event) -> Link:
    return Link("events", {"trace": event.trace_id, "event": event.event_id, "raw": "true"})


def contents(event: Event, formats: Formats) -> list[Content]:
    return described(event.restated or event.raw, formats[event.format])


def described(record: str, format: Format) -> list[Content]:
    try:
        return format.describe(json.loads(record))
    except (ValueError, RecursionError):
        return [Content("Event", record)]


def remarks(turn: Turn) -> list[str]:
    """The words of its marks and notes."""
    return [*(text for text, _, _ in _marks(turn, _own_usage(turn), 2)), *(note.text for note in turn.notes)]


def gist(tool_input: str) -> str:
    """On one line, and without the keys, which a tool's name implies."""
    try:
        values = json.loads(tool_input).values()
        return clip(" ".join(each if isinstance(each, str) else json.dumps(each) for each in values), 140)
    except (ValueError, RecursionError, AttributeError):
        return clip(tool_input, 140)


def indented(raw: str) -> str:
    try:
        return json.dumps(json.loads(raw), indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return raw


def _clipped(text: str, most: int, around: str) -> Row:
    if len(text) <= most:
        return {"text": text, "hidden": 0}
    start = max(text.lower().find(around.lower()) - most // 4, 0) if around else 0
    return {"text": ("…" if start else "") + text[start : start + most], "hidden": len(text) - most}
