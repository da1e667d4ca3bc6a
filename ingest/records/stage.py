"""Parsing a batch of pieces into a table in memory. No lease is held, so other programs are not kept waiting."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from string import Template

from burnline.present.phrases import listing
from burnline.sql import Connection, sql_beside
from ingest.formats import FORMATS
from ingest.formats.values import parsed
from ingest.sources.documents import scan_line
from ingest.sources.limits import MAX_NESTING, MAX_PROBLEMS, MIB
from ingest.sources.piece import Piece, Problem

_TABLE_NUMBERS = count()


@dataclass
class Staged:
    """Holds at most one piece of each source."""

    table: str
    pieces: list[Piece]
    records: Counter[str]  # by source
    size: int


def stage(engine: Connection, pieces: list[Piece]) -> Staged:
    table = _parse(engine, pieces)
    problems: defaultdict[str, list[Problem]] = defaultdict(list)
    unwrapped: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for source, line, text in _unclaimed(engine, table):
        for found in scan_line(text, line):
            if isinstance(found, Problem):
                problems[source].append(found)
            else:
                unwrapped[source].append(found)

    if unwrapped:
        again = [
            Piece(
                source, "\n".join(text for _, text in lines), line_numbers=[line for line, _ in lines], is_checked=True
            )
            for source, lines in unwrapped.items()
        ]
        extra = _parse(engine, again)
        for source, line, text in _unclaimed(engine, extra):
            problems[source].append(Problem(line, _why_unclaimed(text), text[:MIB]))
        engine.execute(
            f"""
            CREATE OR REPLACE TABLE {table} AS
            SELECT * REPLACE (row_number() OVER (ORDER BY source, line, position) AS position)
            FROM (FROM {table} UNION ALL FROM {extra})
            WHERE format IS NOT NULL;
            DROP TABLE {extra}
            """
        )
    records = Counter[str]()
    starting = {piece.source for piece in pieces if piece.is_first}
    query = f"SELECT source, count(*), bool_or(is_sure), min(position) FROM {table} WHERE format IS NOT NULL GROUP BY 1"
    for source, number, is_sure, first in engine.execute(query).fetchall():
        if is_sure or source not in starting:
            records[source] = number
        else:  # nothing in it is more than a likeness
            ((line, text),) = engine.execute(f"SELECT line, raw FROM {table} WHERE position = {first}").fetchall()
            problems[source].append(Problem(line, _why_unclaimed(text), text[:MIB]))
            engine.execute(f"DELETE FROM {table} WHERE source = ?", [source])
    with_problems = [replace(piece, problems=_at_most(piece.problems + problems[piece.source])) for piece in pieces]
    return Staged(table, with_problems, records, sum(len(piece.text) for piece in pieces))


def _at_most(problems: list[Problem]) -> list[Problem]:
    if len(problems) <= MAX_PROBLEMS:
        return problems
    rest = f"{len(problems) - MAX_PROBLEMS:,} more bad lines from here on, past the limit for listing them"
    return [*problems[:MAX_PROBLEMS], Problem(problems[MAX_PROBLEMS].line, rest)]


def _parse(engine: Connection, pieces: list[Piece]) -> str:
    table = f"memory.staged_{next(_TABLE_NUMBERS)}"
    parts = [
        {
            "source": p.source,
            "text": p.text,
            "first_line": p.first_line,
            "line_numbers": p.line_numbers,
            "is_checked": p.is_checked,
        }
        for p in pieces
    ]
    engine.execute(f"CREATE TABLE {table} AS {_stage_sql()}", [parts])
    return table


def _unclaimed(engine: Connection, table: str) -> list[tuple[str, int, str]]:
    return engine.execute(f"SELECT source, line, raw FROM {table} WHERE format IS NULL ORDER BY position").fetchall()


def _why_unclaimed(text: str) -> str:
    value = parsed(text)
    if not text.startswith("{"):
        return "not a JSON object"
    if value.get("type") == "error":
        return "an error from the API, not an event"
    shapes = [shape for each in FORMATS.values() for shape in each.shapes]
    nearest = max(shapes, key=lambda shape: sum(value.get(key) not in (None, "") for key in shape.fields))
    if not (missing := [key for key in nearest.fields if value.get(key) in (None, "")]):
        return f"JSON like {nearest.title}, but {nearest.otherwise}"
    if len(missing) == len(nearest.fields):
        return f"JSON, but not a record of any format. As {nearest.title} it would need {listing(missing, 9)}"
    return f"JSON nearest to {nearest.title}, but it lacks {listing(missing, 9)}"


@cache
def _stage_sql() -> str:
    keys = {key: "VARCHAR" for each in FORMATS.values() for key in each.keys}
    claims = ", ".join(each.claim_sql.replace("claim(", f"claim('{each.name}', ") for each in FORMATS.values())
    return Template(sql_beside(__file__, "stage.sql")).substitute(
        keys=json.dumps(keys), claims=claims, nesting=MAX_NESTING
    )
