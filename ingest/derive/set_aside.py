"""Standing in for a trace that cannot be derived, so that it holds back no other."""

from burnline.model.gaps import Gap, GapCode
from burnline.model.trace import ROOT
from burnline.present.phrases import clip
from burnline.sql import Connection, fetch_rows, insert_rows, sql_beside, utc_now
from burnline.store.schema import derived_tables

UNREADABLE = "Burnline could not read this trace"


def set_aside_next(db: Connection, error: Exception) -> int:
    """Its records are kept, and a later version tries again. Returns how many it stood for in the queue."""
    db.execute(sql_beside(__file__, "batch.sql"), {"skip": 0, "size": 1})
    for table in (*derived_tables(), "_pending"):
        db.execute(f"DELETE FROM {table} WHERE trace_id IN (SELECT trace_id FROM work_batch)")
    rows = fetch_rows(
        db,
        """
        SELECT trace_id, min(format) AS source, min(seq) AS first_seq, max(seq) AS last_seq, min(records) AS records
        FROM _records JOIN work_batch USING (trace_id) GROUP BY trace_id
        """,
    )
    unknown = {"status": "failed", "is_lower_bound": True, "has_unknown_tokens": True}
    summary = {
        "stop_reason": UNREADABLE,
        "gaps": [Gap(GapCode.not_derived, (clip(repr(error), 300),)).sentence],
        "gap_codes": [GapCode.not_derived],
        "price_notes": [],
        "metadata": {},
        "agreement": "unreported",
        "events": 0,
        "derived_at": utc_now(),
    }
    root = {"node_id": ROOT, "kind": "run", "name": "unreadable", "position": 0, "depth": 0}
    insert_rows(db, "_extents", rows)
    insert_rows(db, "_traces", (row | unknown | summary for row in rows))
    insert_rows(db, "_nodes", (row | unknown | root for row in rows))
    return sum(row["records"] for row in rows)
