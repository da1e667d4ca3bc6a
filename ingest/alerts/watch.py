"""Firing and clearing alerts. The store says which are open, so each fires once however many ingesters share it."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

from burnline.model.rules import RULES
from burnline.queries.across.running import standings
from burnline.queries.local.alerts import bursts, unpriced_causes, usage_standings
from burnline.settings import ReviewSettings, read_alerts
from burnline.settings.tables import AlertRule
from burnline.sql import Connection, Row, insert_rows, utc_now
from ingest.alerts.changes import Changes, changes, earlier_of_plans, earlier_of_traces
from ingest.alerts.judge import Hit, Key, Live, judge_plans, judge_trace, trace_payload
from ingest.alerts.outbox import Delivery, Outbox
from ingest.alerts.owners import Owners

# A plan's spend takes a while to add up, so it gets no more than this share of the time.
_PLANS_SHARE = 0.03
# One that is in the queue has records that its figures lack.
_WATCHED = """
    SELECT trace_id, max(seen_at), count(new_seq) > 0 AS is_new FROM _watched ANTI JOIN _queue USING (trace_id)
    GROUP BY trace_id HAVING is_new OR max(seen_at) >= ?
        OR trace_id IN (SELECT trace_id FROM _alerts WHERE spent_until IS NOT NULL AND cleared_at IS NULL)
"""
_HOLD = """
    UPDATE _alerts SET held_at = ?, cleared_at = NULL, spent_until = held.until
    FROM (SELECT unnest(?) AS id, unnest(?) AS until) AS held WHERE alert_id = held.id
"""


@dataclass
class Written:
    """What to do once its transaction is committed."""

    messages: list[str] = field(default_factory=list)
    taken: list[Delivery] = field(default_factory=list)
    finished: list[Delivery] = field(default_factory=list)


class Watch:
    def __init__(self, settings_path: Path, warn: Callable[[str], None]) -> None:
        self._path, self._warn = settings_path, warn
        self.outbox = Outbox(settings_path.parent, warn)
        self._owners, self._plans_due_at = Owners(), -float("inf")
        self._written_at: dict[str, datetime] = {}  # by rule, as it is now
        self._plan_hits: list[Hit] | None = None  # judged, and not yet set against the open alerts
        self._has_new_spend = False
        self.reload()

    def reload(self) -> None:
        self.rules: list[AlertRule] = read_alerts(self._path, RULES)
        saved_at = self._path.stat().st_mtime if self.rules else 0
        written_at = min(datetime.fromtimestamp(saved_at, UTC).replace(tzinfo=None), utc_now())
        self._written_at = {repr(rule): self._written_at.get(repr(rule), written_at) for rule in self.rules}
        self._plans = ReviewSettings.read(self._path) if any(rule.plan for rule in self.rules) else None
        self.problems = self.outbox.check(self.rules)

    def after_commit(self, db: Connection) -> Written:
        """Once a batch has its figures."""
        now = utc_now()
        return self._write(db, self._trace_changes(db, datetime.max, now), now)

    def has_work(self, db: Connection) -> bool:
        """What time alone changes, and plans. It only reads, so an idle ingester keeps nobody waiting."""
        now, began = utc_now(), time.monotonic()
        if self._plans and self._has_new_spend and began >= self._plans_due_at:
            self._has_new_spend, self._plan_hits = False, list(judge_plans(db, self.rules, self._plans, now))
            self._plans_due_at = began + (time.monotonic() - began) / _PLANS_SHARE
            self._plan_hits = self._plan_hits if self._plan_changes(db) else None
        return bool(
            self._plan_hits is not None
            or self._trace_changes(db, now - self._watched_for, now)
            or self.outbox.has_due(db, now)
        )

    def deliver(self, db: Connection, is_leaving: bool = False) -> Written:
        """Record how the deliveries went, and take those that are due."""
        finished = self.outbox.record(db, now := utc_now())
        return Written(taken=[] if is_leaving else self.outbox.take_due(db, now), finished=finished)

    def do_work(self, db: Connection) -> Written:
        sent, now = self.deliver(db), utc_now()
        of_traces = self._write(db, self._trace_changes(db, now - self._watched_for, now), now)
        of_plans = self._write(db, self._plan_changes(db), now)
        taken = of_traces.taken + of_plans.taken + sent.taken
        return Written(of_traces.messages + of_plans.messages, taken, sent.finished)

    def committed(self, written: Written) -> None:
        self.outbox.forget(written.finished)
        self.outbox.start(written.taken, self.rules)
        for message in written.messages:
            self._warn(f"Alert. {message}")

    def plans_are_written(self) -> None:
        self._plan_hits = None

    @property
    def _watched_for(self) -> timedelta:
        """Long enough that a silence which began before a restart is still noticed."""
        return timedelta(hours=1, minutes=float(max((rule.quiet_minutes or 0 for rule in self.rules), default=0)))

    def _trace_changes(self, db: Connection, since: datetime, now: datetime) -> Changes:
        """For the traces with spend that is not judged yet or a rate to clear, and those that were seen since then."""
        watched = db.execute(_WATCHED, [since]).fetchall()
        seen, new = {row[0]: row[1] for row in watched}, [row[0] for row in watched if row[2]]
        if not (seen and (rules := [rule for rule in self.rules if not rule.plan])):
            return Changes(judged=new)
        conditions = {rule.condition for rule in rules}
        traces = standings(db, list(seen), False, bool(conditions & {"finding", "severity"}))
        needs_owners = "times_usual" in conditions or any(rule.agent for rule in rules)
        owners = self._owners.of(db, traces) if needs_owners else {}
        steepest = bursts(db, new) if "usd_per_minute" in conditions else {}
        unpriced = unpriced_causes(db, [each.trace_id for each in traces if each.unpriced_calls])
        earlier, hits = earlier_of_traces(db, list(seen)), []
        dated = [(rule, self._written_at[repr(rule)]) for rule in rules]
        for trace in traces:
            own = owners.get(key := trace.trace_id, [])
            live = Live(trace, seen[key], own, self._owners.usual_usd(own, key), steepest.get(key), unpriced[key])
            for rule, written_at in dated:
                hits += judge_trace(rule, written_at, live, earlier.get(Key(rule.name, key)), now)
        found = changes(earlier, hits, rules)
        found.judged = new
        return found

    def _plan_changes(self, db: Connection) -> Changes:
        return Changes() if self._plan_hits is None else changes(earlier_of_plans(db), self._plan_hits, self.rules)

    def _write(self, db: Connection, found: Changes, now: datetime) -> Written:
        if found.judged:
            self._has_new_spend = True
            db.execute("UPDATE _watched SET new_seq = NULL WHERE trace_id IN (SELECT unnest(?))", [found.judged])
        if found.cleared:
            db.execute("UPDATE _alerts SET cleared_at = ? WHERE alert_id IN (SELECT unnest(?))", [now, found.cleared])
        if found.held:
            db.execute(_HOLD, [now, list(found.held), [hit.spent_until for hit in found.held.values()]])
        traces = usage_standings(db, [hit.key.trace_id for hit in found.fired if hit.key.trace_id])
        rows: list[Row] = []
        written = Written()
        for hit in found.fired:
            row: Row = hit.key._asdict() | {"alert_id": uuid4().hex, "fired_at": now}
            about = hit.payload or trace_payload(hit, traces[hit.key.trace_id or ""], now)
            payload = json.dumps(row | about | {"fired_at": f"{now.isoformat()}Z", "is_test": False})
            rows.append(row | {"message": about["message"], "payload": payload, "is_usage_only": True})
            rows[-1]["spent_until"] = hit.spent_until
            written.messages.append(about["message"])
            # A command may stop a session, which work that merely has no price must not bring about.
            targets = [each for each in hit.rule.targets if not (hit.key.is_undecided and each == "run")]
            written.taken += [
                Delivery(row["alert_id"], hit.key.trace_id, to, 0, hit.rule.name, now, payload) for to in targets
            ]
        insert_rows(db, "_alerts", rows)
        self.outbox.add(db, written.taken, now)
        return written
