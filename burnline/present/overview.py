"""What went wrong in a trace, and when its spending took off."""

from datetime import timedelta, tzinfo

from burnline.present.phrases import clip, compact, duration, listing, money, percent
from burnline.present.tables import Link, local
from burnline.present.traces import real_gaps
from burnline.sql import Connection, Row, fetch_rows, sql_beside

_MARK_WORDS = {
    "pause": "a budget pause ended",
    "compaction": "a compaction",
    "gate": "a gate check",
    "retry": "a retry",
    "interrupt": "an interrupt",
}


def event_link(trace_id: str, event_id: str) -> Link:
    return Link("events", {"trace": trace_id, "event": event_id})


def seq_link(trace_id: str, seq: int | None) -> Link | None:
    """The Events page turns it into the event's lasting address."""
    return Link("events", {"trace": trace_id, "seq": str(seq)}) if seq else None


def findings(db: Connection, trace: Row) -> list[Row]:
    """Worst first."""
    trace_id = trace["trace_id"]
    rows = fetch_rows(
        db,
        """
        FROM _findings WHERE trace_id = ?
        ORDER BY list_position(['error', 'warning', 'info'], severity), usd DESC NULLS LAST, duration_ms DESC, rule
        """,
        [trace_id],
    )
    if trace["gaps"] and not real_gaps(trace) and trace["agreement"] not in ("differs", "stale"):
        rows = [row for row in rows if row["rule"] != "incomplete"]
    for row in rows:
        row["links"] = [(each["label"], event_link(trace_id, each["event_id"])) for each in row["evidence"]]
        row["links"].append(("in the tree", Link("threads", {"trace": trace_id, "node": row["node_id"]})))
        row["figure"] = money(row["usd"]) if row["usd"] else duration(row["duration_ms"]) if row["duration_ms"] else ""
    return rows


def waste_sentence(trace: Row, found: list[Row]) -> str:
    wasted = sum(row["usd"] or 0 for row in found if row["is_waste"])
    if not wasted or not trace["cost_usd"]:
        return ""
    return f"{money(wasted)} ({percent(wasted / trace['cost_usd'])}) went on repeats, rewrites and failed work."


def take_off(db: Connection, trace: Row, zone: tzinfo) -> tuple[str, Link | None] | None:
    """The twentieth of the trace's time in which most was spent, and what happened as it began."""
    if not trace["duration_ms"]:
        return None
    window, in_tokens = timedelta(milliseconds=trace["duration_ms"] / 20), trace["cost_usd"] is None
    values = {"trace": trace["trace_id"], "window": window, "in_tokens": in_tokens}
    rows = fetch_rows(db, sql_beside(__file__, "take_off.sql"), values)
    if not rows or not rows[0]["whole"]:
        return None
    peak = rows[0]
    amount = f"{compact(float(peak['amount']))} tokens" if in_tokens else money(peak["amount"])
    events = [f"{clip(name, 40)} started" for name in peak["started"] or []]
    events += [_MARK_WORDS[kind] for kind in peak["marks"] or [] if kind in _MARK_WORDS]
    sentence = (
        f"Spending was steepest from {local(peak['began_at'], zone):%H:%M:%S %Z}: {amount} "
        f"({percent(peak['amount'] / peak['whole'])}) within {duration(window / timedelta(milliseconds=1))}, "
        f"the largest part by {clip(peak['spender'], 40)}."
    )
    return sentence + (f" Just then: {listing(events)}." if events else ""), seq_link(trace["trace_id"], peak["seq"])


def notes(db: Connection, trace_id: str) -> list[Row]:
    rows = fetch_rows(db, "FROM _notes WHERE trace_id = ? ORDER BY written_at", [trace_id])
    return [row | {"link": event_link(trace_id, row["event_id"]) if row["event_id"] else None} for row in rows]
