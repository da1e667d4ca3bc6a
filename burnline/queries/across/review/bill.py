"""From traced spend to the bill. Its days are UTC, and it has no tags, so a review's zone and filters do not apply."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import NamedTuple

from burnline.billing.accounting import bridged_sql
from burnline.model.cents import apportion
from burnline.model.period import DAY, Period, midnight
from burnline.sql import Connection, Row, fetch_records, fetch_value

CAUSES = ("traced", "not_on_bill", "not_yet_billed", "untraced", "other_products", "price", "discount")
MOST_SESSIONS = 1000
_DAYS = "day >= CAST($first AS DATE) AND day < CAST($after_last AS DATE)"


class BillDay(NamedTuple):
    day: date
    origin: str
    as_of: datetime
    is_whole: bool
    is_final: bool


class BridgeRow(NamedTuple):
    day: date
    model: str | None  # or another kind of charge
    cause: str
    reason: str | None
    usd: Decimal


class BilledSession(NamedTuple):
    trace_id: str
    title: str | None
    is_recorded: bool
    first_day: date
    usd: Decimal
    sessions: int  # in all, of which only the most expensive are listed


@dataclass(frozen=True)
class Bridge:
    period: Period
    days: list[BillDay]
    rows: list[BridgeRow]
    billed: dict[date, Decimal]
    has_list_prices: bool
    unpriced_lines: int  # of a token file
    unpriced_calls: int

    @property
    def billed_usd(self) -> Decimal:
        return sum(self.billed.values(), Decimal(0))

    @property
    def lines(self) -> dict[str, Decimal]:
        """In cents that add up to the bill."""
        return dict(zip(CAUSES, apportion([self.exactly(cause) for cause in CAUSES], self.billed_usd), strict=True))

    @property
    def coverage(self) -> Decimal | None:
        """The share of the bill, at its list prices and without other products, that traces explain."""
        listed = self.billed_usd - self.exactly("discount") - self.exactly("other_products")
        return 1 - self.exactly("untraced") / listed if listed > 0 else None

    def exactly(self, cause: str) -> Decimal:
        return sum((row.usd for row in self.rows if row.cause == cause), Decimal(0))

    def summed_by(self, field: str, cause: str) -> dict[object, Decimal]:
        sums = defaultdict[object, Decimal](Decimal)
        for row in self.rows:
            if row.cause == cause:
                sums[getattr(row, field)] += row.usd
        return dict(zip(sums, apportion(list(sums.values()), self.lines[cause]), strict=True))


def utc_bounds(first: date, last: date) -> Row:
    return {"first": midnight(first, UTC), "after_last": midnight(last + DAY, UTC)}


def bill_days(db: Connection, period: Period) -> list[BillDay]:
    return fetch_records(
        db, BillDay, f"FROM bill_days WHERE {_DAYS} ORDER BY day", utc_bounds(period.first, period.last)
    )


def days_not_final(period: Period, days: list[BillDay]) -> int:
    """A day with no bill is one of them."""
    return len(period.days) - sum(day.is_final for day in days)


def last_billed_day(db: Connection) -> date | None:
    ((day,),) = db.execute("SELECT max(day) FROM bill").fetchall()
    return day if isinstance(day, date) else None


def bridge(db: Connection, period: Period) -> Bridge:
    bounds = utc_bounds(period.first, period.last)
    query = f"""{bridged_sql()}
        SELECT day, model, cause, reason, sum(usd) FROM bridged GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
    """
    rows = [BridgeRow(*row) for row in db.execute(query, bounds).fetchall()]
    query = f"""
        SELECT day, coalesce(sum(billed_usd), 0), count(list_usd) = count(billed_usd), count(*) - count(billed_usd)
        FROM bill WHERE {_DAYS} GROUP BY day ORDER BY day
    """
    days = db.execute(query, bounds).fetchall()
    billed = {day: usd for day, usd, _, _ in days}
    query = "SELECT sum(calls) FROM spend_slots WHERE slot >= $first AND slot < $after_last AND certainty = 'unpriced'"
    unpriced = sum(row[3] for row in days), fetch_value(db, query, bounds) or 0
    return Bridge(period, bill_days(db, period), rows, billed, all(row[2] for row in days), *unpriced)


def sessions_in(db: Connection, period: Period, cause: str) -> list[BilledSession]:
    """Those behind a line of the bridge, largest first."""
    query = f"""{bridged_sql()}
        SELECT trace_id, min(day), sum(usd), count(*) OVER () FROM bridged WHERE cause = $cause AND trace_id IS NOT NULL
        GROUP BY trace_id HAVING abs(sum(usd)) >= 0.000001 ORDER BY abs(sum(usd)) DESC, trace_id LIMIT {MOST_SESSIONS}
    """
    rows = db.execute(query, utc_bounds(period.first, period.last) | {"cause": cause}).fetchall()
    query = "SELECT trace_id, title FROM all_traces WHERE list_contains($traces, trace_id)"
    titles = dict(db.execute(query, {"traces": [row[0] for row in rows]}).fetchall()) if rows else {}
    return [BilledSession(row[0], titles.get(row[0]), row[0] in titles, *row[1:]) for row in rows]


def unrecorded_sessions(db: Connection, period: Period) -> list[BilledSession]:
    """With what they were billed, largest first. A session that was recorded in another period is left out."""
    query = f"""
        SELECT trace_id, NULL, false, min(day), sum(billed_usd), count(*) OVER () FROM bill
        WHERE day >= $from_day AND day <= $to_day AND trace_id IS NOT NULL
            AND trace_id NOT IN (SELECT trace_id FROM all_traces)
        GROUP BY trace_id ORDER BY sum(billed_usd) DESC, trace_id LIMIT {MOST_SESSIONS}
    """
    return [
        BilledSession(*row) for row in db.execute(query, {"from_day": period.first, "to_day": period.last}).fetchall()
    ]
