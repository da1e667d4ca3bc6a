"""Why spend changed, in parts that add up and that do not depend on any order.

Each kind of work's spend is runs × its share of them × tokens per run × dollars per token. The logarithmic mean Divisia
index (LMDI) splits a change between such factors. Shapley values then split the last one three ways.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import permutations
from math import log
from typing import NamedTuple, TypeVar

from burnline.model.period import midnight
from burnline.queries.across.review.filters import days_with_spend
from burnline.queries.across.review.scope import SPENT, Scope
from burnline.sql import Connection, Row

Key = TypeVar("Key")
FACTORS = (
    "unrecorded_days",
    "runs",
    "work_mix",
    "tokens_per_run",
    "model_mix",
    "cache_use",
    "prices",
    "not_for_tokens",
)
_SIDES = {"prompt": ("input", "cache_read", "cache_write_5m", "cache_write_1h"), "output": ("output",)}
_CLASSES = (*_SIDES["prompt"], *_SIDES["output"])
_LEAST_MISSING, _LEAST_DAYS = 0.1, 3
# A run with several models is shared between their rows.
_WORK = f"""{SPENT},
    by_run AS (
        SELECT trace_id, coalesce(agent, workflow) AS owner,
            coalesce(metadata['repository'], metadata['project']) AS place, model, sum(usd) AS run_usd,
            {", ".join(f"sum({n}_tokens) AS {n}_n, sum({n}_usd) AS {n}_cost" for n in _CLASSES)}
        FROM spent WHERE certainty <> 'unpriced' AND usd <> 0 GROUP BY 1, 2, 3, 4
    )
    SELECT owner, place, model, sum(1 / models), sum(run_usd),
        {", ".join(f"coalesce(sum({n}_n), 0), coalesce(sum({n}_cost), 0)" for n in _CLASSES)}
    FROM (SELECT *, count(*) OVER (PARTITION BY trace_id) AS models FROM by_run) AS shared
    GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
"""
_DAYS = f"{SPENT} SELECT count(DISTINCT CAST(slot AS DATE)), bool_or(is_lower_bound) FROM spent"
_Tokens = dict[tuple[str | None, str], tuple[float, float]]  # by model and class: how many, and their cost


class Pace(NamedTuple):
    """The store begins within the period before, so that period's recorded days stand for the whole of it."""

    first_day: date
    days: float
    factor: float  # from those days to as many as this period has had


class Waterfall(NamedTuple):
    before: Decimal
    parts: dict[str, Decimal]  # by factor
    now: Decimal
    was_short: bool
    is_short: bool
    by_owner: dict[str | None, Decimal]  # the change in each agent's or workflow's spend
    pace: Pace | None = None
    begins_on: date | None = None  # the store, if within the period before

    @property
    def is_known(self) -> bool:
        return bool(self.before and (self.now or not self.is_short))

    @property
    def baseline(self) -> Decimal:
        """What this period would have cost, had nothing changed."""
        return self.before + self.parts["unrecorded_days"]

    def largest(self, changes: dict[Key, Decimal]) -> Key:
        """The one that did most to move spend the way that it went."""
        return max(changes, key=lambda key: changes[key] * (self.now - self.baseline))


@dataclass
class _Work:
    """An agent's or a workflow's, in one project."""

    runs: float = 0
    usd: Decimal = Decimal(0)
    tokens: _Tokens = field(default_factory=dict)

    def side(self, name: str) -> _Tokens:
        return {key: each for key, each in self.tokens.items() if key[1] in _SIDES[name]}


def waterfall(db: Connection, scope: Scope, is_short: bool) -> Waterfall:
    bounds, pace, begins_on = _earlier(db, scope)
    ((_, was_short),) = scope.fetch(db, _DAYS, **bounds)
    recorded, current = _work(db, scope, bounds), _work(db, scope, scope.bounds)
    earlier = _work(db, scope, bounds, pace.factor) if pace else recorded
    before, baseline, now = (
        sum((each.usd for each in own.values()), Decimal(0)) for own in (recorded, earlier, current)
    )
    moved = dict.fromkeys(FACTORS[1:], 0.0)
    # Work that only one period has is a change of mix. Its runs say nothing about the volume of the rest.
    both = [key for key in earlier if key in current]
    growth = sum(current[key].runs for key in both) / (sum(earlier[key].runs for key in both) or 1)
    by_owner = defaultdict[str | None, Decimal](Decimal)
    for key in earlier | current:
        then, own = earlier.get(key, _Work()), current.get(key, _Work())
        by_owner[key[0]] += own.usd - then.usd
        for factor, usd in _split(then, own, growth) if key in both else [("work_mix", float(own.usd - then.usd))]:
            moved[factor] += usd
    parts = {factor: Decimal(f"{usd:.8f}") + 0 for factor, usd in moved.items()}
    parts[max(parts, key=lambda factor: abs(parts[factor]))] += now - baseline - sum(parts.values())
    parts = {"unrecorded_days": baseline - before} | parts
    return Waterfall(before, parts, now, bool(was_short), is_short, dict(by_owner), pace, begins_on)


def _earlier(db: Connection, scope: Scope) -> tuple[Row, Pace | None, date | None]:
    """A few runs on scattered days have no pace to go by."""
    period, recorded, end = scope.period.before(), days_with_spend(db, scope.zone), scope.bounds["start"]
    if not recorded or not period.first + _LEAST_MISSING * period.length < recorded[0] <= period.last:
        return scope.earlier_bounds, None, None
    start: datetime = midnight(recorded[0], scope.zone)
    ((active, _),) = scope.fetch(db, _DAYS, start=start, end=end)
    days = (end - start) / timedelta(days=1)
    if active < min(_LEAST_DAYS, round(days)):
        return scope.earlier_bounds, None, recorded[0]
    # A day that has begun counts whole once it has spend, as the earlier days do.
    last = min(scope.period.last, max(scope.today - timedelta(days=1), min(recorded[1], scope.today)))
    elapsed = max((last - scope.period.first).days + 1, 1)
    return {"start": start, "end": end}, Pace(recorded[0], days, elapsed / round(days)), recorded[0]


def _work(db: Connection, scope: Scope, bounds: Row, factor: float = 1) -> dict[tuple[str | None, str | None], _Work]:
    found = defaultdict[tuple[str | None, str | None], _Work](_Work)
    for owner, place, model, runs, usd, *sums in scope.fetch(db, _WORK, **bounds):
        own = found[owner, place]
        own.runs, own.usd = own.runs + runs * factor, own.usd + round(usd * Decimal(repr(factor)), 12)
        for name, tokens, cost in zip(_CLASSES, sums[::2], sums[1::2], strict=True):
            if tokens > 0 and cost > 0:
                own.tokens[model, name] = tokens * factor, float(cost) * factor
    return dict(found)


def _split(then: _Work, now: _Work, growth: float) -> list[tuple[str, float]]:
    """Prompt and output are parted first, so that longer answers do not pass for a change in caching."""
    parts, rests = [], [float(then.usd), float(now.usd)]
    volume = {"runs": log(growth), "work_mix": log(now.runs / then.runs / growth)}
    for name in _SIDES:
        sides = then.side(name), now.side(name)
        (tokens_then, usd_then), (tokens_now, usd_now) = (_sums(each) for each in sides)
        rests = [rests[0] - usd_then, rests[1] - usd_now]
        if not (usd_then and usd_now):
            parts.append(("tokens_per_run", usd_now - usd_then))
            continue
        weight, size = _log_mean(usd_then, usd_now), log(tokens_now / now.runs / (tokens_then / then.runs))
        parts += [(factor, weight * change) for factor, change in (volume | {"tokens_per_run": size}).items()]
        tokens = weight / _log_mean(usd_then / tokens_then, usd_now / tokens_now)
        parts += [(factor, tokens * change) for factor, change in _price_of_a_token(*sides).items()]
    weight = _log_mean(*rests) if min(rests) > 1e-9 else 0
    parts += [(factor, weight * change) for factor, change in volume.items()]
    return [*parts, ("not_for_tokens", rests[1] - rests[0] - weight * sum(volume.values()))]


def _price_of_a_token(then: _Tokens, now: _Tokens) -> dict[str, float]:
    """Each factor's effect, averaged over every order. What only one period has keeps its own split and rates."""
    models = {model for model, _ in then | now}
    totals = [{model: _sums(own, model)[0] for model in models} for own in (then, now)]

    def price(moved: frozenset[str]) -> float:
        mix, use, rates = (int(factor in moved) for factor in ("model_mix", "cache_use", "prices"))
        known, usd = now | then if not rates else then | now, 0.0
        for model in models:
            own = use if totals[use][model] else 1 - use
            classes = ((key, tokens) for key, (tokens, _) in (then, now)[own].items() if key[0] == model)
            mean = sum(tokens * known[key][1] / known[key][0] for key, tokens in classes) / totals[own][model]
            usd += mean * totals[mix][model] / sum(totals[mix].values())
        return usd

    orders = list(permutations(("model_mix", "cache_use", "prices")))
    prices = {moved: price(moved) for moved in {frozenset(order[:n]) for order in orders for n in range(4)}}
    effects = dict.fromkeys(orders[0], 0.0)
    for order in orders:
        for n, factor in enumerate(order):
            effects[factor] += (prices[frozenset(order[: n + 1])] - prices[frozenset(order[:n])]) / len(orders)
    return effects


def _sums(tokens: _Tokens, model: object = ...) -> tuple[float, float]:
    own = [each for key, each in tokens.items() if model in (..., key[0])]
    return sum(count for count, _ in own), sum(usd for _, usd in own)


def _log_mean(one: float, other: float) -> float:
    return one if abs(one - other) <= 1e-12 * one else (other - one) / log(other / one)
