"""Whose a period's spend was, and why it changed."""

from collections.abc import Sequence
from decimal import Decimal

from burnline.model.cents import CENT
from burnline.present import palette
from burnline.present.across.review.tabs import Place
from burnline.present.phrases import clip, money, signed_money
from burnline.present.tables import Column, Link, Table
from burnline.present.traces import CATEGORY_NAMES
from burnline.queries.across.review.change import FACTORS, Waterfall
from burnline.queries.across.review.scope import NOT_SET
from burnline.queries.across.review.spend import Group, Run, total
from burnline.sql import Row

_NAMES = (
    "Days not recorded",
    "Number of runs",
    "Mix of work",
    "Tokens per run",
    "Model mix",
    "Cache use",
    "Prices",
    "Searches and running time",
)
FACTOR_NAMES = dict(zip(FACTORS, _NAMES, strict=True))


def why_it_changed(steps: Waterfall) -> str:
    if not (steps.before or steps.was_short):
        return "No spend is recorded for the period before, so there is no change to explain."
    if not steps.is_known:
        return "The change is not known, since one period has work and none of it has a price."
    spend, change = "Priced spend" if steps.was_short or steps.is_short else "Spend", steps.now - steps.baseline
    if pace := steps.pace:
        spend = f"Against the pace since the store began on {pace.first_day.day} {pace.first_day:%B}, {spend.lower()}"
    if abs(change) < _least(steps) and (steps.pace or not change):
        return f"{spend} did not change."
    cause, owner = steps.largest(_causes(steps)), steps.largest(steps.by_owner)
    return (
        f"{spend} {'rose' if change > 0 else 'fell'} by {money(abs(change))}. "
        f"The largest cause is {FACTOR_NAMES[cause].lower()} ({signed_money(steps.parts[cause])})"
        + (f", and {clip(owner, 60)} changed most ({signed_money(steps.by_owner[owner])})." if owner else ".")
    )


def _least(steps: Waterfall) -> Decimal:
    """What is worth naming: half a cent, or less where the whole is only cents."""
    return min(CENT / 2, max(steps.now, steps.baseline) / 200) or CENT


def _causes(steps: Waterfall) -> dict[str, Decimal]:
    return {factor: usd for factor, usd in steps.parts.items() if factor != "unrecorded_days"}


def factor_bars(steps: Waterfall) -> list[Row]:
    """Each factor that moved spend, with its stretch of a scale that has the falls to the left of the rises."""
    parts = {factor: usd for factor, usd in _causes(steps).items() if abs(usd) >= _least(steps)}
    least, most = min([Decimal(0), *parts.values()]), max([Decimal(0), *parts.values()])
    return [
        {
            "name": FACTOR_NAMES[factor],
            "figure": signed_money(usd),
            "bar": [float((edge - least) / (most - least)) for edge in sorted((Decimal(0), usd))],
            "colour": palette.BAD if usd > 0 else palette.GOOD,
        }
        for factor, usd in parts.items()
    ]


def owner_bars(owners: list[tuple[Group, Group]]) -> list[Row]:
    shown = [now for now, _ in owners if now.runs][:5]
    most = max((now.usd or 0 for now in shown), default=0)
    return [
        {
            "name": now.value or NOT_SET,
            "figure": money(now.usd, now.is_short),
            "bar": (0, float(now.usd / most)) if now.usd and now.usd > 0 else None,
            "colour": palette.BLUE,
        }
        for now in shown
    ]


def breakdown(
    groups: list[tuple[Group, Group]], key: str | None, place: Place, steps: Waterfall | None = None
) -> Table:
    """Each row links to the spend narrowed to it. With no key, a row is an agent or a workflow."""
    rows, whole, has_before = (
        [],
        total(now for now, _ in groups),
        bool(steps) or any(before.runs for _, before in groups),
    )
    for now, before in (pair for pair in groups if pair[0].runs or pair[1].usd):
        own_key = key or ("workflow" if (now if now.runs else before).is_workflow else "agent")
        change = steps.by_owner.get(now.value, Decimal(0)) if steps else total([now]) - total([before])
        value, share = now.value or ("" if key else NOT_SET), now.usd / whole if whole and now.usd is not None else None
        row = now._asdict() | {
            "name": value,
            "change": None if now.usd is None else change,
            "only": "priced spend only" if now.usd is not None and (now.is_short or before.is_short) else "",
            "share": share,
            "bar": (0, min(max(float(share), 0), 1)) if share else None,
            "link": place.only(own_key, value).link("spend", by=own_key),
        }
        if key == "category":
            row |= {"name": CATEGORY_NAMES[value], "colour": palette.CATEGORY[value]}
        rows.append(row)
    columns = (
        Column("name", key.capitalize() if key else "Agent or workflow", "name"),
        Column("runs", "Runs", "count"),
        Column("total_tokens", "Tokens", "tokens", at_least="has_unknown_tokens"),
        Column("usd", "Cost", "usd", at_least="is_short", unknown="unpriced"),
        *([Column("change", "Change", "change", detail="only")] if has_before else []),
        Column("share", "Share", "percent"),
        Column("bar", "", "bar"),
    )
    return Table(columns, rows, "Nothing was spent in this period.")


def run_table(runs: Sequence[Run], label: str = "Most expensive runs", page: str = "overview") -> Table:
    columns = (
        Column("name", label, "name"),
        Column("status", "Status", "status"),
        Column("started_at", "Started", "time"),
        Column("usd", "Cost in this period", "usd", at_least="is_lower_bound", unknown="unpriced"),
    )
    return Table(columns, [linked(run._asdict(), page) for run in runs], "No trace has spend in this period.")


def linked(row: Row, page: str = "overview") -> Row:
    return row | {"link": Link(page, {"trace": row["trace_id"]})}
