"""A trace's spending, its stops and its reconciliation, as tables and facts."""

from burnline.present import palette
from burnline.present.phrases import UNKNOWN, compact, duration, money, number, percent, plural
from burnline.present.tables import Column, Table, cost_column, node_link, seq_link
from burnline.present.traces import CATEGORY_NAMES, Fact, Tone
from burnline.queries.trace.burn import Pace, Stop
from burnline.queries.trace.spend import CategorySpend, Consultation, Reconciliation, SnapshotCheck
from burnline.queries.trace.summary import Summary
from burnline.sql import Row


def stop_table(trace_id: str, stops: list[Stop]) -> Table:
    columns = (
        Column("started_at", "Stopped", "time"),
        Column("cap_usd", "Cap", "usd"),
        Column("spent_usd", "Spent", "usd"),
        Column("overshoot_usd", "Overshoot", "usd"),
        Column("paused_ms", "Paused for", "duration", unknown="not resumed"),
        Column("next_cap_usd", "Cap moved to", "usd"),
    )
    return Table(columns, [stop._asdict() | {"link": seq_link(trace_id, stop.seq)} for stop in stops])


def category_table(spent: list[CategorySpend]) -> Table:
    rows = [
        each._asdict()
        | {"name": CATEGORY_NAMES[each.category], "colour": palette.CATEGORY[each.category]}
        | {"basis": ", ".join(each.bases), "bar": (0, min(max(float(each.share or 0), 0), 1))}
        for each in spent
    ]
    columns = (
        Column("name", "Spent on", "name"),
        Column("cost_usd", "Cost", "usd"),
        Column("share", "Share", "percent"),
        Column("bar", "", "bar"),
        Column("basis", "Basis"),
    )
    return Table(columns, rows, "Nothing in this trace has a price.")


def consultation_table(trace_id: str, consultations: list[Consultation]) -> Table:
    rows = [
        each._asdict()
        | {"link": seq_link(trace_id, each.seq) or node_link(trace_id, each.node_id)}
        | {"next_step": f"called {each.next_tool or 'no more tools'}"}
        for each in consultations
    ]
    columns = (
        Column("started_at", "Asked", "time"),
        Column("caller", "By", "name"),
        Column("model", "Advisor's model"),
        Column("total_tokens", "Tokens", "tokens", at_least="has_unknown_tokens"),
        cost_column(),
        Column("caller_usd", "At the caller's rate", "usd"),
        Column("premium_usd", "Premium", "usd"),
        Column("next_step", "What the caller did next"),
    )
    return Table(columns, rows)


def pace_facts(trace: Summary, pace: Pace | None) -> list[Fact]:
    if not pace:
        return []
    over = f"over the last {duration(pace.over_ms)}" if trace.is_live else "on average"
    if trace.cost_usd is None:
        return [Fact("Burn rate", f"{compact(float(pace.per_minute))} tokens/min", over)]
    facts = [Fact("Burn rate", f"{money(pace.per_minute, trace.is_lower_bound)}/min", over)]
    if pace.left_usd is not None:
        tone: Tone = "bad" if pace.left_usd < pace.per_minute * 5 else "neutral"
        left = f"{money(pace.left_usd)} left, at this rate"
        facts.append(Fact("Time left to the cap", duration(pace.left_ms), left, tone))
    return facts


def stop_facts(stops: list[Stop]) -> list[Fact]:
    if not stops:
        return []
    overshoot = max((stop.overshoot_usd for stop in stops if stop.overshoot_usd is not None), default=None)
    paused_ms = sum(stop.paused_ms or 0 for stop in stops)
    return [
        Fact("Budget stops", number(len(stops)), f"paused for {duration(paused_ms)}" if paused_ms else "", "bad"),
        Fact("Largest overshoot", money(overshoot, unknown=UNKNOWN)),
    ]


def advisor_facts(trace: Summary, consultations: list[Consultation]) -> list[Fact]:
    if not consultations:
        return []
    premiums = [row.premium_usd for row in consultations if row.premium_usd is not None]
    advisor, cost = trace.advisor_usd, trace.cost_usd
    share = f"{percent(advisor / cost)} of the cost, " if advisor and cost else ""
    is_short = any(row.is_lower_bound for row in consultations)
    return [
        Fact("Advisor", money(advisor, is_short), share + plural(len(consultations), "consultation")),
        Fact("Advisor premium", money(sum(premiums) if premiums else None, unknown=UNKNOWN), "over its callers' rates"),
    ]


def reconciliation_table(trace: Summary, parts: Reconciliation) -> Table:
    """From our priced calls to the platform's figure, and on to the trace's cost."""
    reporter = "The client estimates" if trace.reported_by == "client" else "The platform reports"
    lines = [
        ("Tokens at list price", parts.tokens_usd, None),
        ("Running time and searches", parts.other_usd, None),
        ("Unattributed", parts.unattributed_usd, trace.agreement_note),
        ("Up to the platform's last report", parts.covered_usd if trace.confirmed_until else None, None),
        (reporter, trace.reported_usd, None if parts.unattributed_usd else trace.agreement_note),
        ("Calls since then, at list price", parts.later_usd, None),
    ]
    rows: list[Row] = [{"name": name, "cost_usd": usd, "note": note} for name, usd, note in lines if usd is not None]
    rows.append({"name": "Cost of this trace", "cost_usd": trace.cost_usd, "is_lower_bound": trace.is_lower_bound})
    return Table((Column("name", "Line", "name"), cost_column(label="USD")), rows)


def snapshot_table(snapshots: list[SnapshotCheck]) -> Table:
    rows = [each._asdict() | {"status": "stale" if each.is_stale else None} for each in snapshots]
    columns = (
        Column("taken_at", "Reported at", "time"),
        Column("reported_usd", "Platform", "usd"),
        Column("computed_usd", "Burnline", "usd"),
        Column("difference_usd", "Difference", "usd"),
        Column("reported_tokens", "Platform's tokens", "count"),
        Column("placed_tokens", "Burnline's tokens", "count"),
        Column("status", "", "status", unknown=""),
    )
    return Table(columns, rows)
