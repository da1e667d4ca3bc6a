"""What a rule would have done on stored history: when it would first have fired, and what was spent after that."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple

from burnline.model.period import DAY, KINDS, Period, midnight
from burnline.model.trace import SEVERITIES
from burnline.queries.across.review.burn import Burn, burn, forecast
from burnline.queries.across.review.filters import days_with_spend
from burnline.queries.across.review.scope import Scope
from burnline.queries.across.running import USUAL_RUNS, ended_costs, usual_usd
from burnline.settings import ReviewSettings
from burnline.settings.tables import AlertRule
from burnline.sql import Connection, Row, fetch_rows, sql_beside


class Firing(NamedTuple):
    subject: str  # a trace's id, or a plan and its period
    status: str
    fired_at: datetime | None
    before_usd: Decimal | None
    after_usd: Decimal | None
    is_lower_bound: bool


class Replay(NamedTuple):
    firings: list[Firing]  # those with most spent afterwards first
    judged: int
    undecided: int  # of the others, those with unpriced calls


def replay(db: Connection, rule: AlertRule, settings: ReviewSettings, now: datetime) -> Replay:
    if rule.plan:
        burns = list(_plan_burns(db, rule, settings, now))
        found = [_plan_firing(rule, scope, spent) for scope, spent in burns]
        unpriced = sum(bool(spent.unpriced_calls) for (_, spent), fired in zip(burns, found, strict=True) if not fired)
        return Replay(_dearest_first(list(filter(None, found))), len(burns), unpriced)
    query = "SELECT *, coalesce(agent, workflow) AS owner FROM traces"
    traces = {row["trace_id"]: row for row in fetch_rows(db, query) if rule.covers(row["owner"], row["metadata"] or {})}
    moments = {trace_id: moment for trace_id, moment in _first_moments(db, rule, traces, now) if trace_id in traces}
    query = """
        SELECT trace_id, sum(usd) FROM spend
        JOIN (SELECT unnest(?::VARCHAR[]) AS trace_id, unnest(?::TIMESTAMP[]) AS fired_at) USING (trace_id)
        WHERE spent_at > fired_at GROUP BY trace_id
    """
    later, firings = dict(db.execute(query, [list(moments), list(moments.values())]).fetchall()), []
    for trace_id, moment in moments.items():
        trace, after = traces[trace_id], later.get(trace_id, Decimal(0))
        before, after = (None, None) if trace["cost_usd"] is None else (trace["cost_usd"] - after, after)
        firings.append(Firing(trace_id, trace["status"], moment, before, after, trace["is_lower_bound"]))
    unpriced = sum(bool(row["unpriced_calls"]) for key, row in traces.items() if key not in moments)
    return Replay(_dearest_first(firings), len(traces), unpriced * rule.is_about_money)


def _dearest_first(firings: list[Firing]) -> list[Firing]:
    return sorted(firings, key=lambda each: (-(each.after_usd or 0), each.subject))


def _first_moments(
    db: Connection, rule: AlertRule, traces: dict[str, Row], now: datetime
) -> list[tuple[str, datetime]]:
    values: Row
    match name := rule.condition:
        case "usd" | "times_usual":
            limits = (
                _usual_limits(db, rule, traces)
                if rule.times_usual is not None
                else dict.fromkeys(traces, rule.threshold)
            )
            name, values = "cost", {"traces": list(limits), "limits": [f"{usd:f}" for usd in limits.values()]}
        case "finding" | "severity":
            severities = [each for each in SEVERITIES if rule.is_about("", each)]
            name, values = "finding", {"rule": rule.finding, "severities": severities}
        case "status":
            values = {"status": rule.status}
        case "quiet_minutes":
            values = {"silence": timedelta(minutes=float(rule.threshold)), "now": now}
        case _:
            values = {"threshold": rule.threshold}
    queries = dict(re.findall(r"-- name: (\w+)\n(.*?)(?=-- name|\Z)", sql_beside(__file__, "replay.sql"), re.DOTALL))
    return db.execute(queries[name], values).fetchall() if values.get("traces", True) else []


def _usual_limits(db: Connection, rule: AlertRule, traces: dict[str, Row]) -> dict[str, Decimal]:
    """From the runs that had ended when each began."""
    costs, limits = ended_costs(db), {}
    for trace_id, trace in traces.items():
        own = costs.get(trace["owner"], [])
        ended = bisect_left(own, trace["started_at"] or datetime.min, key=lambda each: each[0])
        if usual := usual_usd(own[max(ended - USUAL_RUNS, 0) : ended], trace_id):
            limits[trace_id] = usual * rule.threshold
    return limits


def _plan_burns(
    db: Connection, rule: AlertRule, settings: ReviewSettings, now: datetime
) -> Iterator[tuple[Scope, Burn]]:
    if not (days := days_with_spend(db, UTC)):
        return
    periods = {Period.named(plan.period, days[1]) for plan in settings.plans}
    for kind in {plan.period for plan in settings.plans} & set(KINDS):
        period = Period.around(days[1], Period.named(kind, days[1]).kind)
        while (period := period.before()).last >= days[0]:
            periods.add(period)
    for period in sorted(periods, key=lambda each: (each.first, each.name)):
        for plan in settings.plans_for(period):
            if rule.covers(plan.agent, dict(plan.filters)):
                scope = Scope(period, UTC, now, plan.filters)
                yield scope, burn(db, scope, settings)


def _plan_firing(rule: AlertRule, scope: Scope, spent: Burn) -> Firing | None:
    """As it stood at the end of each day."""
    assert spent.plan
    daily = dict(zip(spent.days, spent.daily, strict=True))
    first = next((day for day, usd in daily.items() if usd), scope.period.first)
    for day, so_far in zip(spent.days, accumulate(spent.daily), strict=True):
        then = replace(scope, now=min(midnight(day + DAY, UTC), scope.now))
        known = {each: daily[each] if each <= day else Decimal(0) for each in scope.period.days}
        ahead = forecast(then, known, first) if rule.plan == "forecast" and then.is_under_way else None
        if so_far > spent.plan.usd or (ahead and ahead.likely[-1] > spent.plan.usd):
            subject = f"{scope.period.name}, {spent.plan.name}"
            return Firing(subject, spent.status, then.now, so_far, spent.spent - so_far, spent.is_short)
    return None
