"""A lane for each thread, the critical path through them, and how many worked at once."""

from datetime import datetime, timedelta, tzinfo
from typing import Any

from plotly.graph_objects import Figure

from burnline.present import palette
from burnline.present.charts.style import figure_of, label, opens_event, wall_clock
from burnline.present.phrases import duration
from burnline.present.time_use import CAUSES
from burnline.present.timeline import Timeline
from burnline.queries.calls import Prompt
from burnline.queries.nodes import Node
from burnline.queries.time_use import Span

_LANE_PIXELS = 22
_AT_ONCE_PIXELS = 80
_MARGIN_PIXELS = 110
_BAR_NAMES = {"phase": "Run, phase or step", "delegated": "Waiting for a thread"} | CAUSES | {"gate": "Gate check"}
_MOMENTS = {
    "gate": ("Gate check", "diamond", palette.TIME["gate"]),
    "handoff": ("Hand-off", "triangle-down", palette.GREY),
    "compaction": ("Compaction", "bowtie", palette.PINK),
    "interrupt": ("Interrupt", "square", palette.WARNING),
    "clamp": ("Clamped label", "square", palette.WARNING),
    "error": ("Error", "x", palette.BAD),
}


def timeline_chart(timeline: Timeline, zone: tzinfo, revision: str) -> Figure:
    (origin,) = wall_clock([timeline.start], zone)
    lane_of = {lane.node_id: number for number, lane in enumerate(timeline.lanes)}

    def at(milliseconds: float) -> datetime:
        return origin + timedelta(milliseconds=milliseconds)

    def placed(spans: list[Span], name: str) -> dict[str, Any]:
        return {
            "name": name,
            "y": [lane_of[span.node_id] for span in spans],
            "hovertext": [_hover(span, name, at(span.start)) for span in spans],
            "hoverinfo": "text",
        } | opens_event(timeline.trace_id, [span.seq for span in spans])

    def bars(spans: list[Span], name: str, colour: str, **style: Any) -> dict[str, Any]:
        extent = {"base": [at(span.start) for span in spans], "x": [span.end - span.start for span in spans]}
        marker = {"color": colour, "line": {"color": colour, "width": 0.5}}
        return (
            {"type": "bar", "orientation": "h", "width": 0.56, "marker": marker} | placed(spans, name) | extent | style
        )

    series = [bars(timeline.path, "Critical path", palette.PATH, width=0.95, hoverinfo="skip")]
    for kind, name in _BAR_NAMES.items():
        if spans := [span for span in timeline.bars if span.kind == kind and span.end > span.start]:
            series.append(bars(spans, name, palette.TIME[kind]))
    if spans := [span for span in timeline.bars if span.kind == "guessed" and span.end > span.start]:
        series.append(bars(spans, "Work, start not logged", palette.translucent(palette.TIME["model"], 0.35)))
    for kind, (name, symbol, colour) in _MOMENTS.items():
        if spans := [s for s in timeline.bars if s.kind == kind and (kind != "gate" or s.end == s.start)]:
            marker = {"symbol": symbol, "color": colour, "size": 8}
            moments = [at(span.start) for span in spans]
            series.append({"type": "scatter", "mode": "markers", "x": moments, "marker": marker} | placed(spans, name))
    most = max((count for _, count in timeline.at_once), default=1)
    series.append(_at_once([at(moment) for moment, _ in timeline.at_once], [count for _, count in timeline.at_once]))
    if timeline.uncounted:
        series.append(_uncounted([(at(start), at(end)) for start, end in timeline.uncounted], most))

    lanes_pixels = len(timeline.lanes) * _LANE_PIXELS
    split = _AT_ONCE_PIXELS / (lanes_pixels + _AT_ONCE_PIXELS)
    folds = [(at(start), at(end), duration(end - start)) for start, end in timeline.folds]
    return figure_of(
        series,
        height=lanes_pixels + _AT_ONCE_PIXELS + _MARGIN_PIXELS,
        barmode="overlay",
        hovermode="closest",
        uirevision=revision,
        xaxis={
            "type": "date",
            "anchor": "y2",
            "tickangle": 0,
            "range": [at(edge) for edge in timeline.window],
            "rangebreaks": [{"bounds": [start, end]} for start, end, _ in folds],
            "title": {"text": f"Time ({zone})"},
        },
        yaxis=_lane_axis(timeline.lanes) | {"domain": [split, 1]},
        yaxis2={
            "domain": [0, split * 0.8],
            "title": {"text": "At once,<br>at least" if timeline.uncounted else "At once"},
            "rangemode": "tozero",
            "fixedrange": True,
            "tickvals": [0, most],
            "tickformat": "d",
        },
        shapes=[
            {
                "type": "line",
                "x0": end,
                "x1": end,
                "yref": "paper",
                "y0": 0,
                "y1": 1,
                "line": {"dash": "dot", "color": palette.GREY, "width": 1},
            }
            for _, end, _ in folds
        ],
        annotations=[
            {
                "x": end,
                "yref": "paper",
                "y": split * 0.9,
                "text": f"{length} folded",
                "showarrow": False,
                "font": {"size": 10},
            }
            for _, end, length in folds[:8]
        ],
    )


def _hover(span: Span, name: str, began: datetime) -> str:
    length = (
        f", {'at most ' if span.is_guessed else ''}{duration(span.end - span.start)}" if span.end > span.start else ""
    )
    detail = span.label or ("its calls are not recorded" if span.is_unrecorded else "")
    return f"{name}{': ' + label(detail, 80) if detail else ''}<br>{began:%H:%M:%S}{length}"


def _lane_axis(lanes: list[Node]) -> dict[str, Any]:
    return {
        "tickvals": list(range(len(lanes))),
        "ticktext": [label(lane.name if lane.depth else f"whole {lane.kind}", 28) + " " for lane in lanes],
        "range": [len(lanes) - 0.5, -0.5],
        "fixedrange": True,
        "zeroline": False,
    }


def _at_once(moments: list[datetime], counts: list[int]) -> dict[str, Any]:
    return {
        "type": "scatter",
        "name": "Working at once",
        "x": moments,
        "y": counts,
        "yaxis": "y2",
        "mode": "lines",
        "fill": "tozeroy",
        "showlegend": False,
        "line": {"shape": "hv", "width": 1, "color": palette.BLUE},
    }


def _uncounted(stretches: list[tuple[datetime, datetime]], height: int) -> dict[str, Any]:
    return {
        "type": "scatter",
        "name": "At once: not known",
        "x": [moment for start, end in stretches for moment in (start, start, end, end, None)],
        "y": [0, height, height, 0, None] * len(stretches),
        "yaxis": "y2",
        "mode": "none",
        "fill": "toself",
        "fillcolor": palette.translucent(palette.GREY, 0.25),
        "hoverinfo": "name",
    }


def context_chart(trace_id: str, calls: list[Prompt], revision: str) -> Figure:
    numbers, links = [call.number for call in calls], opens_event(trace_id, [call.seq for call in calls])
    compacted = [call.number - 0.5 for call in calls if call.is_compacted][:50]
    sizes = {"name": "Context, in tokens", "y": [call.context_tokens for call in calls], "hovertemplate": "%{y:,}"}
    usd = [None if call.usd is None else float(call.usd) for call in calls]
    costs = {"name": "Cost of the call", "y": usd, "hovertemplate": "%{y:$.4f}"}
    return figure_of(
        [
            {"type": "scatter", "mode": "lines+markers", "x": numbers, "marker": {"color": palette.GREY, "size": 4}}
            | sizes
            | links,
            {"type": "bar", "x": numbers, "yaxis": "y2", "marker": {"color": palette.BLUE}} | costs | links,
        ],
        hovermode="x unified",
        uirevision=revision,
        xaxis={"title": {"text": "Call"}, "anchor": "y2"},
        yaxis={"domain": [0.52, 1], "tickformat": "~s", "rangemode": "tozero"},
        yaxis2={"domain": [0, 0.46], "tickformat": "$.2~f"},
        shapes=[
            {
                "type": "line",
                "x0": x,
                "x1": x,
                "yref": "paper",
                "y0": 0,
                "y1": 1,
                "line": {"dash": "dash", "color": palette.PINK, "width": 1.5},
            }
            for x in compacted
        ],
        annotations=[
            {"x": x, "yref": "paper", "y": 1, "text": "compacted", "xanchor": "left", "showarrow": False}
            for x in compacted[:5]
        ],
    )
