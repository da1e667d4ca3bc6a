"""Parsing a batch of pieces into records and events in memory. The store is not held, so nobody is kept waiting."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from hashlib import sha256

from burnline.errors import is_a_traces_fault
from burnline.model.formats import ADDITIONS
from burnline.model.skipped import Cause
from burnline.present.phrases import listing
from burnline.sql import Row, sql_literal
from ingest.formats import FORMATS
from ingest.formats.values import parsed
from ingest.records.events import events_sql
from ingest.records.scripts import filled
from ingest.records.staging import Staging
from ingest.records.workplace import recorded_workplaces
from ingest.records.zone_clues import LOCAL_TIME
from ingest.records.zones import Zones
from ingest.sources.documents import scan_line
from ingest.sources.limits import MAX_NESTING, MAX_PROBLEMS, MIB
from ingest.sources.piece import Piece, Problem, Skipped

_ENVELOPES = [each.envelope for each in FORMATS.values() if each.envelope]
_OPTIONAL = ("trace_id", "digest", "alias", "clue", "file", "is_local")
_TIME_KEYS = ("ts", "timestamp", "processed_at", "updated_at", "created_at")  # where a record usually has its time
_SUMMARY = f"""
    SELECT source, count(*), bool_or(is_sure), list(DISTINCT format), {", ".join(f"count({c})" for c in _OPTIONAL)}
    FROM records GROUP BY source
"""
_MAY_REPEAT = "SELECT count(*) > count(DISTINCT hash(coalesce(record_id, digest))) OR count(digest) > 1 FROM records"
_AS_STORED = "(SELECT position AS seq, format, trace_id, feed, record_id, raw FROM records)"
_UNMATCHED = "SELECT source, line, raw FROM records WHERE format IS NULL ORDER BY position"

Problems = defaultdict[str, list[Problem]]


@dataclass
class Staged:
    """Holds at most one piece of each source."""

    staging: Staging
    pieces: list[Piece]
    size: int
    records: Counter[str] = field(default_factory=Counter)  # by source
    formats: set[str] = field(default_factory=set)
    columns: set[str] = field(default_factory=set)  # the optional columns that some record has a value in
    may_repeat: bool = False
    has_events: bool = True
    tags: list[Row] = field(default_factory=list)  # for the traces that lack them
    zones: set[str] = field(default_factory=set)  # that its times with none were given


Amend = Callable[[Staged], None]  # changes a batch before it is committed


def stage(staging: Staging, pieces: list[Piece], zones: Zones) -> Staged:
    staged = Staged(staging, pieces, sum(len(piece.text) for piece in pieces))
    problems: Problems = defaultdict(list)
    staging.match(pieces, _match_sql())
    _match_unwrapped(staging, problems)
    skipped = _refuse_from_senders(staged, problems)
    _sum_up(staged, problems)
    if "is_local" in staged.columns:
        staged.zones = zones.settle(staging, pieces)
    stage_events(staged)
    if not all(piece.sender for piece in pieces):
        sent = ", ".join(map(sql_literal, ["", *(piece.source for piece in pieces if piece.sender)]))
        staged.tags = recorded_workplaces(
            staging.db, f"FROM records WHERE source NOT IN ({sent})", "position", staged.formats
        )
    staged.pieces = [
        replace(p, problems=_at_most(p.problems + problems[p.source]), skipped=p.skipped + skipped.get(p.source, []))
        for p in pieces
    ]
    return staged


def stage_events(staged: Staged) -> None:
    try:
        for name in staged.formats:
            if FORMATS[name].events_sql:
                staged.staging.execute(f"INSERT INTO events BY NAME {events_sql(name, _AS_STORED)}")
    except Exception as error:
        if not is_a_traces_fault(error):
            raise
        staged.has_events = False  # they are read from the store instead, which closes in on the record at fault


def _match_unwrapped(staging: Staging, problems: Problems) -> None:
    """A line that no format matched may be a container of records, or several of them."""
    unwrapped: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for source, line, text in _take_unmatched(staging):
        for found in scan_line(text, line):
            if isinstance(found, Problem):
                problems[source].append(found)
            else:
                unwrapped[source].append(found)
    if unwrapped:
        again = [
            Piece(source, "\n".join(text for _, text in lines), line_numbers=[n for n, _ in lines], is_checked=True)
            for source, lines in unwrapped.items()
        ]
        staging.match(again, _match_sql())
        for source, line, text in _take_unmatched(staging):
            problems[source].append(_no_record(line, text))
        staging.renumber()


def _take_unmatched(staging: Staging) -> list[tuple[str, int, str]]:
    if lines := staging.execute(_UNMATCHED).fetchall():
        staging.db.execute("DELETE FROM records WHERE format IS NULL")
    return lines


def _refuse_from_senders(staged: Staged, problems: Problems) -> dict[str, list[Skipped]]:
    """A sender's record has to name its trace, and may not be one that stands for the user's own edits.

    Its bad lines have no file here to be mended in, so they are listed as skipped, without their text.
    """
    if not (sent := [piece for piece in staged.pieces if piece.sender]):
        return {}
    numbers = {piece.source: {each.line for each in problems.pop(piece.source, [])} for piece in sent}
    query = "DELETE FROM records WHERE source IN ? AND (trace_id IS NULL OR format = ?) RETURNING source, line"
    for source, line in staged.staging.db.execute(query, [list(numbers), ADDITIONS]).fetchall():
        numbers[source].add(line)
    return {
        piece.source: [
            _refused(text) for line, text in enumerate(piece.text.split("\n"), piece.first_line) if line in refused
        ]
        for piece in sent
        if (refused := numbers[piece.source])
    }


def _refused(line: str) -> Skipped:
    wrapper = {}
    with suppress(RecursionError):  # the record itself may be what cannot be parsed
        wrapper = parsed(line.partition(', "record": ')[0] + "}") or parsed(line)
    key = wrapper.get("record_id") or sha256(line.encode(errors="replace")).hexdigest()[:16]
    return Skipped(str(key), Cause.not_understood, str(wrapper.get("trace_id") or "") or None)


def _sum_up(staged: Staged, problems: Problems) -> None:
    staging, starting = staged.staging, {piece.source for piece in staged.pieces if piece.is_first}
    for source, number, is_sure, formats, *counts in staging.execute(_SUMMARY).fetchall():
        if is_sure or source not in starting:
            staged.records[source] = number
            staged.formats.update(formats)
            staged.columns.update(column for column, values in zip(_OPTIONAL, counts, strict=True) if values)
        else:  # nothing in it is more than a likeness
            first = "SELECT line, raw FROM records WHERE source = ? ORDER BY position LIMIT 1"
            problems[source].append(_no_record(*staging.db.execute(first, [source]).fetchall()[0]))
            staging.db.execute("DELETE FROM records WHERE source = ?", [source])
    staged.may_repeat = staging.execute(_MAY_REPEAT).fetchall()[0][0]


def _at_most(problems: list[Problem]) -> list[Problem]:
    if len(problems) <= MAX_PROBLEMS:
        return problems
    rest = f"{len(problems) - MAX_PROBLEMS:,} more bad lines from here on, past the limit for listing them"
    return [*problems[:MAX_PROBLEMS], Problem(problems[MAX_PROBLEMS].line, rest)]


def _no_record(line: int, text: str) -> Problem:
    return Problem(line, _why_unmatched(text), text[:MIB])


def _why_unmatched(text: str) -> str:
    value = parsed(text)
    if not text.startswith("{"):
        return "not a JSON object"
    for envelope in _ENVELOPES:
        if cause := envelope.other_types.get(str(value.get("type"))):
            return cause
    shapes = [shape for each in FORMATS.values() for shape in each.shapes]
    nearest = max(shapes, key=lambda shape: sum(value.get(key) not in (None, "") for key in shape.fields))
    if not (missing := [key for key in nearest.fields if value.get(key) in (None, "")]):
        return f"JSON like {nearest.title}, but {nearest.otherwise}"
    if len(missing) == len(nearest.fields):
        return f"JSON, but not a record of any format. As {nearest.title} it would need {listing(missing, 9)}"
    return f"JSON nearest to {nearest.title}, but it lacks {listing(missing, 9)}"


@cache
def _match_sql() -> str:
    outer_keys = ["format", "trace_id", "path", "record", "record_id", "file"]
    outer_keys += [key for each in _ENVELOPES for key in (each.record_key, *each.keys)]
    matches = [(name, each.match_sql) for name, each in FORMATS.items()]
    matches += [(name, each.own_names.match_sql) for name, each in FORMATS.items() if each.own_names]
    return filled(
        "match",
        nesting=MAX_NESTING,
        keys=json.dumps({key: "VARCHAR" for each in FORMATS.values() for key in (*each.keys, *_TIME_KEYS)}),
        times=", ".join(f"k.{key}" for key in _TIME_KEYS),
        local_time=LOCAL_TIME,
        matches=", ".join(sql.replace("match(", f"match('{name}', ") for name, sql in matches),
        envelope_keys=json.dumps(dict.fromkeys(outer_keys, "VARCHAR")),
        may_be_envelope=" OR ".join(f"contains(text, '\"{each.record_key}\"')" for each in _ENVELOPES),
        when_envelope=" ".join(f"WHEN {each.condition_sql} THEN envelope.{each.record_key}" for each in _ENVELOPES),
        line_prefixes="|".join(each.line_prefix for each in _ENVELOPES),
        other_lines="|".join(each.other_lines for each in _ENVELOPES),
    )
