"""What a format has to provide."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from burnline.model.formats import Content
from burnline.model.trace import Activity, Event, Trace
from burnline.sql import Connection, Executor
from ingest.formats.fields import Field, Redactor
from ingest.formats.values import mapping, mappings

Link = tuple[str, str]  # two ids that name one trace
MAIN_FEED = "@primary"  # the node key of an event that names no node, and came in no other feed


@dataclass(frozen=True)
class Shape:
    """What a record looks like, to tell people how near theirs came."""

    title: str
    fields: tuple[str, ...]
    otherwise: str  # what is wrong with one that has them all


@dataclass(frozen=True)
class Envelope:
    """What a format's records may come wrapped in."""

    record_key: str
    keys: tuple[str, ...]  # the others that `condition_sql` and `match_sql` may read from `envelope`
    names: tuple[str, str]  # those of them that name the trace and the feed
    condition_sql: str  # true if the line is an envelope
    line_prefix: str  # a pattern for what may stand before the JSON on a line
    other_lines: str  # a pattern for the start of a line that holds no record
    other_types: Mapping[str, str]  # what to tell people about a line of this `type`, which is no record
    line: Callable[[str, str | None, str, str], str]  # (trace id, feed, record id, record) as a recording has it


@dataclass(frozen=True)
class OwnNames:
    """For a format whose fields people may rename in their settings."""

    match_sql: str  # tried last of all, so that it never claims another format's lines
    suggest: Callable[[list[dict[str, Any]]], str | None]  # the settings that would make these lines understood


@dataclass(frozen=True)
class Home:
    """Where a program keeps the files that it writes in this format."""

    program: str
    variable: str  # of the environment, which names another folder in place of `folder`
    folder: str  # within the user's home
    sessions: tuple[str, ...]  # within that, or within the variable's folder

    def folders(self) -> list[Path]:
        own = Path(os.environ.get(self.variable) or Path.home() / self.folder)
        return [own / name for name in self.sessions if (own / name).is_dir()]


@dataclass(frozen=True)
class Owner:
    """The trace and feed of a source's records that name none, from a position in the batch on."""

    source: str
    position: int
    trace_id: str
    feed: str | None
    rank: str | None = None  # for a provisional id. When two merge, the lowest rank names the result
    earlier_id: str | None = None  # what the source's earlier records were stored under
    id_prefix: str = ""  # for record ids that are unique only within their feed


@dataclass(frozen=True)
class Links:
    """For a format whose traces are not each named by their own records and read from them alone."""

    # For records that do not name their trace: their owners, from the clues in `staged_records`.
    name_traces: Callable[[Connection], list[Owner]] | None = None
    # Once the events of `new_records` are stored: moves records between traces, and queues others that they change.
    relate: Callable[[Connection], None] | None = None
    # Lists in `merges` the traces that are parts of others, once any event has a `link`.
    find_merges: Callable[[Connection], None] | None = None
    # Links that show only once all of these sources are in.
    link_neighbours: Callable[[Connection, list[str]], list[Link]] | None = None
    # From the batch in `batch_events`, a query on the store for the events of other traces that `calls_sql` reads.
    other_events: Callable[[Executor], str | None] | None = None


@dataclass(frozen=True)
class Format:
    name: str
    # A SQL expression over `k`, which holds the record's `keys` as text. It gives match(...) for a record
    # of this format, else null.
    keys: tuple[str, ...]
    match_sql: str
    # A query from `new_records` to the columns of _events that a record does not have, with `usage` as JSON text.
    # Its `unread` names any count outside that text which it does not account for.
    # It may run before the commit, so it sees only what `match_sql` gave. A null node_key means the record's feed.
    events_sql: str
    # One trace's events that have a `detail`, in time order, to the trace. None if they make no trace yet.
    read: Callable[[str, list[Event], Mapping[str, Activity]], Trace | None]
    describe: Callable[[dict[str, Any]], list[Content]]
    # The paths of its usage and its verdicts. Nothing else in a record leaves a store without --with-content.
    fields: Field

    # The rest are optional.
    shapes: tuple[Shape, ...] = ()
    # Macros that the format's SQL uses, given the settings file.
    macros: Callable[[Path], str] | None = None
    # Statements that fill batch_usage, batch_tool_calls and batch_marks from the view `NAME_events`, for a
    # format whose calls are too many to pass through Python. Rows in batch_details reach `read` as more events.
    calls_sql: str | None = None
    # The keys of an event's `detail` that hold times, which its reader gets as datetimes, and the lists that have more.
    time_keys: tuple[str, ...] = ()
    # The keys of a record that hold the folder and the git branch in which the work was done.
    workplace_keys: tuple[str, str] | None = None
    # The records in a JSON object that holds many, or None if it is not such a document of this format.
    split: Callable[[dict[str, Any]], Iterable[Any] | None] | None = None
    home: Home | None = None
    envelope: Envelope | None = None
    own_names: OwnNames | None = None
    links: Links = Links()

    def times_in(self, detail: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
        for key in self.time_keys:
            if isinstance(value := detail.get(key), list):
                yield from (found for each in mappings(value) for found in self.times_in(each))
            elif value is not None:
                yield detail, key

    def redacted(self, record: Any, secret: bytes, keeps_verdicts: bool) -> Any:
        return Redactor(secret, keeps_verdicts).built(self.fields, mapping(record))

    def recording_line(self, trace_id: str, feed: str | None, record_id: str, record: str) -> str:
        if self.envelope:
            return self.envelope.line(trace_id, feed, record_id, record)
        return self.wrapped_line(trace_id, feed, record_id, record)

    def wrapped_line(self, trace_id: str, feed: str | None, record_id: str, record: str, file: str = "") -> str:
        """With its id, a redacted line is still known for the one that it was."""
        opening = _opening(self.name, self.envelope.names if self.envelope else (), trace_id, feed, file)
        return f'{opening}, "record_id": {json.dumps(record_id)}, "record": {record}}}'


@lru_cache(maxsize=256)
def _opening(name: str, keys: tuple[str, ...], trace_id: str, feed: str | None, file: str) -> str:
    """It is the same for all of a feed's records."""
    names = dict(zip(keys, (trace_id, feed), strict=False))
    wrapper = {"format": name, "trace_id": trace_id, "path": feed or ""} | names | ({"file": file} if file else {})
    return json.dumps(wrapper)[:-1]
