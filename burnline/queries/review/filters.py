"""What the store can be filtered by, and the filters that fit nothing in it."""

from datetime import date, tzinfo
from difflib import get_close_matches
from typing import NamedTuple

from burnline.model.period import local_day
from burnline.queries.review.scope import COLUMNS, MATCHES, WITHIN_A_RUN, Filters, execute
from burnline.sql import Connection


class Unmatched(NamedTuple):
    filters: Filters  # none, if the store is empty
    closest: str | None = None


def keys(db: Connection) -> list[str]:
    tags = db.execute("SELECT key FROM trace_tags GROUP BY key ORDER BY count(*) DESC, key").fetchall()
    names = (f"tag.{key}" if key in COLUMNS or key.startswith("tag.") else key for (key,) in tags if "=" not in key)
    return [*COLUMNS, *names][:200]


def filter_choices(db: Connection) -> list[str]:
    """The commonest values of each key. Any other can be reached from its row in the breakdown."""
    own = " UNION ALL ".join(
        f"SELECT '{key}' AS name, {column} AS value FROM {'kinds' if key in WITHIN_A_RUN else 'all_traces'}"
        for key, column in COLUMNS.items()
    )
    query = f"""
        WITH kinds AS (SELECT DISTINCT model, category FROM spend_slots),
        pairs AS (
            {own} UNION ALL
            SELECT CASE WHEN list_contains($own, key) THEN 'tag.' || key ELSE key END, value FROM trace_tags
        ),
        ranked AS (
            SELECT name, value, row_number() OVER (PARTITION BY name ORDER BY count(*) DESC, value) AS place
            FROM pairs WHERE value IS NOT NULL AND NOT contains(name, '=') GROUP BY name, value
        )
        SELECT name, value FROM ranked WHERE place <= 40 ORDER BY name, value LIMIT 1000
    """
    return [f"{key}={value}" for key, value in db.execute(query, {"own": list(COLUMNS)}).fetchall()]


def days_with_spend(db: Connection, zone: tzinfo) -> tuple[date, date] | None:
    ((first, last),) = db.execute("SELECT min(slot), max(slot) FROM spend_slots").fetchall()
    return (local_day(first, zone), local_day(last, zone)) if first else None


def unmatched(db: Connection, filters: Filters) -> list[Unmatched]:
    """Each filter that fits nothing in the whole store, which is what a typo looks like. Else all of them at once."""

    def fits(view: str, wanted: Filters) -> bool:
        return bool(execute(db, f"SELECT 1 FROM {view} WHERE {MATCHES} LIMIT 1", wanted, {}).fetchall())

    found = []
    for key, value in sorted(filters):
        if not fits("spend_slots" if key in WITHIN_A_RUN else "all_traces", alone := frozenset({(key, value)})):
            found.append(Unmatched(alone, *get_close_matches(f"{key}={value}", filter_choices(db), 1, 0.8)))
    of_traces = frozenset(each for each in filters if each[0] not in WITHIN_A_RUN)
    return found if found or fits("all_traces", of_traces) else [Unmatched(of_traces)]
