"""What a format has to provide."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from burnline.model.trace import Activity, Event, Trace
from burnline.sql import Connection
from ingest.formats.redaction import Redaction

Link = tuple[str, str]  # two ids that name one trace


@dataclass(frozen=True)
class Content:
    """An event in words, for a transcript."""

    title: str
    text: str = ""


@dataclass(frozen=True)
class Shape:
    """What a record looks like, to tell people how near theirs came."""

    title: str
    fields: tuple[str, ...]
    otherwise: str  # what is wrong with one that has them all


@dataclass(frozen=True)
class Format:
    name: str
    # A SQL expression over `k`, which holds the record's `keys` as text. It gives claim(...) for a record
    # of this format, else null.
    keys: tuple[str, ...]
    claim_sql: str
    # A query from `work_records` to the columns of _events, with `usage` as JSON text.
    events_sql: str
    # One trace's events that have a `detail`, in time order, to the trace. None if they make no trace yet.
    read: Callable[[str, list[Event], Mapping[str, Activity]], Trace | None]
    describe: Callable[[dict[str, Any]], Content]
    redaction: Redaction
    shapes: tuple[Shape, ...] = ()
    # Macros that the format's SQL uses.
    macros_sql: str = ""
    # Statements to run, in the same transaction, once a batch that holds this format has landed.
    landed_sql: str | None = None
    # For a format with a recording form of its own: (trace id, feed, record id, record) to its line.
    own_line: Callable[[str, str | None, str, str], str] | None = None
    # Statements that fill work_usage, work_tool_calls and work_marks from `work_events`, for a format
    # whose calls are too many to pass through Python. Rows in work_details reach `read` as more events.
    calls_sql: str | None = None
    # Statements that list in work_merges the traces that are parts of others, once any event has a `link`.
    merges_sql: str | None = None
    # For records that do not name their trace: fills work_owners from `work_staged`.
    name_traces: Callable[[Connection], list[Link]] | None = None
    # Links that show only once all of these sources are in.
    link_neighbours: Callable[[Connection, list[str]], list[Link]] | None = None

    def recording_line(self, trace_id: str, feed: str | None, record_id: str, record: str) -> str:
        if self.own_line:
            return self.own_line(trace_id, feed, record_id, record)
        # With its id, a redacted line is still known for the one that it was.
        wrapper = {"format": self.name, "trace_id": trace_id, "path": feed or "", "record_id": record_id}
        return f'{json.dumps(wrapper)[:-1]}, "record": {record}}}'
