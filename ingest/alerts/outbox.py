"""Deliveries under way. Each is a row that one ingester holds for a while, so another takes it up after a kill."""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from burnline.settings.tables import AlertRule
from burnline.sql import Connection, fetch_records, fetch_rows, fetch_value, insert_rows
from ingest.alerts.send import DeliveryError, notifier, send

_HELD_FOR = timedelta(seconds=12)
_LONGEST_WAIT_SECONDS = 300
_GIVE_UP_AFTER = timedelta(days=1)
_AT_ONCE = 4


class Delivery(NamedTuple):
    alert_id: str
    trace_id: str | None
    target: str
    attempts: int
    name: str
    fired_at: datetime
    payload: str


class Outbox:
    """It sends on threads of its own. What it writes, it writes in the ingester's transactions."""

    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self._folder, self._warn = folder, warn
        # A target that hangs must not hold up the others.
        self._pools = defaultdict[tuple[str, str], ThreadPoolExecutor](lambda: ThreadPoolExecutor(_AT_ONCE))
        self._sending: dict[Delivery, Future[None]] = {}
        self._held_at = datetime.min

    def check(self, rules: list[AlertRule]) -> list[str]:
        """Say now which addresses cannot work, and not when it matters."""
        problems = []
        for rule in rules:
            for target in rule.targets[: len(rule.notify)]:
                try:
                    notifier(rule, target)
                except DeliveryError as error:
                    problems.append(f"The alert {rule.name} cannot be sent to {target}: {error}.")
                    self._warn(problems[-1])
        return problems

    def add(self, db: Connection, deliveries: list[Delivery], now: datetime) -> None:
        insert_rows(db, "_deliveries", (each._asdict() | {"due_at": now + _HELD_FOR} for each in deliveries))

    def start(self, deliveries: list[Delivery], rules: list[AlertRule]) -> None:
        """Once the transaction that took them is committed."""
        by_name = {rule.name: rule for rule in rules}
        for each in deliveries:
            self._sending[each] = self._pools[each.name, each.target].submit(self._send, each, by_name.get(each.name))

    def _send(self, delivery: Delivery, rule: AlertRule | None) -> None:
        if rule is None or delivery.target not in rule.targets:
            raise DeliveryError("it is no longer in the settings")
        send(rule, delivery.target, delivery.payload, self._folder)

    def has_news(self, now: datetime) -> bool:
        is_lapsing = bool(self._sending) and now - self._held_at > _HELD_FOR / 3
        return is_lapsing or any(each.done() for each in self._sending.values())

    def has_due(self, db: Connection, now: datetime) -> bool:
        return bool(fetch_value(db, "SELECT 1 FROM _deliveries WHERE due_at <= ? LIMIT 1", [now]))

    def record(self, db: Connection, now: datetime) -> list[Delivery]:
        """Write how each stands, and hold on to the unfinished. Returns the finished, to `forget` after the commit."""
        rows, finished = [], []
        for each, sending in self._sending.items():
            row = each._asdict() | {"due_at": now + _HELD_FOR}
            if sending.done() and not sending.cancelled():
                finished.append(each)
                row |= _outcome(each, sending.exception(), now)
            rows.append(row)
        if rows:
            keys = [f"{row['alert_id']} {row['target']}" for row in rows]
            query = "DELETE FROM _deliveries WHERE alert_id || ' ' || target IN (SELECT unnest(?)) RETURNING *"
            before = {(row["alert_id"], row["target"]): row for row in fetch_rows(db, query, [keys])}
            # Its trace may have been merged or forgotten meanwhile.
            kept = ((before.get((row["alert_id"], row["target"])), row) for row in rows)
            insert_rows(db, "_deliveries", (old | row | {"trace_id": old["trace_id"]} for old, row in kept if old))
        self._held_at = now
        return finished

    def forget(self, finished: list[Delivery]) -> None:
        for each in finished:
            if (error := self._sending.pop(each).exception()) and not each.attempts:
                self._warn(
                    f"The alert {each.name} was not delivered to {each.target}: {_why(error)}. It is tried again."
                )

    def take_due(self, db: Connection, now: datetime) -> list[Delivery]:
        query = "FROM _deliveries JOIN (SELECT * EXCLUDE (trace_id) FROM _alerts) USING (alert_id) WHERE due_at <= ?"
        if due := fetch_records(db, Delivery, query, [now]):
            db.execute("UPDATE _deliveries SET due_at = ? WHERE due_at <= ?", [now + _HELD_FOR, now])
        return due

    def finish(self, seconds: float) -> None:
        """What has not begun by then is left to the next ingester."""
        wait(self._sending.values(), seconds)
        for pool in self._pools.values():
            pool.shutdown(cancel_futures=True)


def _outcome(delivery: Delivery, error: BaseException | None, now: datetime) -> dict[str, object]:
    attempts = delivery.attempts + 1
    if error is None:
        return {"attempts": attempts, "delivered_at": now, "due_at": None, "error": None}
    if now - delivery.fired_at > _GIVE_UP_AFTER:
        return {"attempts": attempts, "due_at": None, "error": f"{_why(error)}, and it was given up after a day"}
    wait_for = timedelta(seconds=min(2 ** min(delivery.attempts, 10), _LONGEST_WAIT_SECONDS))
    return {"attempts": attempts, "due_at": now + wait_for, "error": _why(error)}


def _why(error: BaseException) -> str:
    return str(error) if isinstance(error, DeliveryError) else type(error).__name__
