"""A trace's totals, and how far they can be trusted."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from burnline.model.gaps import UNDER_WAY
from burnline.model.trace import QUIET_AFTER
from burnline.queries.shortfalls import BY_CAUSE, Lack
from burnline.sql import Connection, fetch_records, utc_now


class Summary(NamedTuple):
    trace_id: str
    name: str
    source: str
    agent: str | None
    workflow: str | None
    status: str
    stop_reason: str | None
    started_at: datetime | None
    last_event_at: datetime | None
    silence: timedelta | None  # since its last event or the last that came, if it has no recorded end
    duration_ms: float | None
    calls: int | None
    unpriced_calls: int | None
    total_tokens: int | None
    cache_read_tokens: int | None
    has_unknown_tokens: bool
    has_unknown_calls: bool
    cost_usd: Decimal | None
    is_lower_bound: bool
    is_assumed: bool
    advisor_usd: Decimal | None
    budget_usd: Decimal | None
    caps: list[Decimal | None]  # in the order that they were set; None where one was removed
    reported_usd: Decimal | None
    reported_by: str | None
    agreement: str
    agreement_note: str
    confirmed_until: datetime | None
    gaps: list[str]
    gap_codes: list[str]
    price_notes: list[str]
    first_seq: int
    last_seq: int
    derived_at: datetime
    errors: list[str]  # the rules of its findings of that severity
    open_alerts: int
    shortfalls: list[Lack]

    @property
    def is_live(self) -> bool:
        return self.silence is not None and self.silence < QUIET_AFTER

    @property
    def real_gaps(self) -> list[str]:
        """In a live trace, what has not ended is only under way."""
        pairs = zip(self.gaps, self.gap_codes, strict=True)
        return [gap for gap, code in pairs if not (self.is_live and code in UNDER_WAY)]

    @property
    def wall_ms(self) -> float:
        start, end = self.started_at, self.last_event_at
        return (end - start) / timedelta(milliseconds=1) if start and end else 0.0


def trace_summary(db: Connection, trace_id: str) -> Summary:
    query = """
        FROM (
            SELECT *, coalesce(_shown(title, title, label), trace_id) AS name,
                CASE WHEN status = 'open' THEN $now - greatest(last_event_at, seen_at) END AS silence,
                array(SELECT usd FROM _caps WHERE trace_id = $trace ORDER BY set_at NULLS FIRST) AS caps,
                array(SELECT rule FROM _findings WHERE trace_id = $trace AND severity = 'error' ORDER BY 1) AS errors,
                (
                    SELECT count(*) FROM _alerts
                    WHERE trace_id = $trace AND NOT is_undecided
                        AND (acknowledged_at IS NULL OR cleared_at IS NULL AND status = 'open')
                ) AS open_alerts,
                EXISTS (FROM _slots WHERE trace_id = $trace AND certainty = 'assumed') AS is_assumed,
                [] AS shortfalls
            FROM _traces JOIN _extents USING (trace_id)
            CROSS JOIN (SELECT max(seen_at) AS seen_at FROM _watched WHERE trace_id = $trace)
            WHERE trace_id = $trace
        )
    """
    found = fetch_records(db, Summary, query, {"trace": trace_id, "now": utc_now()})[0]
    return found._replace(shortfalls=trace_shortfalls(db, trace_id)) if found.is_lower_bound else found


def trace_shortfalls(db: Connection, trace_id: str) -> list[Lack]:
    return [Lack(*row) for row in db.execute(BY_CAUSE.format("shortfalls WHERE trace_id = ?"), [trace_id]).fetchall()]
