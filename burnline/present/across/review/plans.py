"""How each plan stands, and what makes a period's total doubtful."""

from collections.abc import Iterable
from dataclasses import replace

from burnline.model.shortfalls import Shortfall
from burnline.present.across.review.tabs import Place
from burnline.present.data import exactness
from burnline.present.phrases import clip, digits_apart, exact_money, money, plural
from burnline.present.shortfalls import shortfall_sentence
from burnline.present.tables import Column, Table
from burnline.present.verdict import Code, Reason
from burnline.queries.across.review.burn import Burn
from burnline.queries.across.review.filters import Unmatched
from burnline.queries.across.review.gaps import PeriodGap
from burnline.queries.shortfalls import Lack
from burnline.settings.tables import Plan

_GAPS = {
    "unreadable": "{traces} could not be worked out, and may belong to any period.",
    "undated": "Spend{usd} in {traces} has no time, and may belong to any period.",
    "silent": "Nothing has come from {traces} for days, or ever, so that spend is absent.",
    "skipped": "Something from {traces} was refused or skipped, and may belong to any period. Sources lists it.",
}


def doubt(about: PeriodGap | Unmatched) -> str:
    if isinstance(about, Unmatched):
        wanted = " and ".join(f"{key}={value}" for key, value in sorted(about.filters))
        hint = f" Did you mean {about.closest}?" if about.closest else ""
        return f"No trace in the store has {wanted}.{hint}" if wanted else "The store holds no trace."
    named = ", ".join(clip(each, 60) for each in (about.first_id, about.second_id) if each)
    more = f" and {about.traces - 2:,} more" if about.traces > 2 else ""
    usd = f" of {money(about.usd, about.is_short)}" if about.usd else ""
    counted = plural(about.traces, "sender" if about.code in ("silent", "skipped") else "trace")
    return _GAPS[about.code].format(traces=f"{counted} ({named}{more})", usd=usd)


def causes(lacks: Iterable[Lack]) -> list[str]:
    return [shortfall_sentence(each, with_traces=True) for each in lacks]


def _doubts(burn: Burn) -> list[str]:
    return [*map(doubt, burn.unmatched), *causes(burn.shortfalls), *map(doubt, burn.gaps)]


def amount(plan: Plan) -> str:
    return exact_money(plan.usd) + (" after discount" if plan.is_discounted else "")


def plan_table(burns: list[Burn], place: Place) -> Table:
    """A row opens the spend that counts against its plan."""
    rows = [
        {
            "name": each.plan.name,
            "note": " ".join(_doubts(each)),
            "basis": "discounted" if each.is_discounted else "list",
            "plan_usd": each.plan.usd,
            "spent_usd": None if each.is_unknown else each.spent,
            "is_short": each.is_short,
            "forecast_usd": each.forecast.likely[-1] if each.forecast else None,
            "runs_out_on": each.runs_out_on,
            "status": each.status,
            "link": replace(place, scope=replace(place.scope, filters=each.plan.filters)).link("spend"),
        }
        for each in burns
        if each.plan
    ]
    columns = (
        Column("name", "Plan", "name"),
        Column("status", "Status", "status"),
        Column("basis", "Prices"),
        Column("plan_usd", "Planned", "usd"),
        Column("spent_usd", "Spent", "usd", at_least="is_short", unknown="unpriced"),
    )
    later = (Column("forecast_usd", "Forecast", "usd", at_least="is_short"), Column("runs_out_on", "Runs out on"))
    filled = [column for column in later if any(row[column.key] is not None for row in rows)]
    return Table([*columns, *filled], rows, "No plan covers this period.")


def plan_reason(burn: Burn, period: str) -> Reason:
    assert burn.plan
    code = {"within_plan": Code.passed, "undecided": Code.no_verdict}.get(burn.status, Code.needs_attention)
    spent = money(burn.spent, burn.is_short, digits=digits_apart(burn.spent, burn.plan.usd))
    parts = [
        f"spent {spent} of {amount(burn.plan)}",
        *([f"forecast {money(burn.forecast.likely[-1])}"] if burn.forecast else []),
        *([f"out on {burn.runs_out_on}"] if burn.runs_out_on else []),
    ]
    sentence = f"{period}, {burn.plan.name}: {burn.status.replace('_', ' ')}; {', '.join(parts)}"
    doubts = " ".join(_doubts(burn))
    figures = {"plan": burn.plan.name, "status": burn.status, "plan_usd": burn.plan.usd, "spent_usd": burn.spent}
    return Reason(
        code, f"{sentence}. {doubts}" if doubts else sentence, figures | exactness({"spent_usd": burn.is_short})
    )


def csv_shortfall(burn: Burn) -> str | None:
    calls = f": they leave out {plural(burn.unpriced_calls, 'call')} with no price" if burn.unpriced_calls else ""
    others = causes(each for each in burn.shortfalls if each.cause != Shortfall.unpriced)
    return " ".join([f"The spend rows fall short{calls}.", *others, *map(doubt, burn.gaps)]) if burn.is_short else None
