"""What a store has to publish, and the rows of a batch of it. See burnline/clickhouse/versions.py."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from burnline.clickhouse.schema import OF_THE_BILL, OF_TRACES, VIEWS, Columns
from burnline.queries.labels import with_content
from burnline.sql import Connection, insert_rows, run_script, sql_beside
from burnline.store.versions import STAGES

TRACE = "trace:"
_CONTENT = {"events": "raw", "items": "title", "gate_rounds": "report"}
_SUBJECT_OF = dict.fromkeys(OF_TRACES, f"'{TRACE}' || trace_id") | dict.fromkeys(OF_THE_BILL, "'bill:' || day")
_SUBJECT_OF["senders"] = "concat('sender:', name, ' ', created_at)"  # two servers may each have a `ci`


@dataclass(frozen=True)
class Subject:
    name: str
    stamp: str  # differs once it has changed
    fullness: int
    size: int
    is_open: bool


def columns_of(db: Connection) -> Columns:
    return {view: {row[0]: row[1] for row in db.execute(f"DESCRIBE {view}").fetchall()} for view in VIEWS}


def subjects(db: Connection, has_content: bool) -> dict[str, Subject]:
    """In the order in which they were stored, so that a batch's rows lie together."""
    rows = db.execute(sql_beside(__file__, "subjects.sql"), {"form": f"{STAGES['views']} {has_content}"}).fetchall()
    return {row[0]: Subject(*row) for row in rows}


def former_subjects(db: Connection) -> dict[str, list[str]]:
    """By what they were merged into."""
    former = defaultdict(list)
    for alias, trace_id in db.execute("SELECT alias, trace_id FROM _aliases").fetchall():
        former[TRACE + trace_id].append(TRACE + alias)
    return former


def view_rows(db: Connection, versions: dict[str, int], has_content: bool) -> Iterator[tuple[str, Any]]:
    """An Arrow table for each view. It leaves the temporary tables of batch.sql."""
    with_content(db, has_content)
    db.execute("CREATE OR REPLACE TEMP TABLE chosen (subject VARCHAR, version UBIGINT)")
    insert_rows(db, "chosen", ({"subject": name, "version": version} for name, version in versions.items()))
    run_script(db, sql_beside(__file__, "batch.sql"))
    first, last = db.execute("SELECT min(first_seq), max(last_seq) FROM batch_extents").fetchall()[0]
    for view, subject in _SUBJECT_OF.items():
        hidden = f"REPLACE (NULL::VARCHAR AS {_CONTENT[view]})" if view in _CONTENT and not has_content else ""
        bounded = f"(FROM events WHERE seq BETWEEN {first or 0} AND {last or 0})" if view == "events" else view
        joined = "own.trace_id = _trace_id" if view in OF_TRACES else f"{subject} = _subject"
        query = f"""
            SELECT own.* {hidden}, _version, _first_at, _last_at, _shard_key
            FROM {bounded} AS own JOIN batch ON {joined}
        """
        yield view, db.sql(query).to_arrow_table()
