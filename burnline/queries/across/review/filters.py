"""What the store can be filtered by, and the filters that fit nothing in it."""

from collections import Counter, defaultdict
from datetime import date, datetime, tzinfo
from difflib import get_close_matches
from typing import NamedTuple

from burnline.model.period import local_day
from burnline.queries.across.review.scope import COLUMNS, MATCHES, WITHIN_A_RUN, Filters, execute
from burnline.sql import Connection

_MOST_VALUES, _MOST_CHOICES = 40, 1000


class Unmatched(NamedTuple):
    filters: Filters  # none, if the store is empty
    closest: str | None = None


def keys(db: Connection) -> list[str]:
    tags = db.execute("SELECT key FROM trace_tags GROUP BY key ORDER BY count(*) DESC, key").fetchall()
    names = (f"tag.{key}" if key in COLUMNS or key.startswith("tag.") else key for (key,) in tags if "=" not in key)
    return [*COLUMNS, *names][:200]


def filter_choices(db: Connection) -> list[str]:
    """The commonest values of each key. Any other can be reached from its row in the breakdown."""
    uses = defaultdict[str, Counter[str]](Counter)
    for key, column in COLUMNS.items():
        uses[key].update(dict(db.execute(f"SELECT {column}, count(*) FROM {_view_with(key)} GROUP BY 1").fetchall()))
    query = f"""
        SELECT key, value, uses FROM (
            SELECT key, value, count(*) AS uses,
                row_number() OVER (PARTITION BY key ORDER BY count(*) DESC, value) AS place
            FROM trace_tags GROUP BY key, value
        ) AS ranked
        WHERE place <= {_MOST_VALUES} ORDER BY key, value LIMIT {_MOST_CHOICES}
    """
    for key, value, number in db.execute(query).fetchall():
        uses[f"tag.{key}" if key in COLUMNS else key][value] = number
    commonest = (
        (key, value)
        for key, counts in uses.items()
        for _, value in sorted((-number, each) for each, number in counts.items() if each is not None)[:_MOST_VALUES]
    )
    return [f"{key}={value}" for key, value in sorted(commonest) if "=" not in key][:_MOST_CHOICES]


def days_with_spend(db: Connection, zone: tzinfo) -> tuple[date, date] | None:
    ((first, last),) = db.execute("SELECT min(slot), max(slot) FROM spend_slots").fetchall()
    return (local_day(first, zone), local_day(last, zone)) if first else None


def day_to_review(db: Connection, zone: tzinfo, now: datetime) -> date | None:
    """A day of the newest month with enough in it: ten runs, or a tenth of what the busiest month has."""
    query = """
        SELECT min(slot), max(slot), count(DISTINCT trace_id), coalesce(sum(usd), 0), coalesce(sum(total_tokens), 0)
        FROM spend_slots WHERE slot <= $now GROUP BY year(slot), month(slot) ORDER BY 1 DESC LIMIT 12
    """
    months = db.execute(query, {"now": now}).fetchall()
    sizes = [usd if any(each[3] for each in months) else tokens for *_, usd, tokens in months]
    for (first, last, runs, *_), size in zip(months, sizes, strict=True):
        if runs >= 10 or size * 10 >= max(sizes):
            return local_day(first + (last - first) / 2, zone)
    return None


def unmatched(db: Connection, filters: Filters) -> list[Unmatched]:
    """Each filter that fits nothing in the whole store, which is what a typo looks like. Else all of them at once."""

    def fits(view: str, wanted: Filters) -> bool:
        return bool(execute(db, f"SELECT 1 FROM {view} WHERE {MATCHES} LIMIT 1", wanted, {}).fetchall())

    found = []
    for key, value in sorted(filters):
        if not fits(_view_with(key), alone := frozenset({(key, value)})):
            found.append(Unmatched(alone, *get_close_matches(f"{key}={value}", filter_choices(db), 1, 0.8)))
    of_traces = frozenset(each for each in filters if each[0] not in WITHIN_A_RUN)
    return found if found or fits("all_traces", of_traces) else [Unmatched(of_traces)]


def _view_with(key: str) -> str:
    return "spend_slots" if key in WITHIN_A_RUN else "all_traces"
