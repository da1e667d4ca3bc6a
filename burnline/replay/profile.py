"""Splitting each dollar by what its tokens were.

A prompt is its opening, and then each reply and what followed it. A call pays the read rate for the start of that, the
write rate for what follows, and the input rate for the end. So each stretch of tokens costs what every later call paid
for its place.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from burnline.replay.arrivals import PARTS, Arrivals
from burnline.replay.calls import BRIEF, FRESH, LONG, OUTPUT, READ, Calls, Numbers, Places, earlier


class Pieces(NamedTuple):
    """One part of one turn each, with all that it cost for as long as it was carried."""

    node: Places
    part: Places  # in PARTS
    name: Places  # in `Arrivals.names`, or -1
    seq: Places
    tokens: Numbers
    usd: Numbers

    def summed(self) -> Iterator[tuple[int, int, int, float]]:
        """The dollars of each node, part and name."""
        names = int(self.name.max(initial=0)) + 2
        keys, places = np.unique((self.node * len(PARTS) + self.part) * names + self.name + 1, return_inverse=True)
        for key, usd in zip(keys.tolist(), np.bincount(places, self.usd).tolist(), strict=True):
            yield *divmod(key // names, len(PARTS)), key % names - 1, usd


def profile(calls: Calls, arrivals: Arrivals) -> Pieces:
    """The arrivals need the columns `part` and `seq` too."""
    is_restart, usd = calls.is_restart, calls.tokens * calls.rates
    usd *= calls.usd / np.where(usd.sum(0) > 0, usd.sum(0), np.inf)  # an export may state its own amounts
    added = np.where(is_restart, calls.context, calls.growth)
    ends = np.cumsum(added)  # every stretch of every thread has its own range on one line
    paid = _paid_until(
        calls, usd, ends - calls.within_stretch(added), ends, np.append(ends - added + calls.opening * is_restart, ends)
    )
    until_opening, until_end = np.split(paid, 2)
    before = np.append(0, until_end[:-1])
    opening_usd = np.where(is_restart & calls.is_call, until_opening - before, 0)
    later_usd = until_end - before - opening_usd
    for_a_token = later_usd / np.where(calls.growth > 0, calls.growth, np.inf)
    replies = np.minimum(earlier(calls.tokens[OUTPUT]), calls.growth - arrivals.by_call)
    unknown = calls.growth - arrivals.by_call - replies + (calls.context - calls.opening) * is_restart
    unknown_usd = later_usd - for_a_token * (arrivals.by_call + replies) + calls.usd - usd.sum(0)

    def own(part: str, tokens: Numbers, cost: Numbers, seq: Places = calls.seq) -> tuple[Numbers | Places, ...]:
        return calls.node, np.full(len(calls), PARTS.index(part)), np.full(len(calls), -1), seq, tokens, cost

    arrived_usd, given = arrivals.tokens * for_a_token[arrivals.call], arrivals.columns
    groups = (
        own("opening_prompt", calls.opening, opening_usd, calls.seq[calls.is_first][calls.thread]),
        own("reply", replies, replies * for_a_token, earlier(calls.seq)),
        own("output", calls.tokens[OUTPUT], usd[OUTPUT]),
        own("other", unknown, unknown_usd),
        (
            calls.node[arrivals.call],
            given["part"].astype(np.intp),
            arrivals.name,
            given["seq"].astype(np.intp),
            arrivals.tokens,
            arrived_usd,
        ),
    )
    columns = [np.concatenate(each) for each in zip(*groups, strict=True)]
    return Pieces._make(each[columns[-1] > 1e-10] for each in columns)


def _paid_until(calls: Calls, usd: Numbers, starts: Numbers, ends: Numbers, places: Numbers) -> Numbers:
    """What all the calls together paid for the line up to each place."""
    tokens = np.array([calls.tokens[READ], calls.tokens[BRIEF] + calls.tokens[LONG], calls.tokens[FRESH]])
    costs = np.array([usd[READ], usd[BRIEF] + usd[LONG], usd[FRESH]])
    widths = tokens * (ends - starts) / np.maximum(calls.prompt, 1)
    rights, is_paid = starts + np.cumsum(widths, 0), widths > 0
    slopes = costs[is_paid] / widths[is_paid]
    if not len(slopes):
        return np.zeros(len(places))
    edges = np.concatenate([(rights - widths)[is_paid], rights[is_paid]])
    order = np.argsort(edges, kind="stable")
    edges, running = edges[order], np.cumsum(np.concatenate([slopes, -slopes])[order])
    return np.asarray(np.interp(places, edges, np.append(0, np.cumsum(running[:-1] * np.diff(edges)))))
