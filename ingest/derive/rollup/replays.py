"""The rows of a batch's cost profile and savings. Like findings, they need whole traces."""

from collections.abc import Iterator

from burnline.model.levers import DEFAULTS, RESULT_TOKENS, TOOL_LIMIT, Levers
from burnline.pricing.book import PriceBook
from burnline.replay.arrivals import PARTS, Arrivals, arrivals_sql
from burnline.replay.calls import SPEND_COLUMNS, Calls, Numbers, fetch_columns
from burnline.replay.profile import profile
from burnline.replay.replay import ROUND_COLUMNS, Recorded, replay
from burnline.sql import Executor, Row, insert_rows, run_script, sql_beside

_WHOLE = "trace_id IN (SELECT trace_id FROM _traces WHERE NOT has_old_findings)"
_ARRIVALS = arrivals_sql("_tool_calls", "batch_events", "_placements")


def store_replays(db: Executor, prices: PriceBook) -> None:
    calls = Calls(fetch_columns(db.execute(f"SELECT {SPEND_COLUMNS} FROM _usage WHERE usd > 0 AND {_WHOLE}")))
    if not len(calls):
        return
    arrivals = Arrivals(calls, fetch_columns(db.execute(_ARRIVALS)))
    insert_rows(db, "batch_parts", _part_rows(calls, arrivals))
    run_script(db, sql_beside(__file__, "parts.sql"))
    # A replay is also made where only the public views are, and those have no messages.
    results = arrivals.only("tool_result", calls)
    recorded = Recorded(calls, results, fetch_columns(db.execute(f"SELECT {ROUND_COLUMNS} FROM _rounds")))
    insert_rows(db, "_savings", _saving_rows(recorded, prices))


def _part_rows(calls: Calls, arrivals: Arrivals) -> Iterator[Row]:
    names, nodes = [*arrivals.names, ""], list(calls.node_ids)
    for node, part, name, usd in profile(calls, arrivals).summed():
        trace_id, node_id = nodes[node]
        yield {"trace_id": trace_id, "node_id": node_id, "part": PARTS[part], "name": names[name] or None, "usd": usd}


def _saving_rows(recorded: Recorded, prices: PriceBook) -> Iterator[Row]:
    calls, results = recorded.calls, recorded.arrivals
    spent = calls.by_trace(calls.usd)
    large = {
        name
        for name, number in results.names.items()
        if name and (results.tokens[results.name == number] > RESULT_TOKENS).any()
    }
    limits = [(TOOL_LIMIT, name, Levers(tool=name)) for name in sorted(large)]
    for lever, tool, levers in (*((name, None, each) for name, each in DEFAULTS.items()), *limits):
        replayed = replay(recorded, levers, prices)
        figures = zip(calls.trace_ids, _rounded(spent - replayed.usd), replayed.lost_passes.tolist(), strict=True)
        own = {"lever": lever, "tool": tool, "is_estimate": levers.is_estimate}
        for trace_id, usd, lost in figures:
            if usd or not tool:
                yield own | {"trace_id": trace_id, "usd": usd, "lost_passes": int(lost)}


def _rounded(usd: Numbers) -> list[float]:
    """Twice, or the order of a sum would decide which way an exact half goes."""
    return list(usd.round(12).round(9).tolist())
