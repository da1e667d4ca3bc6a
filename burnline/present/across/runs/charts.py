"""Every run as a point: two groups side by side, and one workflow's runs in order."""

from datetime import tzinfo
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from burnline.present import palette
from burnline.present.across.runs.figures import NAMES, comparison_link, shown
from burnline.present.charts import figure_of, label
from burnline.present.tables import local
from burnline.queries.across.review.scope import Filters
from burnline.queries.across.runs.history import History
from burnline.queries.across.runs.metrics import Metric
from burnline.statistics.design import Numbers

COLOURS = {"A": palette.GREY, "B": palette.BLUE}
MARK_COLOURS = {
    "version": palette.VIOLET,
    "steps": palette.PINK,
    "model": palette.TEAL,
    "commit": palette.GREY,
    "shift": palette.WARNING,
}
_OBJECTION_COLOURS = (palette.BAD, palette.WARNING, palette.VIOLET, palette.TEAL, palette.PINK, palette.GREY)
_OPENS_RUN = {"page": "overview", "params": {}, "key": "trace"}
_MOST_POINTS, _MOST_BARS, _MOST_MARKS = 400, 40, 40


def _axis(key: str, values: Numbers) -> tuple[Numbers, dict[str, Any]]:
    """The values in the unit that the axis shows."""
    if key == "duration_ms":
        size, unit = next(
            (each for each in ((60_000, " min"), (1000, " s")) if np.nanmax(values) > 3 * each[0]), (1, " ms")
        )
        return values / size, {"ticksuffix": unit, "rangemode": "tozero"}
    if key == "pass_rate":
        return values, {"tickformat": ".0%", "range": [-0.15, 1.15], "tickvals": [0, 0.5, 1]}
    return values, {"tickformat": "$,.4~f" if key == "cost_usd" else "~s", "rangemode": "tozero"}


def distribution_chart(metric: Metric) -> Figure | None:
    """Of a large group, every so-manyth run by size, so that the ends are kept."""
    if not (metric.a.values and metric.b.values):
        return None
    scaled, axis = _axis(metric.key, np.array([value for _, value in metric.a.values + metric.b.values]))
    series = []
    for row, (side, own, values) in enumerate(
        zip("AB", (metric.a, metric.b), np.split(scaled, [len(metric.a.values)]), strict=True)
    ):
        kept = np.argsort(values, kind="stable")[np.unique(np.linspace(0, len(values) - 1, _MOST_POINTS).astype(int))]
        low, first, median, third, high = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
        box = {"lowerfence": [low], "q1": [first], "median": [median], "q3": [third], "upperfence": [high], "y": [row]}
        style = {"line": {"color": COLOURS[side], "width": 1.2}, "fillcolor": palette.translucent(COLOURS[side], 0.15)}
        series.append({"type": "box", "orientation": "h", "width": 0.7, "hoverinfo": "skip"} | box | style)
        series.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": values[kept].tolist(),
                "y": (row + (kept * 0.618 % 1 - 0.5) * 0.5).tolist(),
                "marker": {"color": palette.translucent(COLOURS[side], 0.8), "size": 7 if len(kept) < 60 else 4},
                "hovertext": [label(f"{shown(metric.key, own.values[at][1])}: {own.values[at][0]}", 70) for at in kept],
                "hoverinfo": "text",
                "customdata": [own.values[at][0] for at in kept],
                "meta": _OPENS_RUN,
            }
        )
    sides = {"tickvals": [0, 1], "ticktext": ["A ", "B "], "range": [1.5, -0.5], "showgrid": False, "zeroline": False}
    title = {"text": NAMES[metric.key].capitalize(), "x": 0, "xref": "paper", "font": {"size": 13}}
    margin = {"l": 10, "r": 10, "t": 26, "b": 10}
    return figure_of(
        series, 150, xaxis=axis | {"showgrid": True}, yaxis=sides, showlegend=False, title=title, margin=margin
    )


def _run_axis(history: History, zone: tzinfo) -> dict[str, Any]:
    """Runs are evenly spaced, since they often come in bursts."""
    times = {at: local(run.started_at, zone) for at, run in enumerate(history.runs) if run.started_at}
    ticks = [at for at in np.unique(np.linspace(0, len(history.runs) - 1, 6).astype(int)).tolist() if at in times]
    is_long = bool(ticks) and (times[ticks[-1]] - times[ticks[0]]).days > 5
    words = [f"{times[at].day} {times[at]:%b}" + ("" if is_long else f" {times[at]:%H:%M}") for at in ticks]
    return {"tickvals": ticks, "ticktext": words, "range": [-1, len(history.runs)], "zeroline": False}


def history_chart(history: History, filters: Filters, zone: tzinfo) -> Figure:
    series, layout, notes, rows = [], dict[str, Any](), [], len(history.figures)
    for row, (key, values) in enumerate(history.figures.items()):
        known, name = np.flatnonzero(~np.isnan(values)), f"y{row + 2}"
        scaled, axis = _axis(key, values[known])
        top = 0.93 * (1 - row / rows) - 0.17 / rows
        layout[f"yaxis{row + 2}"] = axis | {"domain": [max(top - 0.72 / rows, 0), top], "nticks": 4, "fixedrange": True}
        notes.append({"text": NAMES[key].capitalize().removesuffix(" per run"), "y": top, "yanchor": "bottom"})
        edges = sorted({each.at for each in history.changes if each.kind != "commit" and each.figure in (None, key)})
        stretches = np.searchsorted(edges, known, "right")
        means = (np.bincount(stretches, scaled)[stretches] / np.bincount(stretches)[stretches]).tolist()
        own = {"type": "scatter", "x": known.tolist(), "yaxis": name, "showlegend": False}
        series.append(
            own
            | {
                "y": means,
                "mode": "lines",
                "hoverinfo": "skip",
                "line": {"color": palette.BLUE, "width": 1.5, "shape": "hvh"},
            }
        )
        words = (
            ("passed" if values[at] else "did not pass") if key == "pass_rate" else shown(key, float(values[at]))
            for at in known
        )
        series.append(
            own
            | {
                "y": scaled.tolist(),
                "mode": "markers",
                "marker": {"color": palette.translucent(palette.BLUE, 0.5), "size": 6 if len(known) < 200 else 4},
                "hovertext": [
                    label(f"{text}: {history.runs[at].title}", 70) for text, at in zip(words, known, strict=True)
                ],
                "hoverinfo": "text",
                "customdata": [history.runs[at].trace_id for at in known],
                "meta": _OPENS_RUN,
            }
        )
    shapes = _add_marks(history, filters, series)
    return figure_of(
        series,
        60 + 105 * rows,
        xaxis=_run_axis(history, zone) | {"anchor": f"y{rows + 1}"},
        yaxis={"domain": [0.95, 1], "visible": False, "fixedrange": True},
        annotations=[
            each | {"x": 0, "xref": "paper", "yref": "paper", "showarrow": False, "xanchor": "left"} for each in notes
        ],
        shapes=shapes,
        hovermode="closest",
        showlegend=bool(shapes),
        margin={"l": 10, "r": 10, "t": 26, "b": 10},
        **layout,
    )


def _add_marks(history: History, filters: Filters, series: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Returns their lines. Changes at one run share a mark, and the newest commits stand for the rest."""
    by_run = {each.at: each for kind in reversed(MARK_COLOURS) for each in history.changes if each.kind == kind}
    shapes, named = [], set[str]()
    for each in sorted(by_run.values(), key=lambda own: (own.kind == "commit", -own.at))[:_MOST_MARKS]:
        colour, link = MARK_COLOURS[each.kind], each.groups and comparison_link(each.groups, filters)
        what = f"{NAMES[each.figure]} shifted" if each.figure else f"{each.kind} {each.after}"
        opens = (
            {"meta": {"page": link.page, "params": link.params, "key": "b"}, "customdata": [link.params["b"]]}
            if link
            else {}
        )
        series.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": [each.at - 0.5],
                "y": [0],
                "name": "Unexplained shift" if each.figure else f"New {each.kind}",
                "legendgroup": each.kind,
                "showlegend": each.kind not in named,
                "marker": {"color": colour, "symbol": "triangle-down", "size": 14},
                "hovertext": [f"{label(what, 70)}<br>Click to compare before and after"],
                "hoverinfo": "text",
            }
            | opens
        )
        named.add(each.kind)
        line = {"color": colour, "width": 1, "dash": "dot"}
        shapes.append(
            {
                "type": "line",
                "x0": each.at - 0.5,
                "x1": each.at - 0.5,
                "y0": 0,
                "y1": 0.96,
                "yref": "paper",
                "line": line,
            }
        )
    return shapes


def objection_chart(history: History, zone: tzinfo) -> Figure:
    """With many runs, a bar is the mean of several."""
    places, size = np.arange(len(history.runs)), -(-len(history.runs) // _MOST_BARS)
    bars = np.split(places, places[size::size])
    series = [
        {
            "type": "bar",
            "name": label(name, 50),
            "x": [float(runs.mean()) for runs in bars],
            "y": [float(counts[runs].mean()) for runs in bars],
            "width": [0.85 * len(runs) for runs in bars],
            "marker": {"color": colour},
            "hovertemplate": "%{y:.2~f} a run",
            "customdata": [history.runs[runs[counts[runs].argmax()]].trace_id for runs in bars],
            "meta": _OPENS_RUN | {"page": "gates"},
        }
        for (name, counts), colour in zip(history.objections.items(), _OBJECTION_COLOURS, strict=False)
    ]
    axes = {"xaxis": _run_axis(history, zone), "yaxis": {"title": {"text": "Times raised per run"}}}
    return figure_of(series, 280, barmode="stack", showlegend=True, hoverlabel={"namelength": -1}, **axes)
