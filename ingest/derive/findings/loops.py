"""An agent that repeats itself."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise

from burnline.model.content import NAME
from burnline.present.phrases import duration, listing, plural
from burnline.present.quotes import checked
from burnline.sql import Row, fetch_value, sql_beside
from ingest.derive.findings.base import Batch, Evidence, Finding

REPEATS = 3
MOST_CALLS_BETWEEN = 2
_WAITING = "(?i)(^|[^a-z])(sleep|wait|poll|monitor)|^(Bash|Task)Output$"
_BACKOFF, _LEAST_BACKOFF_MS = 1.4, 8000
_ANY_REPEATS = f"""
    SELECT 1 FROM _tool_calls WHERE result_digest IS NOT NULL
    GROUP BY trace_id, node_id, name, input_digest, result_digest HAVING count(*) >= {REPEATS} LIMIT 1
"""


def tool_loop(batch: Batch) -> Iterator[Finding]:
    if not fetch_value(batch.db, _ANY_REPEATS):
        return
    limits = {"repeats": REPEATS, "between": MOST_CALLS_BETWEEN, "waiting": _WAITING}
    for trace_id, rows in batch.by_trace(sql_beside(__file__, "loops.sql"), limits).items():
        for tool, group in groupby(_without_polling(rows), key=lambda row: row["name"]):
            calls = list(group)
            repeats = [call for call in calls if not call["is_first"]]
            share, loops = batch.count_once(repeats), len(calls) - len(repeats)
            elapsed = sum(call["since_last_ms"] or 0 for call in repeats)
            cost = f" and cost {share}" if share.usd is not None else ""
            yield Finding(
                trace_id,
                "warning",
                f"{listing([batch.name(trace_id, call['node_id']) for call in calls])} called "
                f"{checked(NAME, tool or 'a tool', 'a tool')} {len(calls):,} times "
                "with the same input and the same result"
                + (f", in {plural(loops, 'loop')}" if loops > 1 else "")
                + f". The repeats took {duration(elapsed)}{cost}.",
                "Have the tool's result say what to do next, or tell the agent to stop once a result repeats.",
                calls[0]["node_id"],
                [Evidence("the first call", calls[0]["seq"]), Evidence("the last", calls[-1]["seq"])],
                share.usd,
                is_waste=True,
                duration_ms=elapsed,
            )


def _without_polling(rows: list[Row]) -> list[Row]:
    """Polling with backoff waits longer each time, up to a longest wait."""
    waits = defaultdict[tuple[str, int, int], list[int]](list)
    for row in rows:
        waits[row["node_id"], row["call"], row["run"]] += [] if row["is_first"] else [row["since_last_ms"] or 0]

    def backs_off(own: list[int]) -> bool:
        longest = max(own)
        is_rising = all(later >= min(earlier, 0.8 * longest) for earlier, later in pairwise(own))
        return is_rising and longest >= max(_LEAST_BACKOFF_MS, own[0] * _BACKOFF ** min(len(own) - 1, 3))

    polls = {key for key, own in waits.items() if backs_off(own)}
    return [row for row in rows if (row["node_id"], row["call"], row["run"]) not in polls]
