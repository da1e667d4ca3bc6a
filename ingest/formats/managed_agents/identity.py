"""Which session, and which of its feeds, a file of bare events belongs to.

Events name neither. A file that gives no session id is stored under a provisional id, and the store merges
it with whichever trace turns out to share its events or threads.
"""

import json
import re
from collections import defaultdict
from pathlib import PurePath

from burnline.sql import Connection, Row, fetch_rows, sql_beside
from ingest.formats.base import Link, Owner
from ingest.formats.values import parsed

# The ranks of provisional ids, best first.
_PRIMARY_THREAD, _CHILD_THREAD, _FIRST_EVENT = "1", "2", "3"


def name_traces(db: Connection) -> list[Owner]:
    owners = []
    for file in fetch_rows(db, sql_beside(__file__, "clues.sql")):
        source, sessions = file["source"], file["sessions"] or []
        feed = file["known_feed"] if file["known_trace"] else _feed(file)
        named = None if file["is_provisional"] else file["known_trace"]
        named = named or (sessions[0]["id"] if sessions else _id_in_name("sesn", source))
        trace_id, rank = (named, None) if named else _provisional_id(file, feed)
        owners.append(Owner(source, -1, trace_id, feed, rank, file["known_trace"]))
        # In a file of several sessions, events follow their session's object.
        owners += [Owner(source, each["position"], each["id"], feed) for each in sessions]
    return owners


def _id_in_name(prefix: str, source: str) -> str | None:
    found = re.search(
        rf"{prefix}_(?:[a-z]+_(?=[A-Za-z]*\d))?[A-Za-z0-9]+", PurePath(source).name.replace("_sthr_", ".sthr_")
    )
    return found[0] if found else None


def _feed(file: Row) -> str | None:
    if in_name := _id_in_name("sthr", file["source"]):
        return in_name
    if file["is_session_feed"]:
        return None
    # A child's feed reports the status of that child alone.
    for threads in ({each["id"] for each in file["statuses"] or []}, set(file["thread_objects"] or [])):
        if len(threads) == 1:
            return str(threads.pop())
    return None


def _provisional_id(file: Row, feed: str | None) -> tuple[str, str]:
    """An id and its rank. Of two ids of one kind the earlier wins, whichever file was loaded first."""
    if feed and not file["is_session_feed"]:
        return feed, f"{_CHILD_THREAD} {feed}"
    children = set(file["children"] or [])
    for status in file["statuses"] or []:
        if status["id"] not in children:
            return status["id"], f"{_PRIMARY_THREAD} {status['time']} {status['id']}"
    return file["first_id"], f"{_FIRST_EVENT} {file['first_time']} {file['first_id']}"


def link_by_folder(db: Connection, sources: list[str]) -> list[Link]:
    """A folder's only session object takes the folder's only unidentified session feed."""
    loaded = fetch_rows(
        db,
        """
        SELECT DISTINCT source, trace_id, rank
        FROM _source_traces LEFT JOIN _provisional_ids USING (trace_id)
        WHERE source IN (SELECT unnest(?)) AND EXISTS (FROM _provisional_ids)
        """,
        [sources],
    )
    named: defaultdict[PurePath, set[str]] = defaultdict(set)
    unnamed: defaultdict[PurePath, set[str]] = defaultdict(set)
    for row in loaded:
        if row["rank"] is None:
            named[PurePath(row["source"]).parent].add(row["trace_id"])
        elif not row["rank"].startswith(_CHILD_THREAD):
            unnamed[PurePath(row["source"]).parent].add(row["trace_id"])
    links = []
    for folder, feeds in unnamed.items():
        if len(feeds) > 1 or not named[folder]:
            continue
        sessions = fetch_rows(
            db,
            """
            SELECT trace_id, bool_or(feed IS NULL AND NOT starts_with(record_id, 'object:')) AS has_feed
            FROM _records
            WHERE format = 'managed_agents' AND trace_id IN (SELECT unnest(?))
            GROUP BY trace_id
            HAVING bool_or(starts_with(record_id, 'object:'))
            """,
            [list(named[folder])],
        )
        # A session that has a feed already shares nothing with this one, or they would be one trace.
        if len(sessions) == 1 and not sessions[0]["has_feed"]:
            links.append((feeds.pop(), sessions[0]["trace_id"]))
    return links


def recording_line(trace_id: str, feed: str | None, record_id: str, record: str) -> str:
    """Objects stand as the API returns them, and events in an envelope that names their session and feed."""
    is_object = record_id.startswith("object:")
    if is_object and trace_id in (parsed(record).get(key) for key in ("id", "session_id")):
        return record
    return f'{json.dumps({"session_id": trace_id, "thread_id": feed})[:-1]}, "event": {record}}}'
