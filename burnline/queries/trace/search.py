"""The events in which a search may find its words. Only the transcript knows which of their words it shows."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burnline.queries.trace.events import IN_TRACE, extent
from burnline.queries.trace.summary import Summary
from burnline.sql import Connection, Row

MOST_EXAMINED = 200_000
_BATCH = 2000
# Other events are few, and are put in words that their records do not hold.
_QUOTED = "('message', 'reply', 'thinking', 'tool_use', 'tool_result', 'model_start', 'model_end')"


class Search(NamedTuple):
    words: str
    types: Sequence[str] = ()
    errors_only: bool = False


def candidates(db: Connection, search: Search, trace: Summary | None) -> Iterator[tuple[int, str, str]]:
    """The `seq`, format and record of each, the last to arrive first. With no trace, in all of them."""
    here, fits, values = _conditions(search, trace)
    query = f"""
        SELECT seq, format, coalesce(restated, raw)
        FROM (SELECT seq, kind, format, restated FROM _events WHERE {here} AND {fits})
        JOIN (SELECT seq, raw FROM _records WHERE {here}) USING (seq)
        WHERE kind NOT IN {_QUOTED} OR regexp_matches(raw, $words, 'i')
        ORDER BY seq DESC LIMIT {MOST_EXAMINED}
    """
    result = db.execute(query, values | {"words": _spellings(search.words)})
    while rows := result.fetchmany(_BATCH):
        yield from rows


def marked(db: Connection, search: Search, trace: Summary | None) -> list[int]:
    """The newest events that the transcript may put a mark or a note on."""
    here, fits, values = _conditions(search, trace)
    query = f"""
        SELECT seq FROM _events WHERE {here} AND {fits} AND (
            seq IN (
                SELECT seq FROM _marks WHERE {here} AND kind <> 'user'
                UNION ALL SELECT seq FROM _rounds WHERE {here} UNION ALL SELECT seq FROM _stops WHERE {here}
                UNION ALL SELECT seq FROM _usage WHERE {here} AND category = 'advisor'
            )
            OR (trace_id, event_id) IN (SELECT (trace_id, event_id) FROM _notes WHERE event_id IS NOT NULL)
        )
        ORDER BY seq DESC LIMIT {_BATCH}
    """
    return [seq for (seq,) in db.execute(query, values).fetchall()]


def _conditions(search: Search, trace: Summary | None) -> tuple[str, str, Row]:
    fits = ["kind <> 'object'", *["is_error"] * search.errors_only, *["type IN $types"] * bool(search.types)]
    values = (extent(trace) if trace else {}) | ({"types": list(search.types)} if search.types else {})
    return IN_TRACE if trace else "true", " AND ".join(fits), values


def _spellings(words: str) -> str:
    """A file may hold a word as it is, or with JSON's escapes."""

    def ways(character: str) -> str:
        cases = (character, character.lower(), character.upper())
        written = {json.dumps(case, ensure_ascii=escapes)[1:-1] for case in cases for escapes in (False, True)}
        return "|".join(re.escape(each) for each in sorted({each.lower() for each in (*written, character)}))

    # JSON is shown with a space after each colon and comma, and is usually stored with none.
    parts = re.split(r"(?<=[:,]) ", words[:200])
    return " ?".join("".join(f"(?:{ways(character)})" for character in part) for part in parts)
