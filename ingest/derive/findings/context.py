"""A context that kept growing."""

from collections.abc import Iterator

from burnline.present.phrases import plural
from burnline.sql import sql_beside
from ingest.derive.findings.base import Batch, Evidence, Finding

LARGE_CONTEXT_TOKENS = 100_000
GROWTH_FACTOR = 3


def context_growth(batch: Batch) -> Iterator[Finding]:
    limits = {"large": LARGE_CONTEXT_TOKENS, "factor": GROWTH_FACTOR}
    for trace_id, calls in batch.by_trace(sql_beside(__file__, "growth.sql"), limits).items():
        peak, share = max(calls, key=lambda call: call["context_tokens"]), batch.count_once(calls)
        others = len({call["node_id"] for call in calls}) - 1
        cost = (
            f" Reading the part above {LARGE_CONTEXT_TOKENS:,} on each call cost {share}."
            if share.usd is not None
            else ""
        )
        yield Finding(
            trace_id,
            "warning",
            f"The context of {batch.name(trace_id, peak['node_id'])} grew from {peak['first_tokens']:,} to "
            f"{peak['context_tokens']:,} tokens"
            + (f", and grew large in {plural(others, 'other thread')}." if others else ".")
            + cost,
            "Trim large tool results, compact sooner, or hand the reading to a subagent.",
            peak["node_id"],
            [Evidence("the largest call", peak["seq"]), Evidence("the first large call", calls[0]["seq"])],
            share.usd,
        )
