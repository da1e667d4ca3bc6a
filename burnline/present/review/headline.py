"""What was spent, against the plan and the period before, how sure that is, and whose it was."""

from decimal import Decimal

from burnline.present import palette
from burnline.present.budget import CATEGORY_NAMES
from burnline.present.phrases import UNKNOWN, compact, money, percent, plural, signed_money
from burnline.present.review.burn import Burn
from burnline.present.review.change import Waterfall
from burnline.present.review.scope import Scope, value_sql
from burnline.present.tables import Column, Link, Table
from burnline.present.traces import Fact, Tone
from burnline.sql import Connection, Row, fetch_rows, fetch_value

_CERTAINTIES: dict[str, tuple[str, Tone]] = {
    "confirmed": ("Confirmed by the platform", "good"),
    "computed": ("Computed", "neutral"),
    "assumed": ("Assumed", "warning"),
}


def headline(db: Connection, scope: Scope, burn: Burn, waterfall: Waterfall) -> list[Fact]:
    is_short = burn.is_short
    runs = plural(fetch_value(db, "SELECT count(*) FROM review_runs"), "run")
    spent = money(None if burn.is_unknown else burn.list_usd, is_short)
    facts = [Fact("Spent, at list price", spent, runs + (" so far" if scope.is_under_way else ""))]
    if burn.discounted_usd != burn.list_usd:
        facts.append(Fact("After discount", money(burn.discounted_usd, is_short), "other figures are at list price"))
    facts.append(_against_plan(burn))
    facts.append(_against_before(scope, burn, waterfall))
    if ahead := burn.forecast:
        label = "Forecast, after discount" if burn.is_discounted else "Forecast"
        tone: Tone = "bad" if burn.status in ("exceeded", "forecast_over") else "neutral"
        facts.append(
            Fact(label, money(ahead.likely[-1], is_short), f"{money(ahead.low[-1])} to {money(ahead.high[-1])}", tone)
        )
    return facts


def _against_before(scope: Scope, burn: Burn, waterfall: Waterfall) -> Fact:
    label, before, was_short = "Against the period before", waterfall.before, waterfall.was_short
    if not before:
        return Fact(label, UNKNOWN, f"nothing priced in {scope.period.before().title}")
    earlier = f"{money(before, was_short)} {'' if scope.is_under_way else 'in '}{scope.earlier_title}"
    if burn.is_unknown:
        return Fact(label, "unknown", earlier)
    change, only = burn.list_usd - before, "; priced spend only" if was_short or burn.is_short else ""
    return Fact(label, f"{change / before:+,.0%}".replace("-", "−"), f"{signed_money(change)}, from {earlier}{only}")


def _against_plan(burn: Burn) -> Fact:
    if burn.plan is None:
        return Fact("Against plan", UNKNOWN, "no plan is set for this")
    share, detail = float(burn.spent / burn.plan.usd) if burn.plan.usd else None, f"of {burn.plan.amount}"
    if day := burn.runs_out_on:
        detail += f"; {'ran' if burn.status == 'exceeded' else 'runs'} out on {day.day} {day:%B}"
    if burn.is_unknown or burn.warnings:
        return Fact("Against plan", "unknown", detail)
    used = ("at least " if burn.is_short else "") + percent(share)
    return Fact("Against plan", used, detail, "bad" if burn.status == "exceeded" else "neutral", share)


def certainty(db: Connection, burn: Burn) -> list[Fact]:
    query = "SELECT certainty, sum(usd) AS usd, sum(total_tokens) AS tokens FROM review_spend WHERE is_now GROUP BY 1"
    parts = {row["certainty"]: row for row in fetch_rows(db, query)}
    facts = []
    for key, (label, tone) in _CERTAINTIES.items():
        usd = parts[key]["usd"] if key in parts else Decimal(0)
        share = f" ({percent(usd / burn.list_usd)})" if usd and burn.list_usd else ""
        facts.append(Fact(key, label, money(usd) + share, tone if usd else "neutral"))
    unpriced = (
        f"{plural(burn.unpriced_calls, 'call')}, {compact(parts['unpriced']['tokens'])} tokens"
        if "unpriced" in parts
        else "nothing"
    )
    facts.append(Fact("unpriced", "Unpriced", unpriced, "warning" if "unpriced" in parts else "neutral"))
    if burn.gaps:
        facts.append(Fact("gaps", "Not counted", " ".join(burn.gaps), "warning"))
    return facts


def breakdown(db: Connection, scope: Scope, key: str, kept: dict[str, str] | None = None) -> Table:
    """Each row links to the review narrowed to it, with the `kept` URL parameters."""
    values: Row = {}
    rows = fetch_rows(
        db,
        f"""
        SELECT {value_sql(key, values)} AS value,
            count(DISTINCT trace_id) FILTER (is_now) AS runs,
            sum(review_spend.total_tokens) FILTER (is_now) AS total_tokens,
            bool_or(is_now AND review_spend.is_short) AS is_short,
            bool_or(review_spend.is_short) AS is_either_short,
            coalesce(sum(usd) FILTER (is_now), CASE WHEN runs = 0 THEN 0 END) AS usd,
            coalesce(sum(review_spend.usd) FILTER (NOT is_now), 0) AS usd_before
        FROM review_spend JOIN _traces USING (trace_id)
        GROUP BY 1 HAVING runs > 0 OR usd_before <> 0 ORDER BY usd DESC NULLS LAST, value
        """,
        values,
    )
    whole = sum(row["usd"] or 0 for row in rows)
    for row in rows:
        share = row["usd"] / whole if whole and row["usd"] is not None else None
        row |= {"name": row["value"], "share": share, "bar": (0, min(max(float(share), 0), 1)) if share else None}
        only = " priced" if row["is_either_short"] else ""
        row["change"] = None if row["usd"] is None else signed_money(row["usd"] - row["usd_before"]) + only
        row["link"] = scope.link(key, (key, row["value"]), kept or {})
        if key == "category":
            row |= {"name": CATEGORY_NAMES[row["value"]], "colour": palette.CATEGORY[row["value"]]}
    columns = (
        Column("name", key.capitalize(), "name"),
        Column("runs", "Runs", "count"),
        Column("total_tokens", "Tokens", "tokens"),
        Column("usd", "Cost", "usd", at_least="is_short", unknown="unpriced"),
        Column("change", "Change", "change"),
        Column("share", "Share", "percent"),
        Column("bar", "", "bar"),
    )
    return Table(columns, rows, "Nothing was spent in this period.")


def run_table(db: Connection, offset: int, limit: int) -> tuple[Table, int]:
    """One page of the traces behind the headline, dearest first, and how many there are."""
    query = """
        SELECT *, count(*) OVER () AS total FROM review_runs
        ORDER BY period_usd DESC NULLS LAST, name, trace_id LIMIT ? OFFSET ?
    """
    rows = linked(fetch_rows(db, query, [limit, offset]))
    columns = (
        Column("name", "Trace", "name"),
        Column("status", "Status", "status"),
        Column("started_at", "Started", "time"),
        Column("period_usd", "Counted here", "usd", at_least="is_lower_bound", unknown="unpriced"),
    )
    return Table(columns, rows, "No trace has spend in this period."), rows[0]["total"] if rows else 0


def linked(runs: list[Row]) -> list[Row]:
    return [run | {"link": Link("overview", {"trace": run["trace_id"]})} for run in runs]
