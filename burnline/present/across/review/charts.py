"""A period's spend day by day against its plan, and the waterfall from the period before."""

from itertools import accumulate
from typing import Any

from plotly.graph_objects import Figure

from burnline.model.period import DAY, Period
from burnline.present import palette
from burnline.present.across.review.headline import earlier_title
from burnline.present.across.review.spend import FACTOR_NAMES
from burnline.present.charts import figure_of, label
from burnline.present.phrases import money, signed_money
from burnline.queries.across.review.burn import Burn, Forecast
from burnline.queries.across.review.change import Waterfall
from burnline.queries.across.review.scope import Scope

_DOLLARS = {"tickformat": "$,.4~f", "hoverformat": "$,.2f", "rangemode": "tozero"}


def period_chart(burn: Burn, period: Period, height: int = 380, has_days: bool = True) -> Figure:
    basis = "after discount" if burn.is_discounted else "at list price"
    basis += ", without subscriptions" if burn.plan and burn.subscription_usd else ""
    daily = [float(usd) for usd in burn.daily]
    series = [_line(f"So far, {basis}", burn.days, list(accumulate(daily)), color=palette.BLUE, width=3)]
    if len(daily) == 1:
        series[0]["mode"] = "markers"
    if burn.forecast:
        series += _forecast(burn.forecast, sum(daily[: burn.days.index(burn.forecast.days[0])]))
    if burn.plan:
        planned = [float(burn.plan.usd)] * period.length.days
        series.append(_line("Plan", period.days, planned, color=palette.BAD, dash="dash", width=2))
    edges = [f"{period.first - DAY} 12:00", f"{period.last} 12:00"]
    days = {"type": "date", "range": edges, "tickformat": "%-d %b"}
    if period.length.days < 10:
        days["dtick"] = "D1"
    axes: dict[str, Any] = {"xaxis": days, "yaxis": _DOLLARS, "margin": {"l": 10, "r": 10, "t": 26, "b": 10}}
    if has_days:
        bars = {"type": "bar", "name": "Each day", "x": burn.days, "y": daily, "yaxis": "y2"}
        series.append(bars | {"marker": {"color": palette.translucent(palette.BLUE, 0.6)}})
        axes = {
            "xaxis": days | {"anchor": "y2"},
            "yaxis": _DOLLARS | {"domain": [0.32, 1]},
            "yaxis2": _DOLLARS | {"domain": [0, 0.25], "nticks": 3},
        }
    return figure_of(series, height, hovermode="x unified", uirevision=period.name, showlegend=True, **axes)


def _line(name: str, days: list[Any], totals: list[float], **style: Any) -> dict[str, Any]:
    return {"type": "scatter", "mode": "lines", "name": name, "x": days, "y": totals, "line": style}


def _forecast(ahead: Forecast, until_yesterday: float) -> list[dict[str, Any]]:
    days = [ahead.days[0] - DAY, *ahead.days]
    band = {"fill": "tonexty", "fillcolor": palette.translucent(palette.BLUE, 0.18), "showlegend": False}
    return [
        _line("Low", days, [until_yesterday, *ahead.low], width=0) | {"showlegend": False},
        _line("High", days, [until_yesterday, *ahead.high], width=0) | band,
        _line("Forecast", days, [until_yesterday, *ahead.likely], color=palette.BLUE, dash="dot", width=2),
    ]


def waterfall_chart(steps: Waterfall, scope: Scope) -> Figure:
    ends = money(steps.before, steps.was_short), money(steps.now, steps.is_short)
    parts = {factor: usd for factor, usd in steps.parts.items() if factor != "unrecorded_days" or steps.pace}
    names = [FACTOR_NAMES[factor] for factor in parts]
    levels = [0, *map(float, accumulate(parts.values(), initial=steps.before))]
    room = (max(levels) - min(levels)) * 0.12 or 1  # for the labels, above and below the bars
    series = {
        "type": "waterfall",
        "x": ["Before", *names, "Now"],
        "y": [float(usd) for usd in (steps.before, *parts.values(), steps.now)],
        "measure": ["absolute", *["relative"] * len(parts), "absolute"],
        "text": [label(text) for text in (ends[0], *map(signed_money, parts.values()), ends[1])],
        "hovertext": [scope.period.before().title if steps.pace else earlier_title(scope), *names, scope.period.title],
        "hoverinfo": "text",
        "textposition": "outside",
        "cliponaxis": False,
        "increasing": {"marker": {"color": palette.BAD}},
        "decreasing": {"marker": {"color": palette.GOOD}},
        "totals": {"marker": {"color": palette.BLUE}},
        "connector": {"line": {"color": palette.GREY, "width": 1}},
    }
    return figure_of([series], height=320, yaxis=_DOLLARS | {"range": [min(levels) - room, max(levels) + room]})
