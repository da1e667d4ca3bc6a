"""For a format whose lines name no session, and belong to the header line before them.

Its `match_sql` gives a header the clue `header_clue(...)`, and any other line an empty one. The record id of a fork's
header ends in " of " and the id of what it was copied from.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

from burnline.sql import Connection, Row, fetch_rows
from ingest.formats.base import Owner
from ingest.formats.values import parsed

_FILES = """
    SELECT source, any_value(first) AS first, min(record_id) FILTER (position = first) AS first_id,
        list({'position': position, 'clue': clue} ORDER BY position) FILTER (clue <> '') AS headers,
        any_value(known.trace_id) AS known_trace, any_value(known.feed) AS known_feed
    FROM (
        SELECT source, position, record_id, clue, min(position) OVER (PARTITION BY source) AS first
        FROM staged_records WHERE format = $format AND trace_id IS NULL
    )
    LEFT JOIN _source_owners AS known USING (source)
    GROUP BY source
"""
_COPIED = """
    SELECT coalesce(feed, trace_id), split_part(record_id, ' of ', 2) FROM _records
    WHERE trace_id = ? AND contains(record_id, ' of ')
"""
# The ranks of provisional ids, best first.
_AN_AGENT, _A_LINE = "2", "3"


def named_by_headers(format_name: str) -> Callable[[Connection], list[Owner]]:
    def name_traces(db: Connection) -> list[Owner]:
        return [owner for file in fetch_rows(db, _FILES, {"format": format_name}) for owner in _owners(db, file)]

    return name_traces


def _owners(db: Connection, file: Row) -> Iterator[Owner]:
    """A file may hold several sessions. A fork also holds the headers of those that it was copied from."""
    source, headers = file["source"], [(each["position"], parsed(each["clue"])) for each in file["headers"] or []]
    copied, current = defaultdict[str | None, set[str]](set), file["known_feed"] or file["known_trace"]
    if file["known_trace"]:
        yield _owner(source, file["first"] - 1, file["known_trace"], file["known_feed"])
        for thread, original in db.execute(_COPIED, [file["known_trace"]]).fetchall() if headers else []:
            copied[thread].add(original)
    elif not headers:  # the end of a file, which joins its session once that is loaded
        yield Owner(source, file["first"], file["first_id"], None, f"{_A_LINE} {file['first_id']}")
    for position, header in headers:
        if header["id"] != current and header["id"] not in copied[current]:
            start, current = position if current else file["first"], header["id"]
            rank = f"{_AN_AGENT} {header['session']}" if header["is_nested"] else None
            yield _owner(source, start, header["session"] or current, header["session"] and current, rank)
        copied[current] |= {header["copy_of"]} - {None}


def _owner(source: str, position: int, trace_id: str, feed: str | None, rank: str | None = None) -> Owner:
    return Owner(source, position, trace_id, feed, rank, id_prefix=f"{feed}:" if feed else "")
