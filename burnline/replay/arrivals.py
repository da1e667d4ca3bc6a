"""The tool results and messages that made each context grow, and how many tokens each was.

A recording counts a whole prompt. What arrived between two calls is the growth of the context, less the first call's
output, and several arrivals share that by their lengths.
"""

from copy import copy
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from burnline.replay.calls import OUTPUT, Calls, Columns, Numbers, earlier, millis, numbered

PARTS = ("opening_prompt", "user", "tool_result", "reply", "output", "other")
USUAL_SIZE = 200  # characters, where the length is not recorded
_CHARACTERS_TO_A_TOKEN = 4


class Arrivals:
    def __init__(self, calls: Calls, columns: Columns) -> None:
        """The columns are `trace_id`, `node_id`, `arrived`, `size`, `name`, and any others."""
        keys = zip(columns["trace_id"].tolist(), columns["node_id"].tolist(), strict=True)
        nodes = np.fromiter(map(calls.node_ids.get, keys, repeat(-2)), np.intp)
        rows = calls.next_calls(nodes, columns["arrived"].astype(np.int64))
        kept = np.append(~calls.is_restart, False)[rows]  # those before a first call are in its opening prompt
        self.call, self.columns = rows[kept], {name: values[kept] for name, values in columns.items()}
        self.names: dict[str, int] = {}
        self.name = numbered(self.columns["name"].tolist(), self.names)
        self._share_growth(calls)

    def only(self, part: str, calls: Calls) -> "Arrivals":
        """As if nothing else had arrived."""
        chosen, kept = copy(self), self.columns["part"] == PARTS.index(part)
        chosen.call, chosen.name = self.call[kept], self.name[kept]
        chosen.columns = {name: values[kept] for name, values in self.columns.items()}
        chosen._share_growth(calls)
        return chosen

    def _share_growth(self, calls: Calls) -> None:
        sizes = np.maximum(self.columns["size"].astype(float), 1)
        together = np.bincount(self.call, sizes, len(calls))
        rest = calls.growth - earlier(calls.tokens[OUTPUT])
        # Where the context grew by less than the reply, its thinking was dropped, and only their lengths tell.
        self.by_call: Numbers = np.where(rest > 0, rest, np.minimum(together / _CHARACTERS_TO_A_TOKEN, calls.growth))
        self.by_call[together == 0] = 0
        self.tokens: Numbers = self.by_call[self.call] * sizes / together[self.call]

    def above(self, tool: str, most: int) -> NDArray[Any]:
        """For each call, the tokens by which that tool's new results pass a limit."""
        excess = np.where(self.name == self.names.get(tool, -1), np.maximum(self.tokens - most, 0), 0)
        return np.bincount(self.call, excess, len(self.by_call))


def arrivals_sql(tools: str, events: str, placements: str) -> str:
    """From the rows of those three tables. What one thread tells another is no person's message."""
    return f"""
        SELECT trace_id, node_id, {PARTS.index("tool_result")} AS part, coalesce(name, '') AS name,
            coalesce(result_seq, seq) AS seq, {millis("coalesce(ended_at, started_at)")} AS arrived,
            coalesce(result_size, {USUAL_SIZE}) AS size
        FROM {tools} WHERE result_seq IS NOT NULL
        UNION ALL
        SELECT trace_id, coalesce(node_id, node_key),
            if(type ^@ 'agent.' OR detail ^@ '{{"notice"', {PARTS.index("other")}, {PARTS.index("user")}), '', seq,
            {millis("occurred_at")}, {USUAL_SIZE}
        FROM (FROM {events} WHERE kind = 'message') LEFT JOIN {placements} USING (trace_id, node_key)
    """
