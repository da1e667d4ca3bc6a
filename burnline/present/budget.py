"""Where a trace's money went, against its cap and against what the platform reported."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Literal

from burnline.present import palette
from burnline.present.phrases import UNKNOWN, compact, duration, money, number, percent, plural
from burnline.present.tables import Column, Link, Table, cost_column
from burnline.present.traces import Fact, Tone
from burnline.sql import Connection, Row, fetch_rows, fetch_value, sql_beside

Stacking = Literal["category", "thread"]
STACKINGS: tuple[Stacking, ...] = ("category", "thread")

CATEGORY_NAMES = {
    "agent": "Agents",
    "advisor": "Advisor",
    "grader": "Grader",
    "web_search": "Web searches",
    "runtime": "Running time",
    "unattributed": "Unattributed",
}

_MOST_STEPS = 600
_MOST_THREADS = 7
_RATE_WINDOW = timedelta(minutes=5)


@dataclass(frozen=True)
class Burn:
    """Running totals. With no price they are tokens, and there is no cap to draw them against."""

    is_in_tokens: bool
    moments: list[datetime]
    series: dict[str, list[float]]
    caps: list[Row]
    snapshots: list[Row]
    pauses: list[Row]
    end: datetime | None


def burn(db: Connection, trace: Row, stacking: Stacking = "category", in_tokens: bool = False) -> Burn:
    trace_id, in_tokens = trace["trace_id"], in_tokens or trace["cost_usd"] is None
    steps = fetch_rows(
        db,
        sql_beside(__file__, "burn.sql"),
        {
            "trace": trace_id,
            "in_tokens": in_tokens,
            "by_thread": stacking == "thread",
            "steps": _MOST_STEPS,
            "threads": _MOST_THREADS,
        },
    )
    moments = sorted(
        {step["moment"] for step in steps} | set(filter(None, [trace["started_at"], trace["last_event_at"]]))
    )
    amounts: dict[str, dict[datetime, Decimal]] = {}
    for step in steps:
        amounts.setdefault(step["series"], {})[step["moment"]] = step["amount"]
    series = {}
    for name, added in amounts.items():
        total = Decimal(0)
        series[name] = [float(total := total + added.get(moment, 0)) for moment in moments]
    caps = fetch_rows(db, "SELECT set_at, usd FROM _caps WHERE trace_id = ? ORDER BY set_at NULLS FIRST", [trace_id])
    reports = fetch_rows(
        db, "FROM _snapshots WHERE trace_id = ? AND taken_at IS NOT NULL ORDER BY taken_at, seq", [trace_id]
    )
    # Thinned from the end, so that the last report is always drawn.
    reports = reports[:: -(len(reports) // _MOST_STEPS + 1)][::-1]
    end = moments[-1] if moments else None
    return Burn(
        in_tokens, moments, series, [] if in_tokens else caps, [] if in_tokens else reports, pauses(db, trace_id), end
    )


def pauses(db: Connection, trace_id: str) -> list[Row]:
    return fetch_rows(db, "FROM _stops WHERE trace_id = ? ORDER BY started_at", [trace_id])


def pause_table(stops: list[Row]) -> Table:
    columns = (
        Column("started_at", "Stopped", "time"),
        Column("cap_usd", "Cap", "usd"),
        Column("spent_usd", "Spent", "usd"),
        Column("overshoot_usd", "Overshoot", "usd"),
        Column("paused_ms", "Paused for", "duration", unknown="not resumed"),
        Column("next_cap_usd", "Cap moved to", "usd"),
    )
    return Table(columns, stops, "It never stopped at a cap.")


def category_table(db: Connection, trace: Row) -> Table:
    rows = fetch_rows(
        db,
        """
        SELECT category, sum(usd) AS cost_usd, string_agg(DISTINCT basis, ', ' ORDER BY basis) AS basis,
            max(note) FILTER (category = 'unattributed') AS note
        FROM _rows_of(_spend, ?) GROUP BY category ORDER BY list_position(?, category)
        """,
        [trace["trace_id"], list(CATEGORY_NAMES)],
    )
    for row in rows:
        share = row["cost_usd"] / trace["cost_usd"] if trace["cost_usd"] else None
        row |= {"name": CATEGORY_NAMES[row["category"]], "share": share, "colour": palette.CATEGORY[row["category"]]}
        row["bar"] = (0, min(max(float(share or 0), 0), 1))
    columns = (
        Column("name", "Spent on", "name"),
        Column("cost_usd", "Cost", "usd"),
        Column("share", "Share", "percent"),
        Column("bar", "", "bar"),
        Column("basis", "Basis"),
    )
    return Table(columns, rows, "Nothing in this trace has a price.")


def consultation_table(db: Connection, trace_id: str) -> Table:
    rows = fetch_rows(db, sql_beside(__file__, "consultations.sql"), {"trace": trace_id})
    for row in rows:
        row["link"] = Link("threads", {"trace": trace_id, "node": row["node_id"]})
    columns = (
        Column("started_at", "Asked", "time"),
        Column("caller", "By", "name"),
        Column("model", "Advisor's model"),
        Column("total_tokens", "Tokens", "tokens"),
        cost_column(),
        Column("caller_usd", "At the caller's rate", "usd"),
        Column("premium_usd", "Premium", "usd"),
        Column("next_step", "What the caller did next"),
    )
    return Table(columns, rows, "No advisor was consulted.")


def pace_facts(db: Connection, trace: Row) -> list[Fact]:
    """How fast it spends: over the last minutes while it is live, else on average."""
    is_live, start, end = trace["activity"] == "live", trace["started_at"], trace["last_event_at"]
    if not start or end <= start:
        return []
    since = max(start, end - _RATE_WINDOW) if is_live else start
    minutes = Decimal((end - since).total_seconds()) / 60
    over = f"over the last {duration(float(minutes) * 60_000)}" if is_live else "on average"
    within = "WHERE spent_at BETWEEN ? AND ?", [trace["trace_id"], since, end]
    if trace["cost_usd"] is None:
        tokens = fetch_value(db, f"SELECT sum(total_tokens) FROM _rows_of(_usage, ?) {within[0]}", within[1]) or 0
        return [Fact("Burn rate", f"{compact(tokens / float(minutes))} tokens/min", over)]
    rate = (fetch_value(db, f"SELECT sum(usd) FROM _rows_of(_spend, ?) {within[0]}", within[1]) or 0) / minutes
    facts = [Fact("Burn rate", f"{money(rate, trace['is_lower_bound'])}/min", over)]
    if trace["budget_usd"] is not None and is_live:
        left = max(trace["budget_usd"] - trace["cost_usd"], 0)
        time_left = duration(float(left / rate) * 60_000) if rate > 0 else UNKNOWN
        tone: Tone = "bad" if left < rate * 5 else "neutral"
        facts.append(Fact("Time left to the cap", time_left, f"{money(left)} left, at this rate", tone))
    return facts


def stop_facts(stops: list[Row]) -> list[Fact]:
    if not stops:
        return []
    overshoot = max((stop["overshoot_usd"] for stop in stops if stop["overshoot_usd"] is not None), default=None)
    paused_ms = sum(stop["paused_ms"] or 0 for stop in stops)
    return [
        Fact("Budget stops", number(len(stops)), f"paused for {duration(paused_ms)}" if paused_ms else "", "bad"),
        Fact("Largest overshoot", money(overshoot, unknown=UNKNOWN)),
    ]


def advisor_facts(trace: Row, consultations: Table) -> list[Fact]:
    if not consultations.rows:
        return []
    premiums = [row["premium_usd"] for row in consultations.rows if row["premium_usd"] is not None]
    advisor, cost = trace["advisor_usd"], trace["cost_usd"]
    share = f"{percent(advisor / cost)} of the cost, " if advisor and cost else ""
    is_short = any(row["is_lower_bound"] for row in consultations.rows)
    return [
        Fact("Advisor", money(advisor, is_short), share + plural(len(consultations.rows), "consultation")),
        Fact("Advisor premium", money(sum(premiums) if premiums else None, unknown=UNKNOWN), "over its callers' rates"),
    ]


def reconciliation_table(db: Connection, trace: Row) -> Table:
    """From our priced calls to the platform's figure, and on to the trace's cost."""
    (parts,) = fetch_rows(
        db,
        """
        SELECT
            sum(usd) FILTER (category IN ('agent', 'advisor', 'grader') AND is_covered) AS calls,
            sum(usd) FILTER (category IN ('runtime', 'web_search') AND is_covered) AS other,
            sum(usd) FILTER (category = 'unattributed') AS unattributed,
            sum(usd) FILTER (NOT is_covered AND category <> 'unattributed') AS later
        FROM (SELECT *, coalesce(spent_at <= ?, true) AS is_covered FROM _rows_of(_spend, ?))
        """,
        [trace["confirmed_until"], trace["trace_id"]],
    )
    is_confirmed = trace["confirmed_until"] is not None
    covered = sum(parts[key] or 0 for key in ("calls", "other", "unattributed"))
    reporter = "The client estimates" if trace["reported_by"] == "client" else "The platform reports"
    lines = [
        ("Tokens at list price", parts["calls"], None),
        ("Running time and searches", parts["other"], None),
        ("Unattributed", parts["unattributed"], trace["agreement_note"]),
        ("Up to the platform's last report", covered if is_confirmed else None, None),
        (reporter, trace["reported_usd"], None if parts["unattributed"] else trace["agreement_note"]),
        ("Calls since then, at our price", parts["later"], None),
    ]
    rows: list[Row] = [{"name": name, "cost_usd": usd, "note": note} for name, usd, note in lines if usd is not None]
    rows.append(
        {"name": "Cost of this trace", "cost_usd": trace["cost_usd"], "is_lower_bound": trace["is_lower_bound"]}
    )
    return Table((Column("name", "Line", "name"), cost_column(label="USD")), rows)


def snapshot_table(db: Connection, trace_id: str) -> Table:
    rows = fetch_rows(
        db,
        """
        SELECT *, reported_usd - computed_usd AS difference_usd, CASE WHEN is_stale THEN 'stale' END AS status
        FROM _snapshots WHERE trace_id = ? ORDER BY taken_at, seq
        """,
        [trace_id],
    )
    columns = (
        Column("taken_at", "Reported at", "time"),
        Column("reported_usd", "Platform", "usd"),
        Column("computed_usd", "Ours", "usd"),
        Column("difference_usd", "Difference", "usd"),
        Column("reported_tokens", "Platform's tokens", "count"),
        Column("placed_tokens", "Our tokens", "count"),
        Column("status", "", "status", unknown=""),
    )
    return Table(columns, rows, "The platform reported no totals in this recording.")
