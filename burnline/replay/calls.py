"""Priced spend as arrays, in the order of each thread's calls."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnline.pricing.caching import BRIEF_SECONDS, LONG_SECONDS, least_cached
from burnline.sql import Connection, Executor

Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]
Places = NDArray[np.intp]
Columns = dict[str, NDArray[Any]]

FRESH, OUTPUT, READ, BRIEF, LONG = range(5)  # as in RATE_NAMES
_RATES = ("input_rate", "output_rate", "read_rate", "write_rate", "write_1h_rate")
_SHRUNK = 0.9  # a context below this share of the one before was compacted, or is another conversation's
_NODE_BITS = 43  # enough for any time in milliseconds


def millis(moment: str) -> str:
    return f"coalesce(date_diff('millisecond', CAST('2000-01-01' AS TIMESTAMP), {moment}), 0)"


# Both `spend` and the table behind it have these.
SPEND_COLUMNS = f"""
    trace_id, coalesce(node_id, '') AS node_id, coalesce(item, '') AS item, coalesce(round, 0) AS round,
    coalesce(seq, 0) AS seq, coalesce(is_call, false) AS is_call, category, coalesce(base_model, '') AS model,
    {millis("coalesce(started_at, spent_at)")} AS began, {millis("spent_at")} AS ended, CAST(usd AS DOUBLE) AS usd,
    coalesce(input_tokens, 0) AS fresh, coalesce(output_tokens, 0) AS produced,
    coalesce(cache_read_tokens, 0) AS cached, coalesce(cache_write_tokens, 0) AS written,
    coalesce(cache_write_1h_tokens, 0) AS long_lived, coalesce(context_tokens, 0) AS context,
    {", ".join(f"CAST(coalesce({name}, 0) AS DOUBLE) AS {name}" for name in _RATES)}
"""


def fetch_columns(result: Executor | Connection) -> Columns:
    """Of a query with no nulls."""
    if isinstance(result, Connection):
        return {name: np.asarray(values) for name, values in result.fetchnumpy().items()}
    reader: Any = result
    rows, names = reader.fetchall(), [column[0] for column in reader.description]
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return {
        name: np.array(values, object if not values or isinstance(values[0], str) else None)
        for name, values in zip(names, columns, strict=True)
    }


def numbered(keys: Iterable[Hashable], numbers: dict[Any, int]) -> Places:
    """`numbers` gains the keys that it lacks."""
    listed = list(keys)
    for key in dict.fromkeys(listed):
        numbers.setdefault(key, len(numbers))
    return np.fromiter(map(numbers.__getitem__, listed), np.intp, len(listed))


def earlier(values: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([values[:1], values[:-1]])


class Calls:
    """A row is a model call, a total for calls that were not recorded, or a charge with no tokens.

    The calls come first. Those of one node and item are a thread, and a thread's context grows until it shrinks, which
    begins a new stretch.
    """

    def __init__(self, columns: Columns) -> None:
        self.trace_ids, self.node_ids, self.models = dict[str, int](), dict[tuple[str, str], int](), dict[str, int]()
        node = numbered(zip(columns["trace_id"].tolist(), columns["node_id"].tolist(), strict=True), self.node_ids)
        item, counts = (
            numbered(columns["item"].tolist(), {"": 0}),
            ("fresh", "produced", "cached", "written", "long_lived"),
        )
        tokens = np.array([columns[name] for name in counts], float)
        tokens[BRIEF] -= tokens[LONG]
        prompt, context = tokens.sum(0) - tokens[OUTPUT], columns["context"].astype(float)
        is_call = columns["is_call"].astype(bool) & (prompt > 0)
        began = columns["began"].astype(np.int64)
        order = np.lexsort((columns["seq"].astype(np.int64), began, item, node, ~is_call))

        self.tokens, self.rates = tokens[:, order], np.array([columns[name] for name in _RATES], float)[:, order]
        self.node, self.has_item, self.is_call, self.began = node[order], item[order] > 0, is_call[order], began[order]
        self.trace = numbered((trace_id for trace_id, _ in self.node_ids), self.trace_ids)[self.node]
        self.model = numbered(columns["model"].tolist(), self.models)[order]
        self.usd, self.ended = columns["usd"].astype(float)[order], columns["ended"].astype(np.int64)[order]
        self.seq, self.round = columns["seq"].astype(np.int64)[order], columns["round"].astype(np.int64)[order]
        self.category: NDArray[np.object_] = columns["category"][order]
        self.prompt = prompt[order]
        # A call of several passes counts its context once for each.
        self.context = np.where((context > 0) & (context < prompt), context, prompt)[order]
        self.is_first: Flags = (self.node != earlier(self.node)) | (item[order] != earlier(item[order])) | ~self.is_call
        self.is_first[:1] = True
        self.is_restart: Flags = self.is_first | (self.context < _SHRUNK * earlier(self.context))
        self.thread, self.stretch = np.cumsum(self.is_first) - 1, np.cumsum(self.is_restart) - 1

    def __len__(self) -> int:
        return len(self.usd)

    @cached_property
    def opening(self) -> Numbers:
        """What each call still carries of its thread's first context."""
        return np.asarray(np.minimum(self.context[self.is_first][self.thread], self.context))

    @cached_property
    def is_agent(self) -> Flags:
        """An advisor's and a grader's prompts are the platform's own."""
        return np.asarray(self.category == "agent")

    @cached_property
    def is_plain(self) -> Flags:
        """An agent's call of one pass, whose tokens are its context."""
        return np.asarray(self.is_call & self.is_agent & (self.context == self.prompt))

    @cached_property
    def follows(self) -> Flags:
        """Its prompt may begin with that of the call before it, so it could read what that one cached."""
        is_later = (self.began >= earlier(self.ended) - 1000) & (self.model == earlier(self.model))
        return np.asarray(self.is_plain & ~self.is_restart & is_later)

    @cached_property
    def idle_seconds(self) -> Numbers:
        """A cache entry's life begins anew at the start of each request that uses it."""
        return np.asarray((self.began - earlier(self.began)) / 1000)

    @cached_property
    def lifetime(self) -> Numbers:
        """In seconds, of what each call's thread had written last by the end of that call."""
        writes = self.tokens[BRIEF] + self.tokens[LONG]
        last = np.maximum.accumulate(np.where((writes > 0) | self.is_first, np.arange(len(self)), 0))
        return np.where(self.tokens[LONG] > self.tokens[BRIEF], LONG_SECONDS, BRIEF_SECONDS)[last].astype(float)

    @cached_property
    def least_cached(self) -> Numbers:
        return np.array([least_cached(name) for name in self.models], float)[self.model]

    @cached_property
    def is_main(self) -> Flags:
        """The thread that makes a trace's first call."""
        firsts = np.flatnonzero(self.is_first & self.is_call & self.is_agent)
        firsts = firsts[np.lexsort((self.began[firsts], self.trace[firsts]))]
        return np.isin(self.node, self.node[firsts[np.unique(self.trace[firsts], return_index=True)[1]]])

    @cached_property
    def growth(self) -> Numbers:
        return np.where(self.is_restart, 0, np.maximum(self.context - earlier(self.context), 0))

    def within_stretch(self, added: Numbers) -> Numbers:
        """The running sum of what was added to each context, since it last shrank."""
        total = np.cumsum(added)
        return np.asarray(total - (total - added)[self.is_restart][self.stretch])

    def by_trace(self, values: Numbers) -> Numbers:
        return np.bincount(self.trace, values, len(self.trace_ids)).astype(float)

    def next_calls(self, nodes: Places, moments: NDArray[np.int64]) -> Places:
        """The first call that each of those nodes began at or after each moment, or -1."""
        rows = np.flatnonzero(self.is_call)
        keys = (self.node[rows].astype(np.int64) << _NODE_BITS) + self.began[rows]
        order = np.argsort(keys, kind="stable")
        found = np.append(rows[order], -1)[
            np.searchsorted(keys[order], (nodes.astype(np.int64) << _NODE_BITS) + moments)
        ]
        return np.where((found >= 0) & (np.append(self.node, -1)[found] == nodes), found, -1)
