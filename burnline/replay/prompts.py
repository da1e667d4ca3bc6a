"""Each call's prompt under a change: its size, how much of it is read from the cache, and how much is cached."""

from dataclasses import dataclass, replace

import numpy as np

from burnline.pricing.caching import BRIEF_SECONDS
from burnline.replay.calls import BRIEF, FRESH, LONG, OUTPUT, READ, Calls, Flags, Numbers, Places

SUMMARY_TOKENS = 5000
_LEAST_ROOM = 0.25  # of the threshold, that a compaction has to free


@dataclass(frozen=True)
class Prompts:
    """Lengths from the start of a prompt, so `read <= cached <= size`."""

    read: Numbers
    cached: Numbers
    size: Numbers
    opening: Numbers
    long_share: Numbers  # of its writes, for an hour

    @classmethod
    def recorded(cls, calls: Calls) -> "Prompts":
        writes = calls.tokens[BRIEF] + calls.tokens[LONG]
        long_share = np.where(writes > 0, calls.tokens[LONG] / np.maximum(writes, 1), calls.lifetime > BRIEF_SECONDS)
        return cls(calls.tokens[READ], calls.tokens[READ] + writes, calls.prompt, calls.opening, long_share)

    def tokens(self, output: Numbers) -> Numbers:
        tokens, writes = np.empty((5, len(output))), self.cached - self.read
        tokens[FRESH], tokens[OUTPUT], tokens[READ] = self.size - self.cached, output, self.read
        tokens[BRIEF], tokens[LONG] = writes * (1 - self.long_share), writes * self.long_share
        return tokens

    def of(self, rows: Places) -> "Prompts":
        return Prompts(*(values[rows] for values in vars(self).values()))


def shortened(calls: Calls, prompts: Prompts, share: float, excess: Numbers) -> Prompts:
    """Without that share of the opening prompt, and without the `excess` of each call's new tool results."""
    new, opening = excess * calls.is_plain, prompts.opening
    old, before = calls.within_stretch(new) - new, prompts.size - calls.growth

    def part(length: Numbers, first: Numbers | float, end: Numbers) -> Numbers:
        return np.asarray(np.clip((length - first) / np.maximum(end - first, 1), 0, 1))

    def kept(length: Numbers) -> Numbers:
        cut = share * opening * part(length, 0, opening) + old * part(length, opening, before)
        return np.where(calls.is_plain, np.maximum(length - cut - new * part(length, before, prompts.size), 0), length)

    read, cached, size, opening = map(kept, (prompts.read, prompts.cached, prompts.size, prompts.opening))
    return replace(prompts, read=np.minimum(read, cached), cached=np.minimum(cached, size), size=size, opening=opening)


def compacted(calls: Calls, prompts: Prompts, threshold: int) -> tuple[Prompts, Places, Prompts]:
    """With the rows before which a summary is written, and the prompts of the calls that write them."""
    kept = prompts.opening + SUMMARY_TOKENS
    is_over: Flags = (
        calls.is_plain & ~calls.is_first & (prompts.size > threshold) & (kept < (1 - _LEAST_ROOM) * threshold)
    )
    dropped, found = np.zeros(len(calls)), list[int]()
    for stretch in np.unique(calls.stretch[is_over]).tolist():
        first, end = np.searchsorted(calls.stretch, [stretch, stretch + 1]).tolist()
        peaks, limit = np.maximum.accumulate(prompts.size[first:end] * is_over[first:end]), float(threshold)
        while (row := first + int(np.searchsorted(peaks, limit, "right"))) < end:
            dropped[row:end] = gone = prompts.size[row] - kept[row]
            limit = threshold + gone
            found.append(row)
    rows, opening = np.array(found, np.intp), prompts.opening

    def without(gone: Numbers) -> Prompts:
        read, cached, size = (
            np.maximum(each - gone * calls.is_plain, np.minimum(each, opening))
            for each in (prompts.read, prompts.cached, prompts.size)
        )
        return Prompts(read, cached, size, opening, prompts.long_share)

    after, until_now = without(dropped), dropped.copy()
    until_now[rows] = np.where(calls.is_restart[rows], 0, dropped[rows - 1])
    summaries = without(until_now).of(rows)
    # The summary is asked for with the whole context, and the next call finds only the opening in the cache.
    after.read[rows] = np.minimum(after.read[rows], opening[rows])
    return after, rows, replace(summaries, cached=summaries.read)
