"""Copying all that a batch is derived from out of the store, so that the store need not be held any longer."""

from string import Template

from burnline.model.gaps import Gap, GapCode
from burnline.sql import Connection, fetch_rows, insert_rows, sql_beside
from ingest.derive.batch import Derived, Queued, Window
from ingest.derive.queue.activity import activity_sql, add_activity
from ingest.formats import FORMATS
from ingest.scratch import Scratch

# Below these, reading a batch, or a trace in it, whole takes no longer than choosing a window.
LEAST_BATCH_EVENTS, LEAST_EVENTS = 1000, 100
# Up to so many events, running unoptimized plans takes less time than optimizing them.
_SMALL_EVENTS = 6000
_OF_TRACES = ("_tags", "_assumptions", "_unread_lines")
_IN_USE = "SELECT " + ", ".join(
    f"(SELECT count(*) FROM {table}) AS {table}"
    for table in (*_OF_TRACES, "_sent", "_skipped", "_removed_ids", "_expired_traces")
)
_HAS_WINDOW = "trace_id IN (SELECT trace_id FROM $scratch.batch_scope)"
_SHARING = """
    SELECT DISTINCT own.trace_id, other.trace_id
    FROM (SELECT DISTINCT trace_id, call_id FROM $events WHERE call_id IS NOT NULL) AS own
    JOIN _events AS other ON other.call_id = own.call_id AND other.trace_id <> own.trace_id
"""
_WINDOWS = """
    SELECT trace_id, count(*), list(seq) FILTER (is_changed), list(seq) FILTER (is_summary), list(DISTINCT item)
    FROM batch_scope GROUP BY trace_id
"""


class Fetch:
    """`db` holds the store, and is in no transaction."""

    def __init__(self, db: Connection, scratch: Scratch, queued: list[Queued], may_narrow: bool) -> None:
        self._db, self._scratch = db, scratch
        self.batch = {each.trace_id: Derived(each) for each in queued}
        insert_rows(scratch, "batch_traces", (each._asdict() for each in queued))
        self.events = sum(each.size for each in queued)
        long = [each for each in queued if may_narrow and each.appended_seq and each.events >= LEAST_EVENTS]
        if sum(each.events for each in long) >= LEAST_BATCH_EVENTS:
            self._choose_windows()

    def copy(self) -> list[Derived]:
        scratch, narrowed = self._scratch, [each for each in self.batch.values() if each.window]
        scratch.is_small = self.events <= _SMALL_EVENTS
        # The stored calls of a trace are copied even if only a window of it is read.
        scratch.is_heavy = sum(each.queued.size for each in self.batch.values()) > _SMALL_EVENTS
        wanted = f"NOT {_HAS_WINDOW} OR seq IN (SELECT seq FROM $scratch.batch_scope)"
        self._copy("batch_events", f"FROM $events WHERE {wanted if narrowed else 'true'}")
        in_use = fetch_rows(self._db, _IN_USE)[0]
        for table in (table for table in _OF_TRACES if in_use[table]):
            self._copy(table, f"FROM {table} WHERE trace_id IN $traces ORDER BY rowid")
        self._copy_other_events()
        if in_use["_sent"]:
            self._copy(
                "_sent", "SELECT trace_id, sender, tags, stamps FROM _sent SEMI JOIN $scratch._events USING (trace_id)"
            )
        if in_use["_skipped"] or in_use["_removed_ids"] or in_use["_expired_traces"]:
            for trace_id, code, count, is_still_counted in self._run(sql_beside(__file__, "missing.sql")).fetchall():
                self.batch[trace_id].missing.append(Gap(GapCode(code), count=count))
                self.batch[trace_id].has_expired_part |= is_still_counted
        if narrowed:
            self._copy_stored_rows(narrowed)
        return list(self.batch.values())

    def _choose_windows(self) -> None:
        for table in ("_items", "_rounds"):
            self._copy(f"stored{table}", f"FROM {table} WHERE trace_id IN $traces")
        self._copy("batch_outline", Template(sql_beside(__file__, "outline.sql")).safe_substitute(least=LEAST_EVENTS))
        self._scratch.execute(sql_beside(__file__, "scope.sql"))
        for trace_id, events, changed, summaries, items in self._scratch.execute(_WINDOWS).fetchall():
            each = self.batch[trace_id]
            each.window, each.events = Window(set(changed), set(summaries or ()), set(items)), each.queued.events
            self.events -= each.queued.size - events

    def _copy_other_events(self) -> None:
        """Those of other traces that this batch's figures depend on."""
        found = self._scratch.execute("SELECT format, count(call_id) FROM batch_events GROUP BY format").fetchall()
        if any(calls for _, calls in found):
            pairs = self._run(_SHARING).fetchall()
            for each in (self.batch[trace_id] for trace_id, _ in pairs):
                each.needs_whole = each.window is not None
            if others := list({other for _, other in pairs} - self.batch.keys()):
                self._copy("other_events", "FROM _events WHERE trace_id IN ?", [others])
        for finder in filter(None, (FORMATS[name].links.other_events for name, _ in found)):
            if query := finder(self._scratch):
                self._copy("other_events", f"FROM ({query}) ANTI JOIN $scratch._events USING (seq)")

    def _copy_stored_rows(self, narrowed: list[Derived]) -> None:
        self._copy("_usage", f"FROM _usage WHERE first_seq BETWEEN $first AND $last AND {_HAS_WINDOW}")
        self._copy("stored_nodes", f"FROM _nodes WHERE {_HAS_WINDOW}")
        keys = f"SELECT trace_id, node_key FROM $scratch.batch_events WHERE {_HAS_WINDOW}"
        events = f"(FROM $events SEMI JOIN ({keys}) USING (trace_id, node_key))"
        activity = activity_sql(events, "$scratch.batch_traces", new_seq="appended_seq")
        add_activity(fetch_rows(self._db, self._filled(activity)), {each.trace_id: each for each in narrowed})

    def _copy(self, table: str, query: str, parameters: object = None) -> None:
        self._scratch.filled.add(table)
        self._run(f"INSERT INTO $scratch.{table} {query}", parameters)

    def _run(self, statement: str, parameters: object = None) -> Connection:
        return self._db.execute(self._filled(statement), parameters)

    def _filled(self, statement: str) -> str:
        """Constant bounds let DuckDB skip the row groups that hold other traces."""
        seqs = [seq for each in self.batch.values() for seq in (each.queued.first_seq, each.queued.last_seq) if seq]
        first, last, scratch = min(seqs, default=0), max(seqs, default=0), self._scratch.name
        traces = f"(SELECT trace_id FROM {scratch}.batch_traces)"
        events = f"(FROM _events WHERE seq BETWEEN {first} AND {last} AND trace_id IN {traces})"
        return Template(statement).safe_substitute(
            scratch=scratch, first=first, last=last, traces=traces, events=events
        )
