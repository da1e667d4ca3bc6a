"""What recorded runs would have cost under some changes together, call by call."""

from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from burnline.errors import BurnlineError
from burnline.model.levers import Levers
from burnline.pricing.book import PriceBook
from burnline.pricing.caching import least_cached
from burnline.pricing.rates import Card, Rates
from burnline.replay.arrivals import Arrivals
from burnline.replay.cache import with_cache
from burnline.replay.calls import BRIEF, FRESH, LONG, OUTPUT, READ, Calls, Columns, Flags, Numbers, Places, millis
from burnline.replay.prompts import SUMMARY_TOKENS, Prompts, compacted, shortened

_DAY_MS = 86_400_000
ROUND_COLUMNS = f"""
    trace_id, item, round, coalesce(passed, false) AS passed, {millis("attempt_from")} AS began,
    {millis("checked_at")} AS ended
"""


class Recorded(NamedTuple):
    calls: Calls
    arrivals: Arrivals
    rounds: Columns


class Replayed(NamedTuple):
    """A value for each of `Calls.trace_ids`."""

    usd: Numbers
    lost_passes: Numbers  # items that passed only in a round that would not have been run
    is_stopped: Flags  # by the cap


def replay(recorded: Recorded, levers: Levers, prices: PriceBook) -> Replayed:
    calls, usd, lost = recorded.calls, recorded.calls.usd, np.zeros(len(recorded.calls.trace_ids))
    if len(calls) and set(levers.chosen) - {"rewrites", "cap"}:
        # Only the difference is worked out, so whatever else set a call's price stays in it.
        usd = usd + _tokens_cost(recorded, levers, prices) - (calls.tokens * calls.rates).sum(0)
    if levers.rewrites is not None:
        is_beyond, lost = _beyond(calls, recorded.rounds, levers.rewrites)
        usd = np.where(is_beyond, 0, usd)
    is_late = _past_cap(calls, usd, levers.cap) if levers.cap is not None else np.zeros(len(calls), bool)
    return Replayed(calls.by_trace(np.where(is_late, 0, usd)), lost, calls.by_trace(usd * is_late) > 0)


def _tokens_cost(recorded: Recorded, levers: Levers, prices: PriceBook) -> Numbers:
    calls, rows = recorded.calls, np.arange(len(recorded.calls))
    before = Prompts.recorded(calls)
    prompts, extra = with_cache(calls, before, levers), np.zeros(len(calls))
    if levers.opening_cut or levers.tool:
        excess = recorded.arrivals.above(levers.tool or "", levers.tool_tokens) * bool(levers.tool)
        prompts = shortened(calls, prompts, (levers.opening_cut or 0) / 100, excess)
    if levers.compact_at:
        prompts, summarised, summaries = compacted(calls, prompts, levers.compact_at)
        extra[summarised] = _priced(
            calls, summarised, summaries, np.full(len(summarised), SUMMARY_TOKENS), levers, prices
        )
    return extra + _priced(calls, rows, prompts, calls.tokens[OUTPUT], levers, prices)


def _priced(
    calls: Calls, rows: Places, prompts: Prompts, output: Numbers, levers: Levers, prices: PriceBook
) -> Numbers:
    """Those rows with those prompts. Another size or model can change the rates, and what is cached at all."""
    rates, least, is_changed = calls.rates[:, rows], calls.least_cached[rows], prompts.size != calls.prompt[rows]
    sizes = prompts.size * calls.context[rows] / np.maximum(calls.prompt[rows], 1) * calls.is_call[rows]
    days, names = calls.ended[rows] // _DAY_MS, list(calls.models)
    # A tier is crossed only by a large prompt.
    large = np.flatnonzero(is_changed & (np.maximum(sizes, calls.context[rows]) > 30_000))
    keys = days[large] * len(names) + calls.model[rows][large]
    for key in np.unique(keys).tolist():
        name = names[key % len(names)]
        if name and (card := prices.card(name, _day(key // len(names)))) and card.long_rates:
            own = large[keys == key]
            was, now = _rates_at(card, calls.context[rows][own]), _rates_at(card, sizes[own])
            rates[:, own] *= np.divide(now, was, out=np.ones_like(now), where=was > 0)
    for category, model in (("agent", levers.agent_on), ("advisor", levers.advisor_on)):
        moved = np.flatnonzero(calls.category[rows] == category) if model else rows[:0]
        for day in np.unique(days[moved]).tolist():
            own = moved[days[moved] == day]
            card = prices.card(str(model), _day(day)) or prices.card(str(model), date.today())
            if not card or card.rates.input is None or card.rates.output is None:
                raise BurnlineError(f"No price is known for {model}.")
            rates[:, own], least[own], is_changed[own] = _rates_at(card, sizes[own]), least_cached(model), True
    is_cached = ~(
        is_changed & calls.is_call[rows] & (prompts.cached < np.minimum(least, _was_least(calls, rows, least)))
    )
    prompts = replace(prompts, read=prompts.read * is_cached, cached=prompts.cached * is_cached)
    return np.asarray((prompts.tokens(output) * rates).sum(0))


def _was_least(calls: Calls, rows: Places, least: Numbers) -> Numbers:
    """A prefix that was cached though it is below our figure for its model shows that figure to be too high."""
    cached = calls.tokens[READ:, rows].sum(0)
    return np.asarray(np.where((least == calls.least_cached[rows]) & (cached > 0) & (cached < least), 0, least))


def _day(number: int) -> date:
    return date(2000, 1, 1) + timedelta(days=number) if number else date.today()


def _rates_at(card: Card, sizes: Numbers) -> Numbers:
    def per_token(rates: Rates) -> Numbers:
        """A model with no rate for its cache bills those tokens as input."""
        values = np.array([np.nan if rate is None else float(rate) / 1e6 for rate in rates.values()])
        for rate, otherwise in ((READ, FRESH), (BRIEF, FRESH), (LONG, BRIEF)):
            values[rate] = values[otherwise] if np.isnan(values[rate]) else values[rate]
        return np.asarray(np.nan_to_num(values)[:, None])

    is_long = sizes > (card.long_prompt_tokens or np.inf)
    return np.asarray(np.where(is_long, per_token(card.long_rates or card.rates), per_token(card.rates)))


def _beyond(calls: Calls, rounds: Columns, most: int) -> tuple[Flags, Numbers]:
    """The spend of later rounds: what is tagged with one, and where an attempt has a start, all else since then."""
    is_beyond, lost = calls.has_item & (calls.round > most), set[tuple[int, str]]()
    order = np.argsort(calls.trace, kind="stable")
    edges = np.searchsorted(calls.trace[order], np.arange(len(calls.trace_ids) + 1))
    later = np.flatnonzero(rounds["round"].astype(int) > most)
    columns = (rounds[name][later].tolist() for name in ("trace_id", "item", "passed", "began", "ended"))
    for trace_id, item, passed, began, ended in zip(*columns, strict=True):
        if (trace := calls.trace_ids.get(trace_id)) is None:
            continue
        lost |= {(trace, item)} if passed else set()
        own = order[edges[trace] : edges[trace + 1]] if began else order[:0]
        is_beyond[own] |= (
            ~calls.has_item[own]
            & (calls.tokens[:, own].sum(0) > 0)
            & (calls.ended[own] > began)
            & (calls.ended[own] <= ended)
        )
    return is_beyond, np.bincount(np.array([trace for trace, _ in lost], np.intp), None, len(calls.trace_ids)).astype(
        float
    )


def _past_cap(calls: Calls, usd: Numbers, cap: float) -> Flags:
    """A call that has begun is finished, so a run overshoots its cap a little."""
    order = np.lexsort((calls.ended, calls.trace))
    trace, total = calls.trace[order], np.cumsum(usd[order])
    spent = total - (total - usd[order])[np.searchsorted(trace, trace)]
    reached_at = np.full(len(calls.trace_ids), np.iinfo(np.int64).max)
    np.minimum.at(reached_at, trace[spent >= cap - 1e-9], calls.ended[order][spent >= cap - 1e-9])
    is_after = np.empty(len(calls), bool)
    is_after[order] = spent - usd[order] >= cap - 1e-9
    return np.asarray(is_after & (calls.began >= reached_at[calls.trace]))
