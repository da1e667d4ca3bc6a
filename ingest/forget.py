"""Removing traces with their text, and giving the space back."""

from datetime import datetime

from ingest.sql import Connection, run_script, sql_beside, utc_now
from ingest.store.current import bring_up_to_date
from ingest.store.lease import Store
from ingest.store.schema import KEPT_BY_TRACE, derived_tables


def ended_before(db: Connection, moment: datetime) -> list[str]:
    rows = db.execute("SELECT trace_id FROM _traces WHERE last_event_at < ? ORDER BY 1", [moment]).fetchall()
    return [trace_id for (trace_id,) in rows]


def forget(store: Store, trace_ids: list[str]) -> None:
    with store.write() as db:
        db.execute("CREATE TEMP TABLE forgotten AS SELECT unnest(?::VARCHAR[]) AS trace_id", [trace_ids])
        db.execute("SET VARIABLE now = ?", [utc_now()])
        run_script(db, sql_beside(__file__, "forget.sql"))
        for table in (*KEPT_BY_TRACE, *derived_tables(), "_stand_ins"):
            db.execute(f"DELETE FROM {table} WHERE trace_id IN (FROM forgotten)")
    bring_up_to_date(store)
    store.compact()
