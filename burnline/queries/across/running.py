"""How live traces stand: their cost, how fast it grows, and their alerts."""

from collections import defaultdict
from datetime import datetime, timedelta
from decimal import Decimal
from statistics import median
from typing import NamedTuple

from burnline.sql import Connection, fetch_value

LEAST_USUAL_RUNS = 3
USUAL_RUNS = 50
MOST_LIVE = 500
_MINUTE = timedelta(minutes=1)
_LEAST_AGE_FOR_A_PACE = timedelta(seconds=10)
_AMONG = "IN (SELECT unnest($traces))"


class TraceFinding(NamedTuple):
    rule: str
    severity: str
    message: str
    event_id: str | None


class Standing(NamedTuple):
    trace_id: str
    name: str
    agent: str | None  # or its workflow
    tags: dict[str, str]
    status: str
    started_at: datetime | None
    last_event_at: datetime | None
    cost_usd: Decimal | None
    is_lower_bound: bool
    unpriced_calls: int
    budget_usd: Decimal | None
    seen_at: datetime | None = None  # when its records last came, if it was live
    usd_per_minute: Decimal = Decimal(0)  # in the minute up to its last event
    findings: tuple[TraceFinding, ...] = ()  # the worst first

    @property
    def rate_window(self) -> timedelta | None:
        """What `usd_per_minute` was spent in. A young trace has not had a whole minute, and a new one has no pace."""
        age = self.last_event_at - self.started_at if self.last_event_at and self.started_at else _MINUTE
        return min(age, _MINUTE) if age >= _LEAST_AGE_FOR_A_PACE else None

    @property
    def minutes_to_cap(self) -> Decimal | None:
        if self.budget_usd is None or self.cost_usd is None or not (self.usd_per_minute > 0 and self.rate_window):
            return None
        left = max(self.budget_usd - self.cost_usd, Decimal(0))
        return left / self.usd_per_minute * Decimal(self.rate_window / _MINUTE)

    def when_silent(self) -> "Standing":
        return self._replace(usd_per_minute=Decimal(0))

    def as_of(self, now: datetime) -> "Standing":
        """A trace that has been silent for a minute is spending nothing."""
        heard_at = self.seen_at or self.last_event_at
        return self.when_silent() if heard_at and now - heard_at >= _MINUTE else self


class Alert(NamedTuple):
    alert_id: str
    name: str
    trace_id: str | None
    fired_at: datetime
    cleared_at: datetime | None
    acknowledged_at: datetime | None
    message: str
    is_undecided: bool
    delivered_at: datetime | None
    delivery_error: str | None


def standings(
    db: Connection, trace_ids: list[str], with_rates: bool = True, with_findings: bool = True
) -> list[Standing]:
    if not trace_ids:
        return []
    query = f"""
        SELECT trace_id, coalesce(title, trace_id), coalesce(agent, workflow), metadata, status, started_at,
            last_event_at, cost_usd, is_lower_bound, coalesce(unpriced_calls, 0), budget_usd, seen_at
        FROM traces JOIN (SELECT trace_id, seen_at FROM trace_versions WHERE trace_id {_AMONG}) AS seen USING (trace_id)
        WHERE trace_id {_AMONG} ORDER BY trace_id
    """
    rows = db.execute(query, {"traces": trace_ids}).fetchall()
    plain = [Standing(*row) for row in rows]
    rates, found = _rates(db, plain) if with_rates else {}, findings_by_trace(db, trace_ids) if with_findings else {}
    whole = []
    for each in plain:
        rate, own = rates.get(each.trace_id, Decimal(0)), tuple(found.get(each.trace_id, ()))
        whole.append(each._replace(tags=each.tags or {}, usd_per_minute=rate, findings=own))
    return whole


def _rates(db: Connection, traces: list[Standing]) -> dict[str, Decimal]:
    if not (ends := [each.last_event_at for each in traces if each.last_event_at]):
        return {}
    query = f"""
        SELECT trace_id, sum(usd)
        FROM (SELECT trace_id, spent_at, usd FROM spend WHERE spent_at > $since) AS recent
        JOIN (SELECT trace_id, last_event_at FROM traces WHERE trace_id {_AMONG}) AS ends USING (trace_id)
        WHERE spent_at > last_event_at - $minute GROUP BY trace_id
    """
    values = {"traces": [each.trace_id for each in traces], "since": min(ends) - _MINUTE, "minute": _MINUTE}
    return dict(db.execute(query, values).fetchall())


def findings_by_trace(db: Connection, trace_ids: list[str], source: str = "findings") -> dict[str, list[TraceFinding]]:
    query = f"""
        SELECT trace_id, rule, severity, message, event_id FROM {source} WHERE trace_id {_AMONG}
        ORDER BY severity <> 'error', severity <> 'warning', usd DESC NULLS LAST, rule, trace_id, message
    """
    found = defaultdict[str, list[TraceFinding]](list)
    for trace_id, *rest in db.execute(query, {"traces": trace_ids}).fetchall():
        found[trace_id].append(TraceFinding(*rest))
    return found


def live_ids(db: Connection, since: datetime) -> list[str]:
    """The most expensive of them."""
    query = f"""
        SELECT trace_id FROM traces WHERE status = 'open'
            AND (last_event_at > $since OR trace_id IN (SELECT trace_id FROM trace_versions WHERE seen_at > $since))
        ORDER BY cost_usd DESC NULLS LAST, trace_id LIMIT {MOST_LIVE}
    """
    return [trace_id for (trace_id,) in db.execute(query, {"since": since}).fetchall()]


def ended_costs(db: Connection) -> dict[str, list[tuple[datetime, str, Decimal]]]:
    """By agent or workflow, oldest first: when each run ended, its id, and its cost if all its calls have a price."""
    query = """
        SELECT coalesce(agent, workflow), last_event_at, trace_id, cost_usd FROM traces
        WHERE status <> 'open' AND coalesce(unpriced_calls, 0) = 0 AND cost_usd > 0 AND last_event_at IS NOT NULL
            AND coalesce(agent, workflow) IS NOT NULL
        ORDER BY last_event_at
    """
    costs = defaultdict[str, list[tuple[datetime, str, Decimal]]](list)
    for agent, ended_at, trace_id, usd in db.execute(query).fetchall():
        costs[agent].append((ended_at, trace_id, usd))
    return costs


def usual_usd(earlier: list[tuple[datetime, str, Decimal]], trace_id: str) -> Decimal | None:
    others = [usd for _, other, usd in earlier[-USUAL_RUNS - 1 :] if other != trace_id][-USUAL_RUNS:]
    return median(others) if len(others) >= LEAST_USUAL_RUNS else None


def alerts(db: Connection, trace_id: str | None = None) -> list[Alert]:
    """All of one trace's, or else those that nobody has acknowledged. The pressing come first, and then the newest."""
    wanted = "trace_id = $trace" if trace_id else "acknowledged_at IS NULL"
    query = f"""
        SELECT {", ".join(Alert._fields)} FROM alerts WHERE {wanted}
        ORDER BY is_undecided, cleared_at IS NOT NULL, fired_at DESC, name, alert_id
    """
    return [Alert(*row) for row in db.execute(query, {"trace": trace_id} if trace_id else None).fetchall()]


def alert_history(db: Connection, offset: int = 0, limit: int = 50) -> list[Alert]:
    """Those that nobody has acknowledged first, and then the newest."""
    query = f"""
        SELECT {", ".join(Alert._fields)} FROM alerts
        ORDER BY acknowledged_at IS NOT NULL, fired_at DESC, name, alert_id LIMIT {limit:d} OFFSET {offset:d}
    """
    return [Alert(*row) for row in db.execute(query).fetchall()]


def alert_count(db: Connection) -> int:
    return int(fetch_value(db, "SELECT count(*) FROM alerts"))
