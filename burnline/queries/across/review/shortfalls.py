"""Why a period's total is a lower bound, by cause, and the runs behind each cause."""

from decimal import Decimal
from typing import NamedTuple

from burnline.queries.across.review.scope import MATCHES, RUNS, Scope
from burnline.queries.across.review.spend import RUN_COLUMNS, Run
from burnline.queries.shortfalls import BY_CAUSE, Lack
from burnline.sql import Connection, sql_literal

OTHER = "other"  # the trace has expired, or what it lacks is in another period or store
# A gap has no time, model or category, so only its trace can rule it out.
_LACKING = f"""{RUNS},
    matching AS (
        SELECT trace_id, cause, calls, low_usd, high_usd
        FROM (SELECT * FROM shortfalls WHERE slot IS NULL OR slot >= $start AND slot < $end) AS timely
        JOIN (SELECT trace_id, agent, agent_version, workflow, metadata FROM all_traces) AS tagged USING (trace_id)
        WHERE category IS NULL OR {MATCHES}
    ),
    lacking AS (
        SELECT trace_id, coalesce(matching.cause, {sql_literal(OTHER)}) AS cause, calls, low_usd, high_usd
        FROM (SELECT DISTINCT trace_id FROM spent WHERE is_lower_bound) AS short LEFT JOIN matching USING (trace_id)
    )
"""


class ShortRun(NamedTuple):
    run: Run
    low_usd: Decimal | None
    high_usd: Decimal | None


def shortfalls(db: Connection, scope: Scope) -> list[Lack]:
    return [Lack(*row) for row in scope.fetch(db, _LACKING + BY_CAUSE.format("lacking"))]


def short_runs(db: Connection, scope: Scope, cause: str, offset: int, limit: int) -> list[ShortRun]:
    """Those that may lack most come first, and then the most expensive."""
    query = f"""{_LACKING}
        SELECT {RUN_COLUMNS}, period_usd, least_usd, most_usd
        FROM runs JOIN (
            SELECT trace_id, sum(low_usd) AS least_usd, sum(high_usd) AS most_usd FROM lacking
            WHERE cause = $cause GROUP BY trace_id
        ) AS sums USING (trace_id)
        ORDER BY most_usd DESC NULLS LAST, period_usd DESC NULLS LAST, name, trace_id LIMIT $limit OFFSET $offset
    """
    rows = scope.fetch(db, query, cause=cause, limit=limit, offset=offset)
    return [ShortRun(Run(*row[:-2]), *row[-2:]) for row in rows]
