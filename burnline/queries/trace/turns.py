"""A trace by turn: each model call with what it said and did, and each other event alone."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple, TypeVar

from burnline.queries.trace import events
from burnline.queries.trace.burn import Stop
from burnline.queries.trace.events import Event
from burnline.queries.trace.summary import Summary
from burnline.sql import Connection, fetch_records, sql_beside


class Filter(NamedTuple):
    """A turn fits if one of its events does."""

    nodes: Sequence[str] = ()
    types: Sequence[str] = ()
    errors_only: bool = False
    hits: Sequence[int] | None = None  # the `seq` of the events that a search found
    with_statuses: bool = False


class Page(NamedTuple):
    turns: list[list[int]]  # the `seq` of each one's events
    start: int
    total: int


class Used(NamedTuple):
    seq: int
    category: str
    is_call: bool
    model: str | None
    duration_ms: float | None
    context_tokens: int | None
    output_tokens: int | None
    total_tokens: int | None
    usd: Decimal | None
    is_lower_bound: bool


class Mark(NamedTuple):
    seq: int
    kind: str  # as in _marks, where `advisor` is the handoff of an advisor's answer
    label: str | None
    usd: Decimal | None  # of that advisor
    is_lower_bound: bool | None


class Verdict(NamedTuple):
    seq: int
    item: str
    round: int
    passed: bool | None
    objections: list[str]


class TurnNote(NamedTuple):
    seq: int
    text: str
    author: str | None


class Turn(NamedTuple):
    events: list[Event]
    used: list[Used]
    marks: list[Mark]
    verdicts: list[Verdict]
    stops: list[Stop]
    notes: list[TurnNote]

    @property
    def occurred_at(self) -> datetime | None:
        return self.events[0].occurred_at


def page_of_turns(
    db: Connection, trace: Summary, wanted: Filter, start: int = 0, size: int | None = None, at: int | None = None
) -> Page:
    """With `at`, the page that holds this event, whose turn is then listed even if it does not fit."""
    values: dict[str, Any] = events.extent(trace) | {"at": at, "start": start, "size": size or 2**40}
    tests = {
        "nodes": "node_id IN (SELECT unnest($nodes))",
        "types": "list_contains($types, type)",
        "hits": "seq IN (SELECT unnest($hits::BIGINT[]))",
    }
    given = {"nodes": list(wanted.nodes), "types": list(wanted.types)}
    values |= {name: value for name, value in given.items() if value}
    values |= {} if wanted.hits is None else {"hits": list(wanted.hits)}
    fits = [test for name, test in tests.items() if name in values] + ["is_error"] * wanted.errors_only
    if not (wanted.with_statuses or wanted.types or "hits" in values):
        fits.append("NOT is_routine")
    query = f"""
        WITH members AS ({sql_beside(__file__, "turns.sql")}),
        listed AS (
            SELECT turn, bool_or(seq = $at) AS is_asked, row_number() OVER (ORDER BY min(place), turn) - 1 AS number
            FROM members GROUP BY turn HAVING bool_or({" AND ".join(fits) or "true"}) OR is_asked
        ),
        page AS (
            SELECT count(*) AS total,
                coalesce(max(number) FILTER (is_asked) // $size * $size, if($start < total, $start, 0)) AS start
            FROM listed
        )
        SELECT list(seq ORDER BY place, seq), start, total
        FROM listed JOIN page ON number >= start AND number < start + $size JOIN members USING (turn)
        GROUP BY number, start, total ORDER BY number
    """
    rows = db.execute(query, values).fetchall()
    return Page([seqs for seqs, _, _ in rows], *rows[0][1:]) if rows else Page([], 0, 0)


def turns(db: Connection, listed: list[list[int]]) -> list[Turn]:
    seqs = [seq for turn in listed for seq in turn]
    if not seqs:
        return []
    found, among = events.events_at(db, seqs), events.among(seqs)
    values = {"traces": list({each.trace_id for each in found.values()})}
    here = f"trace_id IN $traces AND {among}"
    marks = f"""
        SELECT seq, if(mark.kind = 'handoff', 'advisor', mark.kind) AS kind, coalesce(advisor.model, label) AS label,
            advisor.cost_usd AS usd, advisor.is_lower_bound
        FROM (FROM _marks WHERE {here}) AS mark
        LEFT JOIN (FROM nodes WHERE trace_id IN $traces AND kind = 'advisor') AS advisor
            ON advisor.trace_id = mark.trace_id AND advisor.node_id = mark.node_id
        WHERE mark.kind <> 'handoff' OR advisor.node_id IS NOT NULL
    """
    used = f"FROM (SELECT * REPLACE (usd + coalesce(search_usd, 0) AS usd) FROM _usage WHERE {among})"
    notes = f"FROM _notes JOIN (SELECT trace_id, event_id, seq FROM _events WHERE {here}) USING (trace_id, event_id)"
    parts = (
        _by_seq(fetch_records(db, Used, used)),
        _by_seq(fetch_records(db, Mark, marks, values)),
        _by_seq(fetch_records(db, Verdict, f"FROM _rounds WHERE {here}", values)),
        _by_seq(fetch_records(db, Stop, f"FROM _stops WHERE {here}", values)),
        _by_seq(fetch_records(db, TurnNote, f"{notes} ORDER BY written_at", values)),
    )
    return [
        Turn._make([[found[seq] for seq in turn], *([each for seq in turn for each in part[seq]] for part in parts)])
        for turn in listed
    ]


_Part = TypeVar("_Part", Used, Mark, Verdict, Stop, TurnNote)


def _by_seq(parts: list[_Part]) -> defaultdict[int | None, list[_Part]]:
    grouped = defaultdict[int | None, list[_Part]](list)
    for part in parts:
        grouped[part.seq].append(part)
    return grouped
