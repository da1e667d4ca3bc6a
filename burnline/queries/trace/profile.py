"""Where one trace's token dollars went, down to the turn."""

from typing import NamedTuple

import numpy as np

from burnline.queries.trace.events import Event, events_at, extent
from burnline.queries.trace.summary import Summary
from burnline.replay.arrivals import PARTS, Arrivals, arrivals_sql
from burnline.replay.calls import SPEND_COLUMNS, Calls, fetch_columns
from burnline.replay.profile import profile
from burnline.sql import Connection

_MOST_TURNS, _MOST_DESCRIBED = 250, 20
_SPEND = f"SELECT {SPEND_COLUMNS} FROM _rows_of(_usage, $trace) WHERE usd > 0 AND coalesce(node_id = $node, true)"
_ARRIVALS = arrivals_sql(
    "_rows_of(_tool_calls, $trace)",
    "(FROM _events WHERE trace_id = $trace AND seq BETWEEN $first AND $last)",
    "(FROM _placements WHERE trace_id = $trace)",
)


class Piece(NamedTuple):
    node_id: str
    part: str
    tool: str
    seq: int | None  # None for all the smaller turns together
    tokens: int | None
    usd: float
    call: Event | None = None  # that a large result answers


def cost_profile(db: Connection, trace: Summary, node_id: str | None = None) -> list[Piece]:
    """Of one node, or of all."""
    calls = Calls(fetch_columns(db.execute(_SPEND, {"trace": trace.trace_id, "node": node_id})))
    if not len(calls):
        return []
    arrivals = Arrivals(calls, fetch_columns(db.execute(_ARRIVALS, extent(trace))))
    pieces, names, nodes = profile(calls, arrivals), [*arrivals.names, ""], [node for _, node in calls.node_ids]
    largest = np.argsort(-pieces.usd, kind="stable")[:_MOST_TURNS]
    rest = pieces.usd.copy()
    rest[largest] = 0
    found = [
        Piece(nodes[node], PARTS[part], names[name], seq or None, round(tokens), usd)
        for node, part, name, seq, tokens, usd in zip(*(each[largest].tolist() for each in pieces), strict=True)
    ]
    summed = pieces._replace(usd=rest).summed()
    found += [Piece(nodes[node], PARTS[part], names[name], None, None, usd) for node, part, name, usd in summed if usd]
    return _with_calls(db, trace, found)


def _with_calls(db: Connection, trace: Summary, pieces: list[Piece]) -> list[Piece]:
    results = [each.seq for each in pieces if each.tool and each.seq][:_MOST_DESCRIBED]
    query = "SELECT result_seq, seq FROM _rows_of(_tool_calls, $trace) WHERE result_seq IN $results"
    asked = dict(db.execute(query, {"trace": trace.trace_id, "results": results}).fetchall()) if results else {}
    events = events_at(db, list(asked.values())) if asked else {}
    return [each._replace(call=events.get(asked.get(each.seq, 0))) if each.tool else each for each in pieces]
