"""Which spend a review covers, and the tables that its questions are put to."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from decimal import Decimal
from difflib import get_close_matches

from burnline.model.period import DAY, Period, midnight
from burnline.present.tables import Link, local
from burnline.sql import Connection, Row, fetch_rows, fetch_value

Filters = frozenset[tuple[str, str]]
NOT_SET = "(none)"
_MOST_VALUES = 40

# Any other key is one of a trace's metadata or tags. `tag.agent` reaches one that has a name from here.
_COLUMNS = {
    "agent": "agent",
    "version": "agent || ' v' || agent_version",
    "model": "model",
    "category": "category",
    "workflow": "workflow",
}
WITHIN_A_RUN = {"model", "category"}  # keys of a spend row; the others are keys of its trace


@dataclass(frozen=True)
class Scope:
    period: Period
    zone: tzinfo
    now: datetime
    filters: Filters = frozenset()

    @property
    def today(self) -> date:
        return local(self.now, self.zone).date()

    @property
    def is_under_way(self) -> bool:
        return self.period.first <= self.today <= self.period.last

    @property
    def bounds(self) -> dict[str, datetime]:
        return {"start": midnight(self.period.first, self.zone), "end": midnight(self.period.last + DAY, self.zone)}

    @property
    def earlier_bounds(self) -> dict[str, datetime]:
        """A period that is under way is set against as much of the one before."""
        start, end = midnight(self.period.before().first, self.zone), self.bounds["start"]
        if self.is_under_way:
            end = min(end, start + (self.now - self.bounds["start"]))
        return {"earlier_start": start, "earlier_end": end}

    @property
    def earlier_title(self) -> str:
        return ("this far into " if self.is_under_way else "") + self.period.before().title

    def link(self, by: str, also: tuple[str, str], kept: dict[str, str]) -> Link:
        filters = [f"{key}={value}" for key, value in sorted(self.filters | {also})]
        return Link("review", {"period": self.period.name, "by": by, "filter": filters, **kept})


def value_sql(key: str, values: Row) -> str:
    """A spend row's value for the key. The key goes into `values`, never into the SQL."""
    if key in _COLUMNS:
        return f"coalesce({_COLUMNS[key]}, '{NOT_SET}')"
    values[name := f"key_{len(values)}"] = key.removeprefix("tag.")
    return f"coalesce(metadata[${name}], '{NOT_SET}')"


def filter_sql(filters: Filters, values: Row) -> str:
    """Values of one key are alternatives."""
    wanted: defaultdict[str, list[str]] = defaultdict(list)
    for key, value in sorted(filters):
        wanted[key].append(value)
    conditions = ["true"]
    for key, alternatives in wanted.items():
        column = value_sql(key, values)
        values[name := f"values_{len(values)}"] = alternatives
        conditions.append(f"list_contains(${name}, {column})")
    return " AND ".join(conditions)


def spend_sql(filters: Filters, values: Row, start: str = "$start", end: str = "$end") -> str:
    """The slots between two times. A trace that fell short then, and has no slot to show it, gets one of $0."""
    return f"""
        WITH slots AS NOT MATERIALIZED (FROM _slots WHERE slot >= {start} AND slot < {end})
        SELECT spent.*, is_lower_bound AS is_short
        FROM (
            FROM slots
            UNION ALL BY NAME
            SELECT trace_id, greatest(started_at, {start}) AS slot, 'agent' AS category, 'unknown' AS certainty,
                0 AS usd
            FROM _traces ANTI JOIN slots USING (trace_id)
            WHERE is_lower_bound AND started_at < {end} AND last_event_at >= {start}
        ) AS spent
        JOIN _traces USING (trace_id)
        WHERE {filter_sql(filters, values)}
    """


def select_spend(db: Connection, scope: Scope) -> None:
    """Fills review_spend with this period's slots and the earlier one's, and review_runs with this one's traces."""
    values: Row = scope.bounds | scope.earlier_bounds
    db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE review_spend AS
        SELECT *, true AS is_now FROM ({spend_sql(scope.filters, values)})
        UNION ALL
        SELECT *, false FROM ({spend_sql(scope.filters, values, "$earlier_start", "$earlier_end")})
        """,
        values,
    )
    db.execute(
        """
        CREATE OR REPLACE TEMP TABLE review_runs AS
        SELECT trace_id, coalesce(title, trace_id) AS name, status, agent, workflow, started_at, last_event_at,
            cost_usd, is_lower_bound, period_usd, coalesce(advisor_usd <> 0, true) AS has_advisor
        FROM _traces
        JOIN (SELECT trace_id, sum(usd) AS period_usd FROM review_spend WHERE is_now GROUP BY trace_id) USING (trace_id)
        """
    )


def unmatched(db: Connection, filters: Filters) -> list[str]:
    """A sentence for each filter that fits nothing in the whole store, which is what a typo looks like."""
    sentences = []
    for key, value in sorted(filters):
        values: Row = {}
        table = "_slots" if key in WITHIN_A_RUN else "_traces"
        if not fetch_value(
            db, f"SELECT 1 FROM {table} WHERE {filter_sql(frozenset({(key, value)}), values)} LIMIT 1", values
        ):
            close = get_close_matches(f"{key}={value}", filter_choices(db), n=1, cutoff=0.8)
            sentences.append(
                f"No trace in the store has {key}={value}." + (f" Did you mean {close[0]}?" if close else "")
            )
    values = {}
    of_traces = frozenset(each for each in filters if each[0] not in WITHIN_A_RUN)
    if not sentences and not fetch_value(
        db, f"SELECT 1 FROM _traces WHERE {filter_sql(of_traces, values)} LIMIT 1", values
    ):
        wanted = " and ".join(f"{key}={value}" for key, value in sorted(of_traces))
        return [f"No trace in the store has {wanted}." if wanted else "The store holds no trace."]
    return sentences


def keys(db: Connection) -> list[str]:
    query = "SELECT key FROM _traces, unnest(map_keys(metadata)) AS t(key) GROUP BY key ORDER BY count(*) DESC, key"
    tags = [
        f"tag.{key}" if key in _COLUMNS or key.startswith("tag.") else key for (key,) in db.execute(query).fetchall()
    ]
    return [*_COLUMNS, *(key for key in tags if "=" not in key)][:200]


def filter_choices(db: Connection) -> list[str]:
    """The commonest values of each key. Any other can be reached from its row in the breakdown."""
    rows = fetch_rows(
        db,
        f"""
        WITH pairs AS (
            SELECT unnest(['agent', 'version', 'workflow']) AS key,
                unnest([agent, {_COLUMNS["version"]}, workflow]) AS value FROM _traces
            UNION ALL
            SELECT unnest(['model', 'category']), unnest([model, category])
            FROM (SELECT DISTINCT model, category FROM _slots)
            UNION ALL
            SELECT CASE WHEN list_contains($own, key) THEN 'tag.' || key ELSE key END, value
            FROM (SELECT unnest(map_keys(metadata)) AS key, unnest(map_values(metadata)) AS value FROM _traces)
        )
        SELECT key, value FROM pairs WHERE value IS NOT NULL AND NOT contains(key, '=') GROUP BY key, value
        QUALIFY row_number() OVER (PARTITION BY key ORDER BY count(*) DESC, value) <= {_MOST_VALUES}
        ORDER BY key, value LIMIT 1000
        """,
        {"own": list(_COLUMNS)},
    )
    return [f"{row['key']}={row['value']}" for row in rows]


def days_with_spend(db: Connection, zone: tzinfo) -> tuple[date, date] | None:
    first, last = fetch_value(db, "SELECT [min(slot), max(slot)] FROM _slots")
    return (local(first, zone).date(), local(last, zone).date()) if first else None


def total(rows: list[Row]) -> Decimal:
    return Decimal(sum(row["usd"] or 0 for row in rows))
