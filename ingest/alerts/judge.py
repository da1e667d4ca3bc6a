"""Which rules hold for a trace or a plan just now."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from burnline.model.period import KINDS, Period
from burnline.present.across import alerts as words
from burnline.present.across.review.plans import plan_reason
from burnline.present.tables import Link, address
from burnline.queries.across.review.burn import burn
from burnline.queries.across.review.scope import Scope
from burnline.queries.across.running import Standing, TraceFinding
from burnline.queries.local.alerts import Burst
from burnline.settings import ReviewSettings
from burnline.settings.tables import AlertRule
from burnline.sql import Connection, Row
from ingest.alerts.arrivals import RECENT

_RATE_CLEARS_AFTER = timedelta(minutes=2)
_UNDER_WAY = ("open", "waiting", "paused")

Measure = Decimal | timedelta | TraceFinding | None


class Key(NamedTuple):
    """Each has one open alert at most."""

    name: str
    trace_id: str | None
    subject: str | None = None  # a plan and its period, or why a trace cannot be judged
    is_undecided: bool = False


class Earlier(NamedTuple):
    """The alerts that a key has had. After a merge a trace may have two that are open."""

    open_ids: list[str]
    last_id: str
    held_at: datetime
    spent_until: datetime | None


@dataclass(frozen=True)
class Live:
    """A trace, with what the rules need beside its figures."""

    trace: Standing
    seen_at: datetime  # when its last records came
    owners: list[str]  # the agents or workflows that it may be of
    usual_usd: Decimal | None
    burst: Burst | None
    unpriced: list[str]  # why some of its calls have no price


@dataclass(frozen=True)
class Hit:
    key: Key
    rule: AlertRule
    measure: Measure = None
    payload: Row | None = None  # a plan's. A trace's is made only if it is new
    spent_until: datetime | None = None  # of the new spend that makes a rate hold
    goes_on: bool = False  # that spend continues what an earlier alert was about


def judge_trace(rule: AlertRule, written_at: datetime, live: Live, earlier: Earlier | None, now: datetime) -> list[Hit]:
    trace, is_open = live.trace, bool(earlier and earlier.open_ids)
    is_under_way = trace.status in _UNDER_WAY and live.seen_at > written_at - RECENT
    if not (is_open or is_under_way or live.seen_at >= written_at):
        return []
    owners = [trace.agent] if rule.agent in (None, trace.agent) else live.owners
    is_undisputed = is_open and trace.status == "open"  # a later guess at its owner does not take an alert back
    if not (is_undisputed or any(rule.covers(owner, trace.tags) for owner in owners)):
        return []
    if hit := _hit(rule, live, earlier, now):
        return [hit] if is_open or len(owners) == 1 else _notices(rule, trace, [words.SEVERAL_OWNERS])
    return _notices(rule, trace, live.unpriced) if rule.is_about_money and _has_limit(rule, live) else []


def _has_limit(rule: AlertRule, live: Live) -> bool:
    return {"cap_share": live.trace.budget_usd, "times_usual": live.usual_usd}.get(rule.condition, 0) is not None


def _notices(rule: AlertRule, trace: Standing, causes: list[str]) -> list[Hit]:
    return [Hit(Key(rule.name, trace.trace_id, cause, is_undecided=True), rule) for cause in causes]


def _rate_hit(key: Key, rule: AlertRule, burst: Burst | None, earlier: Earlier | None, now: datetime) -> Hit | None:
    """It takes longer to clear than to fire, so that a rate near the limit fires once."""
    is_held = bool(earlier and earlier.open_ids and now - earlier.held_at < _RATE_CLEARS_AFTER)
    if not burst or (burst.in_two_minutes if is_held else burst.in_a_minute) < rule.threshold:
        return Hit(key, rule) if is_held else None
    # Records that come in batches leave silences in which nothing had stopped.
    until = earlier.spent_until if earlier and burst.just_before >= rule.threshold else None
    goes_on = is_held or bool(until and burst.first_at - until < _RATE_CLEARS_AFTER)
    return Hit(key, rule, burst.in_a_minute, spent_until=burst.last_at, goes_on=goes_on)


def _hit(rule: AlertRule, live: Live, earlier: Earlier | None, now: datetime) -> Hit | None:
    trace, is_open = live.trace, bool(earlier and earlier.open_ids)
    key, cost = Key(rule.name, trace.trace_id), trace.cost_usd
    measure: Measure = None
    match rule.condition:
        case "usd":
            holds = cost is not None and cost >= rule.threshold
        case "usd_per_minute":
            return _rate_hit(key, rule, live.burst, earlier, now)
        case "cap_share":
            holds = cost is not None and trace.budget_usd is not None and cost >= rule.threshold * trace.budget_usd
        case "times_usual":
            measure = usual = live.usual_usd
            holds = is_open or (cost is not None and usual is not None and cost >= rule.threshold * usual)
        case "quiet_minutes":
            measure = now - live.seen_at
            holds = trace.status == "open" and measure >= timedelta(minutes=float(rule.threshold))
        case "status":
            holds = trace.status == rule.status
        case _:
            fitting = (each for each in trace.findings if rule.is_about(each.rule, each.severity))
            # While it is being written, every call under way is a gap.
            measure = next((each for each in fitting if each.rule != "incomplete" or trace.status != "open"), None)
            holds = measure is not None
    return Hit(key, rule, measure) if holds else None


def trace_payload(hit: Hit, trace: Standing, now: datetime) -> Row:
    """`trace` has only usage, so the finding that was judged is looked up there."""
    rule, cause = hit.rule, words.cause_of(trace)
    trace = trace.when_silent() if isinstance(hit.measure, timedelta) else trace.as_of(now)
    if isinstance(found := hit.measure, TraceFinding):
        cause = next((each for each in trace.findings if each._replace(message=found.message) == found), None)
    if hit.key.is_undecided:
        said = words.notice(rule.name, trace, hit.key.subject or "")
    else:
        happened = words.happened(rule.condition, getattr(rule, rule.condition), trace, hit.measure)
        said = words.message(rule.name, trace, happened, cause)
    figures = {name: getattr(trace, name) for name in ("cost_usd", "usd_per_minute", "budget_usd", "minutes_to_cap")}
    figures |= {"usd_per_minute": hit.measure} if rule.usd_per_minute and isinstance(hit.measure, Decimal) else {}
    return {
        "message": said,
        "link": address(words.evidence(trace, cause)),
        "agent": trace.agent,
        "status": trace.status,
        "is_lower_bound": trace.is_lower_bound,
        "cause": cause and cause.rule,
        **{name: None if value is None else float(value) for name, value in figures.items()},
    }


def judge_plans(db: Connection, rules: list[AlertRule], settings: ReviewSettings, now: datetime) -> Iterator[Hit]:
    """For the periods under way, in UTC."""
    names = {plan.period for plan in settings.plans}
    periods = {Period.named(name, now.date()) for name in names | set(KINDS[:3])}
    for period in (each for each in periods if each.first <= now.date() <= each.last):
        for plan in settings.plans_for(period):
            if not (watching := [rule for rule in rules if rule.plan and rule.covers(plan.agent, dict(plan.filters))]):
                continue
            spent = burn(db, Scope(period, UTC, now, plan.filters), settings)
            link = Link(
                "review", {"period": period.name, "tz": "UTC", "filter": list(map("=".join, sorted(plan.filters)))}
            )
            for rule in watching:
                holds = spent.status == "exceeded" or (spent.status == "forecast_over" and rule.plan == "forecast")
                if holds or spent.unpriced_calls:
                    sentence = words.inert(f"{rule.name}: {plan_reason(spent, period.name).sentence}", 600)
                    payload = {"message": sentence, "link": address(link), "cost_usd": float(spent.spent)}
                    yield Hit(Key(rule.name, None, f"{period.name}, {plan.name}", not holds), rule, payload=payload)
