"""Whose a period's spend was, and why it changed."""

from collections.abc import Sequence

from burnline.present import palette
from burnline.present.budget import CATEGORY_NAMES
from burnline.present.phrases import clip, money, signed_money
from burnline.present.tables import Column, Link, Table
from burnline.queries.review.change import FACTORS, Waterfall
from burnline.queries.review.scope import Scope
from burnline.queries.review.spend import Group, Run, total
from burnline.sql import Row

_NAMES = ("Number of runs", "Tokens per run", "Model mix", "Cache use", "Prices", "Not for tokens")
FACTOR_NAMES = dict(zip(FACTORS, _NAMES, strict=True))


def why_it_changed(steps: Waterfall) -> str:
    if not (steps.before or steps.was_short):
        return "No spend is recorded for the period before, so there is no change to explain."
    if not steps.is_known:
        return "The change is not known, since one period has work and none of it has a price."
    spend, change = "Priced spend" if steps.was_short or steps.is_short else "Spend", steps.now - steps.before
    if not change:
        return f"{spend} did not change."
    cause, owner = steps.largest(steps.parts), steps.largest(steps.by_owner)
    return (
        f"{spend} {'rose' if change > 0 else 'fell'} by {money(abs(change))}. "
        f"The largest cause is {FACTOR_NAMES[cause].lower()} ({signed_money(steps.parts[cause])})"
        + (f", and {clip(owner, 60)} changed most ({signed_money(steps.by_owner[owner])})." if owner else ".")
    )


def breakdown(groups: list[tuple[Group, Group]], scope: Scope, key: str, kept: Row | None = None) -> Table:
    """Each row links to the review narrowed to it, with the `kept` URL parameters."""
    rows, whole = [], total(now for now, _ in groups)
    for now, before in (pair for pair in groups if pair[0].runs or pair[1].usd):
        value, share = now.value or "", now.usd / whole if whole and now.usd is not None else None
        filters = ["=".join(pair) for pair in sorted(scope.filters | {(key, value)})]
        only = " priced" if now.is_short or before.is_short else ""
        row = now._asdict() | {
            "name": value,
            "change": None if now.usd is None else signed_money(now.usd - total([before])) + only,
            "share": share,
            "bar": (0, min(max(float(share), 0), 1)) if share else None,
            "link": Link("review", {"period": scope.period.name, "by": key, "filter": filters, **(kept or {})}),
        }
        if key == "category":
            row |= {"name": CATEGORY_NAMES[value], "colour": palette.CATEGORY[value]}
        rows.append(row)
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


def run_table(runs: Sequence[Run]) -> Table:
    columns = (
        Column("name", "Trace", "name"),
        Column("status", "Status", "status"),
        Column("started_at", "Started", "time"),
        Column("usd", "Counted here", "usd", at_least="is_lower_bound", unknown="unpriced"),
    )
    return Table(columns, [linked(run._asdict()) for run in runs], "No trace has spend in this period.")


def linked(row: Row) -> Row:
    return row | {"link": Link("overview", {"trace": row["trace_id"]})}
