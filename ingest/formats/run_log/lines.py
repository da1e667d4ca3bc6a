"""The fields of one line, and the order of them all."""

import heapq
import re
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any

from burnline.model.run_log import EVENTS
from burnline.model.trace import Event, Spend, Status, Trace
from ingest.formats.api_usage import add_response, fallback_categories
from ingest.formats.values import count, milliseconds, text
from ingest.formats.verdicts import ENDINGS, note_error, stated_status

ITEM_KEYS = ("ticket", "item", "item_id", "task", "task_id")
DRAFT_EVENTS = ("worker_done", "vote_candidate", "template_done")
ITEM_EVENTS = ("routed", "clamped", "collected", "gate", "vote_pick")
_MOST_MS = 1e10
_RUN_END = re.compile(
    r"((run|workflow|pipeline|job)[_. ])?"
    r"(end(ed)?|done|finish(ed)?|completed?|exit|summary|failed|crashed|aborted|cancell?ed)"
)
_VERDICTS: dict[str, Status] = {"needs_human": "needs_human", "budget_reached": "paused"}
_SUCCESS = (
    "ok", "0", "200", "done", "success", "successful", "succeeded", "complete", "completed", "finished", "pass",
    "passed", "green", "ended", "approved", "accepted",
)  # fmt: skip
STATUS_WORDS = (*_SUCCESS, *_VERDICTS, *ENDINGS)
# A pattern for the events that mean something here. Any other may be a logger's ordinary message.
KNOWN_EVENT = "|".join((*EVENTS, *DRAFT_EVENTS, *ITEM_EVENTS, _RUN_END.pattern))


def item_of(line: dict[str, Any]) -> str | None:
    return next((found for key in ITEM_KEYS if (found := text(line.get(key)))), None)


def in_line_order(lines: list[Event]) -> list[Event]:
    """Within a file the order of lines outranks their times, since clocks differ. Files are merged by time."""
    files: defaultdict[str | None, list[Event]] = defaultdict(list)
    for line in sorted(lines, key=lambda line: line.seq):
        files[line.source].append(line)
    timed = [zip(accumulate((e.at or datetime.min for e in file), max), file, strict=True) for file in files.values()]
    return [line for _, line in heapq.merge(*timed, key=lambda pair: pair[0])]


def ends_the_run(event: Event) -> bool:
    found = _RUN_END.fullmatch(event.type.lower())
    return bool(found and (found[1] or item_of(event.data) is None))


def ending_of(event: Event) -> Status | None:
    """None where it says nothing against the run. On the run's end, a status that is no word for success does."""
    word = (text(event.data.get("status")) or text(event.data.get("verdict")) or "ok").lower()
    if status := stated_status(event.data) or stated_status({"status": re.split("[_. ]", event.type)[-1]}):
        return status
    if word in _VERDICTS:
        return _VERDICTS[word]
    return "stopped" if ends_the_run(event) and (event.data.get("exit_code") or word not in _SUCCESS) else None


def counts_work(event: Event) -> bool:
    return event.metered is not None or event.data.get("calls") is not None or event.type == "model_call"


def calls_of(event: Event) -> int | None:
    """A line that splits its tokens and gives no number of calls is one call."""
    is_split = event.usage is not None and event.usage.bare_tokens == 0 and bool(event.usage.total_tokens)
    return (
        1
        if (is_split or event.type == "model_call") and event.data.get("calls") is None
        else count(event.data.get("calls"))
    )


def has_failed(event: Event) -> bool:
    return stated_status(event.data | {"result": None}) == "failed"  # a tool's result is its own business


def start_of(event: Event) -> datetime | None:
    """A call is logged when it ends."""
    return event.at and event.at - timedelta(milliseconds=min(milliseconds(event.data.get("ms")) or 0, _MOST_MS))


def book(trace: Trace, node_id: str, event: Event) -> Spend:
    calls, is_bare = calls_of(event), event.usage is None or event.usage.bare_tokens > 0
    work = Spend(
        node_id,
        None,
        event.at,
        event.seq,
        is_call=calls == 1 and not is_bare,
        calls=calls,
        category="grader" if event.type == "gate" else None,
        started_at=event.at,
        item=item_of(event.data),
    )
    if event.type == "model_call":
        work.is_call, work.is_error = calls == 1 and not (event.usage and is_bare), has_failed(event)
        work.started_at, work.duration_ms = start_of(event), milliseconds(event.data.get("ms"))
        note_error(work, event.data.get("error"))
    add_response(trace, work, event, fallback_categories(event.data.get("content")))
    return work
