"""Which spend a review covers, and the SQL that its questions start from."""

import re
from dataclasses import dataclass, replace
from datetime import date, datetime, tzinfo
from typing import Any

from burnline.model.period import DAY, Period, local_day, midnight
from burnline.sql import Connection, Row, sql_literal

Filters = frozenset[tuple[str, str]]
NOT_SET = "(none)"

# Any other key is one of a trace's metadata or tags. `tag.agent` reaches one that has a name from here.
COLUMNS = {
    "agent": "agent",
    "version": "coalesce(metadata['version'], agent || ' v' || agent_version, agent_version)",
    "model": "model",
    "category": "category",
    "workflow": "workflow",
}
VERSION = "coalesce(metadata['version'], agent_version)"
_SHORT_VERSIONS = (f"coalesce({VERSION}, '')", f"coalesce('v' || {VERSION}, '')")  # a filter need not name the agent
WITHIN_A_RUN = {"model", "category"}  # keys of a spend row; the others are keys of its trace
MATCHES = "{filters}"  # `execute` puts the filters' condition in its place

_OF_ITS_TRACE = "trace_id, agent, agent_version, workflow, metadata, is_lower_bound, has_unknown_tokens"
_FIGURES = (
    "slot", "model", "base_model", "provider", "calls", "total_tokens", "premium_usd", "input_tokens", "output_tokens",
    "cache_read_tokens", "cache_write_5m_tokens", "cache_write_1h_tokens", "input_usd", "output_usd", "cache_read_usd",
    "cache_write_5m_usd", "cache_write_1h_usd",
)  # fmt: skip
# A trace that fell short in the period, and has no slot to show it, gets a row of $0.
SPENT = f"""
    WITH placed AS (
        SELECT {_OF_ITS_TRACE}, category, certainty, usd, is_subscription, {", ".join(_FIGURES)}
        FROM spend_slots WHERE slot >= $start AND slot < $end
        UNION ALL
        SELECT {_OF_ITS_TRACE}, 'agent', 'unknown', 0, false, {", ".join(["NULL"] * len(_FIGURES))} FROM all_traces
        WHERE is_lower_bound AND started_at < $end AND last_event_at >= $start
            AND trace_id NOT IN (
                SELECT trace_id FROM spend_slots WHERE is_lower_bound AND slot >= $start AND slot < $end
            )
    ),
    spent AS (SELECT * FROM placed WHERE {MATCHES})
"""
RUNS = f"""{SPENT},
    runs AS (
        SELECT trace_id, coalesce(title, trace_id) AS name, source, agent, status, started_at, last_event_at, cost_usd,
            is_lower_bound, period_usd, coalesce(agent, workflow, {sql_literal(NOT_SET)}) AS owner,
            coalesce(advisor_usd <> 0, true) AS has_advisor, started_at >= $start AND started_at < $end AS is_new,
            status IN ('failed', 'needs_human', 'paused', 'stopped') AS is_unsuccessful
        FROM all_traces
        JOIN (SELECT trace_id, sum(usd) AS period_usd FROM spent GROUP BY trace_id) AS sums USING (trace_id)
    )
"""


@dataclass(frozen=True)
class Scope:
    period: Period
    zone: tzinfo
    now: datetime
    filters: Filters = frozenset()

    @property
    def today(self) -> date:
        return local_day(self.now, self.zone)

    @property
    def is_under_way(self) -> bool:
        return self.period.first <= self.today <= self.period.last

    @property
    def bounds(self) -> Row:
        return {"start": midnight(self.period.first, self.zone), "end": midnight(self.period.last + DAY, self.zone)}

    @property
    def earlier_bounds(self) -> Row:
        """A period that is under way is set against as much of the one before."""
        start, end = midnight(self.period.before().first, self.zone), self.bounds["start"]
        return {"start": start, "end": min(end, start + (self.now - end)) if self.is_under_way else end}

    def only(self, key: str, value: str) -> "Scope":
        return replace(self, filters=frozenset({(key, value), *(each for each in self.filters if each[0] != key)}))

    def fetch(self, db: Connection, query: str, **values: object) -> list[tuple[Any, ...]]:
        return execute(db, query, self.filters, self.bounds | values).fetchall()


def value_sql(key: str, values: Row) -> str:
    """A spend row's value for the key. The key goes into `values`, never into the SQL."""
    if key in COLUMNS:
        return f"coalesce({COLUMNS[key]}, {sql_literal(NOT_SET)})"
    values[name := f"key_{len(values)}"] = key.removeprefix("tag.")
    return f"coalesce(metadata[${name}], {sql_literal(NOT_SET)})"


def condition_sql(filters: Filters, key: str, values: Row) -> str:
    """Filters with one key are alternatives."""
    values[name := f"values_{len(values)}"] = sorted(value for each, value in filters if each == key)
    spellings = [value_sql(key, values), *(_SHORT_VERSIONS if key == "version" else ())]
    return f"({' OR '.join(f'list_contains(${name}, {each})' for each in spellings)})"


def execute(db: Connection, query: str, filters: Filters, values: Row) -> Connection:
    values = dict(values)
    conditions = ["true", *(condition_sql(filters, key, values) for key in sorted(dict(filters)))]
    query = query.replace(MATCHES, " AND ".join(conditions))
    return db.execute(query, {name: values[name] for name in re.findall(r"\$(\w+)", query)})
