"""Cumulative spend over time, against the cap as it moved."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Any

from plotly.graph_objects import Figure

from burnline.present import palette
from burnline.present.charts import figure_of, label, opens_event, wall_clock
from burnline.present.phrases import money
from burnline.present.traces import CATEGORY_NAMES
from burnline.queries.across.running import Alert
from burnline.queries.trace.burn import Burn, Stop

# About how much of the chart a label covers.
_LABEL_WIDTH, _LABEL_HEIGHT = 0.16, 0.08
_HELD = 0.02


def burn_chart(burn: Burn, zone: tzinfo, trace_id: str = "", alerts: Sequence[Alert] = ()) -> Figure:
    """With `trace_id`, a point opens its turn, and the zoom is kept while the trace grows."""
    top = max((sum(totals) for totals in zip(*burn.series.values(), strict=True)), default=0)
    digits = ",.0f" if burn.is_in_tokens else "$,.2f" if float(top) >= 0.1 else "$.4f"
    areas = [area | opens_event(trace_id, [*burn.seqs, *burn.seqs[-1:]]) for area in _areas(burn, zone)]
    labels = _Labels(burn, float(max([top, *(usd or 0 for _, usd in burn.caps)])))
    marks = [*_platform_marks(burn, zone, trace_id, labels), *_alert_marks(burn, zone, alerts, labels)]
    series = [*areas, *_cap_line(burn, zone), *marks]
    return figure_of(
        series,
        hovermode="x unified",
        uirevision=trace_id,
        showlegend=True,
        xaxis={"title": {"text": f"Time ({zone})"}},
        yaxis={
            "tickformat": "~s" if burn.is_in_tokens else digits,
            "hoverformat": digits,
            "rangemode": "tozero",
            "title": {"text": "Tokens" if burn.is_in_tokens else None},
            "automargin": True,
        },
        shapes=[_pause_band(pause, burn.moments[-1], zone) for pause in burn.stops[:200]],
    )


class _Labels:
    """A mark that is too near a labelled one has its words only on hover."""

    def __init__(self, burn: Burn, top: float) -> None:
        self._length, self._top = burn.moments[-1] - burn.moments[0] if burn.moments else timedelta(0), top
        self._taken: list[tuple[datetime, float]] = []

    def of(self, points: list[tuple[datetime, float]], texts: list[str], zone: tzinfo) -> dict[str, Any]:
        shown = [label(text, 24) if self._takes(*point) else "" for point, text in zip(points, texts, strict=True)]
        return {
            "x": wall_clock((at for at, _ in points), zone),
            "y": [height for _, height in points],
            "text": shown,
            "hovertext": list(map(label, texts)),
            "mode": "markers+text",
            "textposition": "top left",
            "cliponaxis": False,
        }

    def _takes(self, at: datetime, height: float) -> bool:
        is_free = all(
            abs(at - other_at) > self._length * _LABEL_WIDTH or abs(height - other) > self._top * _LABEL_HEIGHT
            for other_at, other in self._taken
        )
        self._taken += [(at, height)] * is_free
        return is_free


def _areas(burn: Burn, zone: tzinfo) -> list[dict[str, Any]]:
    # The final total is held a little longer, or a trace's last call would be a step with no width.
    held = [last + (last - burn.moments[0]) * _HELD for last in burn.moments[-1:]]
    areas, moments = [], wall_clock([*burn.moments, *held], zone)
    for index, (series, totals) in enumerate(burn.series.items()):
        thread = "all others" if series.is_rest else series.thread
        shade = palette.THREAD_SHADES[index % len(palette.THREAD_SHADES)]
        colour = palette.CATEGORY[series.category] if thread is None else shade
        areas.append(
            {
                "type": "scatter",
                "name": label(CATEGORY_NAMES[series.category] if thread is None else thread),
                "x": moments,
                "y": list(map(float, [*totals, *totals[-1:]])),
                "mode": "lines",
                "stackgroup": "spend",
                "line": {"width": 0, "shape": "hv", "color": colour},
                "fillcolor": palette.translucent(colour, 0.8),
            }
        )
    return areas


def _cap_line(burn: Burn, zone: tzinfo) -> list[dict[str, Any]]:
    if not burn.caps:
        return []
    moments = [set_at or burn.moments[0] for set_at, _ in burn.caps]
    caps = [None if usd is None else float(usd) for _, usd in burn.caps]
    # Each cap is drawn to where the next begins, so that one which is removed still shows until then.
    ends = [*moments[1:], max(burn.moments[-1], moments[-1])]
    return [
        {
            "type": "scatter",
            "name": "Cap",
            "x": wall_clock((moment for stretch in zip(moments, ends, strict=True) for moment in stretch), zone),
            "y": [cap for cap in caps for _ in range(2)],
            "mode": "lines",
            "line": {"color": palette.BAD, "dash": "dash", "width": 2},
        }
    ]


def _platform_marks(burn: Burn, zone: tzinfo, trace_id: str, labels: _Labels) -> list[dict[str, Any]]:
    marks: list[dict[str, Any]] = []
    if reports := [(at, usd) for at, usd in burn.reports if burn.moments[0] <= at <= burn.moments[-1]]:
        marks.append(
            {
                "type": "scatter",
                "name": "Platform's total",
                "x": wall_clock((at for at, _ in reports), zone),
                "y": [float(usd) for _, usd in reports],
                "mode": "markers",
                "marker": {"symbol": "diamond", "size": 8, "color": "white", "line": {"color": "#333", "width": 1.5}},
            }
        )
    if stops := [each for each in burn.stops if each.spent_usd is not None and not burn.is_in_tokens]:
        notes = [f"{money(each.overshoot_usd)} over" if each.overshoot_usd else "at the cap" for each in stops]
        marks.append(
            {
                "type": "scatter",
                "name": "Budget stop",
                **labels.of(
                    [(each.started_at or burn.moments[-1], float(each.spent_usd or 0)) for each in stops], notes, zone
                ),
                "marker": {"symbol": "circle-open", "size": 15, "color": palette.BAD, "line": {"width": 2}},
            }
            | opens_event(trace_id, [each.seq for each in stops])
        )
    return marks


def _alert_marks(burn: Burn, zone: tzinfo, alerts: Sequence[Alert], labels: _Labels) -> list[dict[str, Any]]:
    """Each on the curve, where that stood when it fired. Those that fired at one point share a mark."""
    by_place = defaultdict[int, list[Alert]](list)
    for each in (each for each in alerts if burn.moments and not each.is_undecided):
        by_place[max(bisect_right(burn.moments, each.fired_at) - 1, 0)].append(each)
    if not by_place:
        return []
    points = [(burn.moments[at], float(sum(totals[at] for totals in burn.series.values()))) for at in by_place]
    names = [", ".join(dict.fromkeys(each.name for each in own)) for own in by_place.values()]
    colours = [palette.GREY if all(each.acknowledged_at for each in own) else palette.BAD for own in by_place.values()]
    marker = {"symbol": "triangle-up", "size": 14, "color": colours}
    return [{"type": "scatter", "name": "Alert", "marker": marker} | labels.of(points, names, zone)]


def _pause_band(pause: Stop, end: datetime, zone: tzinfo) -> dict[str, Any]:
    left, right = wall_clock([pause.started_at or end, pause.ended_at or end], zone)
    fill = palette.translucent(palette.BAD, 0.12)
    return {
        "type": "rect",
        "x0": left,
        "x1": right,
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": fill,
        "line": {"width": 0},
    }
