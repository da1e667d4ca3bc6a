"""Dropping old traces' content, and then the traces. Their spend stays in the review."""

from collections import Counter
from datetime import datetime, timedelta

from burnline.settings.tables import Retention
from burnline.sql import run_script, sql_beside
from burnline.store.database import Store
from ingest.catch_up import bring_up_to_date
from ingest.edits.content import drop_content
from ingest.edits.forget import OUTLASTING, forget, remove_traces
from ingest.edits.wiping import is_unfinished, mark_unfinished

# A trace with no time of its own is as old as its arrival.
_AGED = """
    SELECT trace_id FROM _traces
    LEFT JOIN (SELECT trace_id, max(read_at) AS read_at FROM _source_traces JOIN _sources USING (source) GROUP BY 1)
    USING (trace_id)
    WHERE coalesce(last_event_at, read_at) < $before AND trace_id NOT IN (SELECT trace_id FROM _queue)
"""
# A call that several traces hold is counted in one. Were that one to go first, another would count it again.
_EXPIRED = f"""
    WITH aged AS ({_AGED}),
    calls AS (SELECT DISTINCT trace_id, call_id FROM _events WHERE call_id IS NOT NULL)
    SELECT DISTINCT one.trace_id, other.trace_id
    FROM aged AS one LEFT JOIN calls AS own USING (trace_id) LEFT JOIN calls AS other USING (call_id)
"""
_WITH_CONTENT = f"""
    SELECT trace_id, greatest(first_seq - 1, done), last_seq
    FROM _extents LEFT JOIN (SELECT trace_id, min(last_seq) AS done FROM _redacted GROUP BY 1) USING (trace_id)
    WHERE trace_id IN ({_AGED}) AND coalesce(done, 0) < last_seq ORDER BY first_seq
"""


def apply_retention(store: Store, retention: Retention, now: datetime) -> Counter[str]:
    """Returns how many traces lost their `content`, and how many whole `traces` went."""
    bring_up_to_date(store)
    done = Counter[str]()
    if retention.trace_days:
        done["traces"] = _expire(store, now - timedelta(days=retention.trace_days), now)
    if retention.content_days:
        done["content"] = drop_content(store, _WITH_CONTENT, {"before": now - timedelta(days=retention.content_days)})
    with store.read() as db:
        must_wipe = is_unfinished(db)
    if must_wipe:
        forget(store, [])
    return done


def _expire(store: Store, before: datetime, now: datetime) -> int:
    with store.write() as db:
        sharing = db.execute(_EXPIRED, {"before": before}).fetchall()
        due = {one for one, _ in sharing}
        while held := {one for one, other in sharing if one in due and other and other not in due}:
            due -= held
        if due:
            run_script(db, sql_beside(__file__, "expire.sql"), due=sorted(due), now=now)
            remove_traces(db, sorted(due), kept_tables=OUTLASTING)
            mark_unfinished(db)
    return len(due)
