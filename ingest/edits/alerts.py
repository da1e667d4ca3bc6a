"""Acknowledging an alert. It stays open for its rule, and so does not fire again."""

from burnline.sql import utc_now
from burnline.store.database import Store


def acknowledge(store: Store, alert_ids: list[str]) -> None:
    query = "UPDATE _alerts SET acknowledged_at = ? WHERE alert_id IN (SELECT unnest(?)) AND acknowledged_at IS NULL"
    with store.write() as db:
        db.execute(query, [utc_now(), alert_ids])
