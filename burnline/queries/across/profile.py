"""Where the token dollars of many runs went."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

_MOST_SLICES, _MOST_RUNS = 500, 4  # of each part, and of each slice

# `profiled` has the runs' `trace_id`, `name` and `owner`.
_PROFILE = f"""
    by_run AS (
        SELECT owner, coalesce(thread, '') AS thread, part, coalesce(tool, '') AS tool, trace_id, profiled.name AS run,
            sum(usd) AS spent
        FROM (SELECT trace_id, node_id, part, name AS tool, usd FROM cost_parts) AS parts
        JOIN profiled USING (trace_id)
        LEFT JOIN (
            SELECT trace_id, node_id, CASE WHEN kind = 'worker' THEN 'workers' WHEN depth > 0 THEN agent END AS thread
            FROM nodes WHERE trace_id IN (SELECT trace_id FROM profiled)
        ) AS named USING (trace_id, node_id)
        GROUP BY 1, 2, 3, 4, 5, 6
    ),
    ranked AS (
        SELECT *, row_number() OVER (PARTITION BY owner, thread, part, tool ORDER BY spent DESC, trace_id) AS place,
            sum(spent) OVER (PARTITION BY part) AS part_usd
        FROM by_run
    )
    SELECT owner, thread, part, tool, own_id, own_name, own_usd, whole_usd FROM (
        SELECT *, row_number() OVER (PARTITION BY part ORDER BY own_usd DESC, owner, thread, tool, own_id) AS size_rank
        FROM (
            SELECT owner, thread, part, tool, CASE WHEN place <= {_MOST_RUNS} THEN trace_id END AS own_id,
                CASE WHEN place <= {_MOST_RUNS} THEN run END AS own_name, sum(spent) AS own_usd,
                min(part_usd) AS whole_usd
            FROM ranked GROUP BY 1, 2, 3, 4, 5, 6
        ) AS summed
    ) AS sized
    WHERE size_rank <= {_MOST_SLICES} ORDER BY 7 DESC, 1, 2, 3, 4, 5
"""


class Slice(NamedTuple):
    owner: str | None  # None for the rest of a part, which is in slices too small to list
    thread: str
    part: str
    tool: str
    trace_id: str | None  # None for all but the few runs that spent most on it
    run: str | None
    usd: Decimal


def slices(fetch: Callable[[str], list[tuple[Any, ...]]]) -> list[Slice]:
    """`fetch` puts the definition of `profiled` in front of a query."""
    rows = fetch(_PROFILE)
    found, rest = [Slice(*row[:-1]) for row in rows], {row[2]: row[-1] for row in rows}
    for each in found:
        rest[each.part] -= each.usd
    return found + [Slice(None, "", part, "", None, None, usd) for part, usd in rest.items() if usd]
