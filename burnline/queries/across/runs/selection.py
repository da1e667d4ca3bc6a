"""Which runs a group holds, from what a person typed."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any

from burnline.errors import BurnlineError
from burnline.model.period import DAY, Period, local_day, midnight
from burnline.queries.across.lookup import find_trace
from burnline.queries.across.review.scope import COLUMNS, VERSION, WITHIN_A_RUN, Filters, condition_sql, execute
from burnline.sql import Connection, Row, utc_now

MOST_RUNS = 5000
_MOST_MONTHS = 24
_TAGS = """
    SELECT key, value FROM trace_tags WHERE trace_id IN (SELECT trace_id FROM chosen)
    GROUP BY key, value ORDER BY count(*) DESC, key, value LIMIT 200
"""


@dataclass(frozen=True)
class Selection:
    name: str
    filters: Filters = frozenset()
    started: tuple[datetime, datetime] | None = None
    trace_id: str | None = None
    most: int = MOST_RUNS  # the newest

    def fetch(self, db: Connection, query: str) -> list[tuple[Any, ...]]:
        """The query may use `chosen`, which has these runs' rows of `traces`."""
        values: Row = {"trace": self.trace_id}
        conditions = ["trace_id = $trace" if self.trace_id else "true"]
        if self.started:
            values["start"], values["end"] = self.started
            conditions.append("started_at >= $start AND started_at < $end")
        for key in sorted(dict(self.filters)):
            conditions.append(self._condition(key, values))
        chosen = f"""
            SELECT *, count(*) OVER () AS fitting FROM traces WHERE {" AND ".join(conditions)}
            ORDER BY started_at DESC NULLS LAST, trace_id LIMIT {self.most}
        """
        own = query.strip()
        own = f", {own.removeprefix('WITH')}" if own.startswith("WITH") else own
        return execute(db, f"WITH chosen AS ({chosen}) {own}", frozenset(), values).fetchall()

    def _condition(self, key: str, values: Row) -> str:
        condition = condition_sql(self.filters, key, values)
        return f"trace_id IN (SELECT trace_id FROM spend_slots WHERE {condition})" if key in WITHIN_A_RUN else condition


def selection_named(db: Connection, text: str, zone: tzinfo, filters: Filters = frozenset()) -> Selection:
    """KEY=VALUE pairs and a period, joined by commas; or a trace. A group's own value for a key outranks a filter's."""
    text = text.encode(errors="replace").decode().strip()
    pairs, started = list[tuple[str, str]](), None
    for part in text.split(","):
        key, equals, value = (each.strip() for each in part.partition("="))
        if key and value:
            pairs.append((key, value))
        elif times := _times(part, zone):
            if started:
                raise BurnlineError(f"{text} names two periods. Write one range, such as 2026-11-01..2026-12-15.")
            started = times
        elif pairs and not equals:  # a value with a comma in it
            pairs[-1] = (pairs[-1][0], f"{pairs[-1][1]},{part.rstrip()}")
        else:
            return Selection(text, filters, trace_id=_trace_named(db, text))
    narrowing = _with_alike(db, frozenset(each for each in filters if each[0] not in dict(pairs)), with_variants=True)
    return Selection(text, _with_alike(db, frozenset(pairs), with_variants=False) | narrowing, started)


def _with_alike(db: Connection, filters: Filters, with_variants: bool) -> Filters:
    """With the other names that a workflow's runs have, if it is known only by its steps."""
    if not any(key == "workflow" for key, _ in filters):
        return filters
    query = "SELECT workflow, count(*) FROM traces WHERE workflow IS NOT NULL GROUP BY 1"
    whole = whole_workflows(Counter(dict(db.execute(query).fetchall())), with_variants)
    return filters | {("workflow", name) for name, own in whole.items() if ("workflow", own) in filters}


def group_choices(db: Connection, filters: Filters, zone: tzinfo) -> tuple[list[str], tuple[str, str] | None]:
    """Groups to offer, and the two versions that ran last if the runs are of one agent or workflow."""
    chosen = Selection("", _with_alike(db, filters, with_variants=True))
    query = f"""
        SELECT {VERSION}, coalesce(agent, workflow), min(started_at), max(started_at) FROM chosen
        GROUP BY 1, 2 ORDER BY 3 DESC NULLS LAST, 1, 2
    """
    rows = chosen.fetch(db, query)
    versions = list(dict.fromkeys(f"version={version}" for version, *_ in rows if version))
    days = [local_day(moment, zone) for row in rows for moment in row[2:] if moment]
    months = [Period.around(max(days), "month")] if days else []
    while months and months[-1].first > min(days) and len(months) < _MOST_MONTHS:
        months.append(months[-1].before())
    pairs = (each for each in sorted(chosen.fetch(db, _TAGS)) if each[0] != "version")
    tags = [f"{'tag.' * (key in COLUMNS)}{key}={value}" for key, value in pairs]
    owners = whole_workflows(Counter(owner for version, owner, *_ in rows if version and owner))
    offered = [*versions, *(each.name for each in months), *tags]
    is_one = len(set(owners.values())) == 1
    return list(dict.fromkeys(offered)), (versions[1], versions[0]) if is_one and len(versions) > 1 else None


def whole_workflows(runs: Counter[str], with_variants: bool = True) -> dict[str, str]:
    """The one name for workflows that are known only by their steps.

    A run that stopped early counts for the commonest that goes on. Variants have the same first and last steps.
    """
    ranked = sorted((name for name in runs if " → " in name), key=lambda name: (-runs[name], name))

    def whole(name: str) -> str:
        return next((whole(each) for each in ranked if each.startswith(f"{name} → ")), name)

    def ends(name: str) -> tuple[str, str]:
        return name.partition(" → ")[0], name.rpartition(" → ")[2]

    wholes = {name: whole(name) for name in runs}
    commonest = {ends(name): name for name in reversed(ranked) if wholes[name] == name and with_variants}
    return {name: commonest.get(ends(own), own) for name, own in wholes.items()}


def times_name(first: datetime, last: datetime) -> str:
    """For the runs that started from `first` to `last`, as `selection_named` reads it."""
    return "..".join(f"{each.isoformat(timespec='milliseconds').removesuffix('.000')}Z" for each in (first, last))


def _times(text: str, zone: tzinfo) -> tuple[datetime, datetime] | None:
    with suppress(BurnlineError):
        period = Period.named(text, local_day(utc_now(), zone))
        return midnight(period.first, zone), midnight(period.last + DAY, zone)
    with suppress(ValueError, OverflowError):
        moments = map(datetime.fromisoformat, text.strip().split(".."))
        first, last = (
            each.replace(tzinfo=each.tzinfo or zone).astimezone(UTC).replace(tzinfo=None) for each in moments
        )
        return first, last.replace(microsecond=last.microsecond // 1000 * 1000 + 999)
    return None


def _trace_named(db: Connection, text: str) -> str:
    try:
        if not text:
            raise BurnlineError("A group has no name.")
        return find_trace(db, text)
    except BurnlineError as error:
        kinds = "KEY=VALUE such as version=v1, a period such as 2026-11, a trace, or on the command line a path"
        raise BurnlineError(f"{error} A group is {kinds}.") from None
