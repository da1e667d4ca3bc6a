"""Sibling threads that each write the same prefix into a cold cache.

A recording holds the sizes of prompts and not their text, so first prompts of nearly one size are taken to be alike.
"""

from collections.abc import Iterator
from datetime import datetime

from burnline.present.phrases import compact, money, plural
from burnline.replay.cache import ALIKE
from burnline.sql import Row, sql_beside
from ingest.derive.findings.base import Batch, Evidence, Finding
from ingest.derive.findings.rewrites import REWRITTEN_TOKENS


def cold_start(batch: Batch) -> Iterator[Finding]:
    for trace_id, first_calls in batch.by_trace(sql_beside(__file__, "cold_start.sql")).items():
        writes = [call for alike in _alike(first_calls) for call in _cold_writes(alike)]
        if sum(call["prefix"] for call in writes if call["turn"] != "first") >= REWRITTEN_TOKENS:
            yield _finding(batch, trace_id, writes)


def _alike(calls_by_size: list[Row]) -> list[list[Row]]:
    families: dict[tuple[str, str | None], list[list[Row]]] = {}
    for call in calls_by_size:
        groups = families.setdefault((call["parent_id"], call["model"]), [])
        if not groups or call["context_tokens"] > groups[-1][0]["context_tokens"] * (1 + ALIKE):
            groups.append([])
        groups[-1].append(call)
    return [group for groups in families.values() for group in groups]


def _cold_writes(alike: list[Row]) -> list[Row]:
    """Those that read nothing, each with its `turn`, and what it paid to write the prefix and not read it."""
    cold = [call for call in alike if not call["cache_read_tokens"]]
    # A sibling that did find the prefix shows how long it is.
    prefix = min(call["cache_read_tokens"] or call["cache_write_tokens"] for call in alike)
    if len(cold) < 2:
        return []
    writes: list[Row] = []
    ready_at = datetime.min
    for call in sorted(cold, key=lambda call: (call["started_at"], call["spent_at"], call["node_id"])):
        is_early = call["started_at"] < ready_at
        ready_at = min(ready_at, call["spent_at"]) if is_early else call["spent_at"]
        extra = None
        if call["usd"] is not None and call["read_rate"] is not None:
            extra = prefix * (call["cache_write_usd"] / call["cache_write_tokens"] - call["read_rate"])
        turn = "early" if is_early else "late" if writes else "first"
        writes.append(call | {"turn": turn, "prefix": prefix, "part_usd": extra})
    return writes


def _finding(batch: Batch, trace_id: str, writes: list[Row]) -> Finding:
    # One that began late had a cache to read and did not, so nothing shows that waiting would have saved its write.
    early, late = ([call for call in writes if call["turn"] == turn] for turn in ("early", "late"))
    share, trace = batch.count_once(early), batch.summaries[trace_id]
    usd = sum(call["usd"] or 0 for call in writes)
    largest = max(call["cache_write_tokens"] for call in writes)
    message = (
        f"{len(writes):,} sibling threads each wrote a first prompt like another's, of up to {compact(largest)} "
        "tokens, into a cold cache."
    )
    if usd:
        cost = money(usd, any(call["usd"] is None for call in writes))
        message += f" Those calls cost {cost} of {money(trace['cost_usd'], trace['is_lower_bound'])} in all."
    advice = []
    if early:
        saving = f", and waiting would have saved {share}" if share.usd is not None else ""
        message += f" {len(early):,} began while a sibling was still writing{saving}."
        advice.append("Start one thread first, and the others once it has begun to answer.")
    if late:
        message += (
            f" {plural(len(late), 'later one')} found nothing to read: the prompts differ early on, or the cache "
            "had expired."
        )
        advice.append("Give siblings the same tools and system prompt, and put what differs last.")
    shown = sorted(writes, key=lambda call: (call["turn"] != "early", -call["cache_write_tokens"], call["node_id"]))
    return Finding(
        trace_id,
        "warning" if early else "info",
        message,
        " ".join(advice),
        shown[0]["parent_id"],
        [Evidence(f"{call['cache_write_tokens']:,} tokens", call["seq"]) for call in shown],
        share.usd,
        is_waste=bool(early),
    )
