"""Replaying a period's runs under the levers that a person chose. Nothing stored changes."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np

from burnline.model.levers import Levers
from burnline.pricing.book import PriceBook
from burnline.queries.across.review.scope import RUNS, Scope, execute
from burnline.queries.across.review.spend import RUN_COLUMNS, Run
from burnline.replay.arrivals import USUAL_SIZE, Arrivals
from burnline.replay.calls import SPEND_COLUMNS, Calls, Columns, fetch_columns, millis
from burnline.replay.replay import ROUND_COLUMNS, Recorded, replay
from burnline.sql import Connection

MOST_CALLS = 150_000
_MOST_LISTED, _NOTHING = 50, 1e-7
# A run counts whole, in the period in which it started.
_CHOSEN = f"""{RUNS},
    fitting AS (
        SELECT {RUN_COLUMNS}, sum(weight) OVER (ORDER BY started_at DESC, trace_id) - weight AS calls_since
        FROM runs JOIN (SELECT trace_id, coalesce(calls, 1) AS weight FROM traces) AS sizes USING (trace_id)
        WHERE is_new AND (owner = $owner OR $owner = '') AND (cost_usd > $above OR $above < 0)
    ),
    chosen AS (SELECT trace_id FROM fitting WHERE calls_since < {MOST_CALLS})
"""
_OWN = "trace_id IN (SELECT trace_id FROM chosen)"
_RUNS = f"SELECT {RUN_COLUMNS}, NULL, calls_since < {MOST_CALLS} FROM fitting ORDER BY trace_id"
_SPEND = f"SELECT {SPEND_COLUMNS} FROM spend WHERE {_OWN} AND usd > 0"
_ROUNDS = f"SELECT {ROUND_COLUMNS} FROM gate_rounds WHERE {_OWN} AND $has_rewrites"
_RESULTS = f"""
    SELECT trace_id, node_id, coalesce(name, '') AS name, coalesce(result_size, {USUAL_SIZE}) AS size,
        {millis("started_at")} + CAST(floor(coalesce(duration_ms, 0)) AS BIGINT) AS arrived
    FROM calls WHERE {_OWN} AND kind = 'tool' AND result_seq IS NOT NULL AND $has_tool
"""


class Recordings(NamedTuple):
    runs: dict[str, Run]
    left_out: int  # older runs, past the limit on calls
    recorded: Recorded


class Trial(NamedTuple):
    levers: Levers
    runs: int
    left_out: int
    short: int  # runs whose cost is not fully known
    recorded_usd: Decimal
    usd: Decimal  # saved, net
    cheaper: int
    costlier: int
    lost_passes: int
    stopped: int
    stopped_good: int
    changed: list[Run]  # each with its saving: those that a cap stopped though they succeeded, then the largest


def recordings(
    db: Connection, scope: Scope, owner: str | None, levers: Levers, above: Decimal | None = None
) -> Recordings:
    """All that those levers need, of the runs that cost more than `above`."""
    values = scope.bounds | {"owner": owner or "", "above": Decimal(-1) if above is None else above}
    values |= {"has_rewrites": levers.rewrites is not None, "has_tool": bool(levers.tool)}

    def asked(query: str) -> Connection:
        return execute(db, _CHOSEN + query, scope.filters, values)

    def columns(query: str) -> Columns:
        return fetch_columns(asked(query))

    rows, calls = asked(_RUNS).fetchall(), Calls(columns(_SPEND))
    runs = {row[0]: Run(*row[:-1]) for row in rows if row[-1]}
    return Recordings(
        runs, len(rows) - len(runs), Recorded(calls, Arrivals(calls, columns(_RESULTS)), columns(_ROUNDS))
    )


def trial(recordings: Recordings, levers: Levers, prices: PriceBook) -> Trial:
    calls, replayed = recordings.recorded.calls, replay(recordings.recorded, levers, prices)
    spent, runs = calls.by_trace(calls.usd), [recordings.runs[trace_id] for trace_id in calls.trace_ids]
    saved = spent - replayed.usd
    is_good = replayed.is_stopped & np.array([run.status == "completed" for run in runs], bool)
    changed = sorted(
        np.flatnonzero(abs(saved) > _NOTHING).tolist(),
        key=lambda at: (not is_good[at], -round(abs(float(saved[at])), 8), runs[at].trace_id),
    )
    return Trial(
        levers,
        len(recordings.runs),
        recordings.left_out,
        sum(run.is_lower_bound for run in recordings.runs.values()),
        _dollars(spent.sum()),
        _dollars(saved.sum()),
        cheaper=int((saved > _NOTHING).sum()),
        costlier=int((saved < -_NOTHING).sum()),
        lost_passes=int(replayed.lost_passes.sum()),
        stopped=int(replayed.is_stopped.sum()),
        stopped_good=int(is_good.sum()),
        changed=[runs[at]._replace(usd=_dollars(saved[at])) for at in changed[:_MOST_LISTED]],
    )


def _dollars(usd: float) -> Decimal:
    return Decimal(f"{usd:.8f}") + 0  # which turns -0 into 0
