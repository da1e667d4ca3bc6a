"""Spend day by day, where the period will land, and how each plan stands."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from itertools import accumulate
from math import sqrt
from statistics import fmean, stdev
from typing import Literal

from burnline.model.period import DAY, local_day, midnight
from burnline.queries.across.review.filters import Unmatched, days_with_spend, unmatched
from burnline.queries.across.review.gaps import PeriodGap, gaps
from burnline.queries.across.review.paid import SUBSCRIPTION, cash, terms_sql
from burnline.queries.across.review.scope import SPENT, Scope
from burnline.queries.across.review.shortfalls import shortfalls
from burnline.queries.shortfalls import Lack
from burnline.settings import ReviewSettings
from burnline.settings.tables import Plan
from burnline.sql import Connection, Row

LEAST_DAYS = 3
_Z_80 = 1.28


@dataclass(frozen=True)
class Forecast:
    """Running totals at the end of each day that is left, today first."""

    days: list[date]
    low: list[float]
    likely: list[float]
    high: list[float]
    whole_days: int
    daily_mean: float


@dataclass(frozen=True)
class Burn:
    days: list[date]  # that have begun, or have spend
    daily: list[Decimal]
    list_usd: Decimal
    discounted_usd: Decimal  # the cash, so nothing for what a subscription covers
    subscription_usd: Decimal  # a part of list_usd
    unpriced_calls: int
    forecast: Forecast | None
    plan: Plan | None
    unmatched: list[Unmatched]
    gaps: list[PeriodGap]
    shortfalls: list[Lack]

    @property
    def is_short(self) -> bool:
        return bool(self.unpriced_calls or self.gaps or self.shortfalls)

    @property
    def is_unknown(self) -> bool:
        """There was work, and none of it has a price."""
        return bool(self.unpriced_calls and not self.list_usd)

    @property
    def is_discounted(self) -> bool:
        """Days and forecast are in the plan's terms."""
        return bool(self.plan and self.plan.is_discounted)

    @property
    def spent(self) -> Decimal:
        return self.discounted_usd if self.is_discounted else self.list_usd - self.subscription_usd

    @property
    def status(self) -> Literal["exceeded", "forecast_over", "undecided", "within_plan"]:
        if self.plan and self.spent > self.plan.usd:
            return "exceeded"
        if self.plan and self.forecast and self.forecast.likely[-1] > self.plan.usd:
            return "forecast_over"
        return "undecided" if self.is_short or self.unmatched else "within_plan"

    @property
    def runs_out_on(self) -> date | None:
        totals: list[tuple[date, Decimal | float]] = [*zip(self.days, accumulate(self.daily), strict=True)]
        if self.forecast:
            totals += zip(self.forecast.days, self.forecast.likely, strict=True)
        return next((day for day, total in totals if self.plan and total > self.plan.usd), None)


def burn(db: Connection, scope: Scope, settings: ReviewSettings) -> Burn:
    values: Row = {}
    query = f"""{SPENT}
        SELECT slot, {terms_sql(settings, "slot", values)}, coalesce(sum(usd), 0),
            coalesce(sum(CASE WHEN certainty = 'unpriced' THEN calls END), 0)
        FROM spent WHERE slot IS NOT NULL GROUP BY 1, 2
    """
    slots = scope.fetch(db, query, **values)
    plan = next((plan for plan in settings.plans_for(scope.period) if plan.filters == scope.filters), None)
    listed, charged, paid = (dict.fromkeys(scope.period.days, Decimal(0)) for _ in range(3))
    for slot, terms, usd, _ in slots:
        day = local_day(slot, scope.zone)
        listed[day] += usd
        charged[day] += 0 if terms == SUBSCRIPTION else usd
        paid[day] += cash(settings, terms, usd)
    daily = listed if not plan else paid if plan.is_discounted else charged
    last = max([scope.today, *(day for day, usd in listed.items() if usd)])
    days = [day for day in daily if day <= last]
    recorded = days_with_spend(db, scope.zone) if scope.is_under_way else None
    return Burn(
        days,
        [daily[day] for day in days],
        sum(listed.values(), Decimal(0)),
        sum(paid.values(), Decimal(0)),
        sum((usd for _, terms, usd, _ in slots if terms == SUBSCRIPTION), Decimal(0)),
        sum(calls for *_, calls in slots),
        forecast(scope, daily, recorded[0]) if recorded else None,
        plan,
        [] if slots else unmatched(db, scope.filters),
        gaps(db, scope),
        shortfalls(db, scope),
    )


def forecast(scope: Scope, daily: dict[date, Decimal], first_recorded: date) -> Forecast | None:
    """Days before the store's first record are not days without spend."""
    whole = [float(usd) for day, usd in daily.items() if first_recorded <= day < scope.today]
    if sum(usd > 0 for usd in whole) < LEAST_DAYS:
        return None
    mean, spread, spent = fmean(whole), stdev(whole), float(sum(daily.values()))
    days = [day for day in daily if day >= scope.today]
    ahead = [(midnight(day + DAY, scope.zone) - scope.now) / timedelta(days=1) for day in days]
    likely = [spent + mean * left for left in ahead]
    # Each day to come varies, and the mean is itself only an estimate.
    margins = [_Z_80 * spread * sqrt(left + left**2 / len(whole)) for left in ahead]
    return Forecast(
        days,
        [max(total - margin, spent) for total, margin in zip(likely, margins, strict=True)],
        likely,
        [total + margin for total, margin in zip(likely, margins, strict=True)],
        len(whole),
        mean,
    )


def plan_burns(db: Connection, scope: Scope, settings: ReviewSettings) -> list[Burn]:
    return [burn(db, replace(scope, filters=plan.filters), settings) for plan in settings.plans_for(scope.period)]


def burns(db: Connection, scope: Scope, settings: ReviewSettings) -> tuple[Burn, list[Burn]]:
    """The scope's own, and every plan's."""
    plans = plan_burns(db, scope, settings)
    own = next((each for each in plans if each.plan and each.plan.filters == scope.filters), None)
    return own or burn(db, scope, settings), plans
