"""What a provider's prompt cache would have held under another lifetime, or if it had been used better."""

from dataclasses import replace

import numpy as np

from burnline.model.levers import Levers
from burnline.pricing.caching import BRIEF_SECONDS, LONG_SECONDS
from burnline.replay.calls import BRIEF, LONG, OUTPUT, READ, Calls, Flags, Numbers, earlier
from burnline.replay.prompts import Prompts

ALIKE = 0.02  # first prompts within this share of one size are taken to be the same prefix
_HIT = 0.9  # of what the call before had cached


def with_cache(calls: Calls, prompts: Prompts, levers: Levers) -> Prompts:
    has_choice = calls.is_agent & (calls.rates[LONG] > 0) & (calls.rates[BRIEF] > 0)  # only Claude's has two lifetimes
    touched = has_choice & (calls.is_main if levers.cache == "1h_main" else levers.cache is not None)
    lifetime = np.where(touched, BRIEF_SECONDS if levers.cache == "5m" else LONG_SECONDS, earlier(calls.lifetime))
    is_alive: Flags = calls.follows & (calls.idle_seconds <= lifetime)
    if levers.cache:
        prompts = _with_lifetime(calls, prompts, touched, lifetime)
    if levers.cache_on:
        prompts = _turned_on(calls, prompts, is_alive)
    if levers.stable_prefix:
        prompts = _reading(prompts, is_alive & ~_hits(prompts), earlier(prompts.cached))
    return _warmed(calls, prompts) if levers.warm_cache else prompts


def _hits(prompts: Prompts) -> Flags:
    return np.asarray(prompts.read >= _HIT * earlier(prompts.cached))


def _reading(prompts: Prompts, rows: Flags, prefix: Numbers) -> Prompts:
    return replace(prompts, read=np.where(rows, np.clip(prefix, prompts.read, prompts.cached), prompts.read))


def _with_lifetime(calls: Calls, prompts: Prompts, touched: Flags, lifetime: Numbers) -> Prompts:
    idle, before, hits = calls.idle_seconds, earlier(calls.lifetime), _hits(prompts)
    # A thread that misses even after short pauses changes its prefix, and no lifetime would help it.
    chances = calls.follows & (idle <= before)
    is_steady = (2 * np.bincount(calls.thread, chances & hits) >= np.bincount(calls.thread, chances))[calls.thread]
    revived = touched & calls.follows & is_steady & (idle > before) & (idle <= lifetime)
    prompts = _reading(prompts, revived, earlier(prompts.cached))

    # A first call reads what other threads wrote. What it read from other traces is taken to be still there.
    is_shorter = touched & calls.is_plain & (lifetime < np.where(calls.is_first, calls.lifetime, before))
    expired = is_shorter & (np.where(calls.is_first, _idle_in_trace(calls), idle) > lifetime)
    # Of calls that were not recorded one by one, the pauses are unknown. So they may cost more, and never less.
    is_long = lifetime == LONG_SECONDS
    long_share = np.where(touched & (calls.is_call | is_long), is_long, prompts.long_share)
    return replace(prompts, read=np.where(expired, 0, prompts.read), long_share=long_share)


def _idle_in_trace(calls: Calls) -> Numbers:
    """Since any call to the same model began, or 0 for a trace's first."""
    order, idle = np.lexsort((calls.began, calls.model, calls.trace)), np.zeros(len(calls))
    trace, model, began = calls.trace[order], calls.model[order], calls.began[order]
    idle[order] = (began - earlier(began)) * ((trace == earlier(trace)) & (model == earlier(model))) / 1000
    return idle


def _turned_on(calls: Calls, prompts: Prompts, is_alive: Flags) -> Prompts:
    """Other providers cache without being asked, so there is nothing to turn on."""
    is_unused = np.bincount(calls.thread, prompts.cached)[calls.thread] == 0
    rows = (
        calls.is_plain
        & is_unused
        & (calls.rates[LONG] > 0)
        & (calls.rates[READ] > 0)
        & (prompts.size >= calls.least_cached)
    )
    prompts = replace(prompts, cached=np.where(rows, prompts.size, prompts.cached))
    # Separate requests of one step are no conversation. A conversation has at least a good part of the last reply more.
    grows = calls.growth >= earlier(calls.tokens[OUTPUT]) / 2
    is_conversation = 4 * np.bincount(calls.thread, ~calls.is_first & ~grows) <= np.bincount(
        calls.thread, ~calls.is_first
    )
    return _reading(prompts, rows & is_alive & grows & is_conversation[calls.thread], earlier(prompts.cached))


def _warmed(calls: Calls, prompts: Prompts) -> Prompts:
    """Of threads that began together with first prompts of one size, only one writes the prefix."""
    rows = np.flatnonzero(calls.is_first & calls.is_plain & (prompts.cached > 0) & (calls.began > 0))
    rows = rows[np.lexsort((prompts.size[rows], calls.model[rows], calls.trace[rows]))]
    trace, model, size = calls.trace[rows], calls.model[rows], prompts.size[rows]
    is_new = (trace != earlier(trace)) | (model != earlier(model)) | (size > earlier(size) * (1 + ALIKE))
    family, prefix = np.cumsum(is_new), np.zeros(len(calls))
    for number in np.flatnonzero(np.bincount(family, prompts.read[rows] == 0) > 1).tolist():
        alike = rows[slice(*np.searchsorted(family, [number, number + 1]))]
        # A sibling that did find the prefix shows how long it is.
        length, ready_at = np.where(prompts.read[alike] > 0, prompts.read[alike], prompts.cached[alike]).min(), 0
        for row in sorted(alike[prompts.read[alike] == 0].tolist(), key=lambda own: calls.began[own]):
            is_early = calls.began[row] < ready_at
            prefix[row], ready_at = length * is_early, min(ready_at, calls.ended[row]) if is_early else calls.ended[row]
    return _reading(prompts, prefix > 0, prefix)
