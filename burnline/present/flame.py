"""A cost profile as a flame graph, from the top down. A click zooms in, and one on a lowest box opens it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from plotly.graph_objects import Figure

from burnline.present import palette
from burnline.present.charts import figure_of, label
from burnline.present.phrases import digits_for, listing, money, percent

# Each part's name, and its words in a sentence.
PARTS = {
    "opening_prompt": ("Opening prompt", "the opening prompt (system, tools and instructions)"),
    "user": ("People's messages", "people's messages"),
    "tool_result": ("Tool results", "tool results"),
    "reply": ("Earlier replies", "the model's earlier replies"),
    "output": ("Output", "output"),
    "other": ("Other", "summaries, threads' messages and totals with no calls"),
}
METHOD = (
    "Click a box to zoom in, and a lowest box to open it. Each part is charged for every call that sent it again. "
    "The split within a turn is an estimate."
)
_MOST_CHILDREN, _LEAST_SHARE = 25, 0.0003


class Step(NamedTuple):
    key: object
    name: str
    part: str | None = None  # which colours it and all below it


class Path(NamedTuple):
    steps: list[Step]
    usd: float
    opens: str | None = None  # the value that a click on its last step puts in the link


@dataclass
class _Box:
    step: Step
    usd: float = 0
    opens: str | None = None
    children: dict[object, "_Box"] = field(default_factory=dict)


def part_steps(part: str, tool: str) -> list[Step]:
    name = PARTS.get(part, PARTS["other"])[0]
    return [Step(("part", part), name, part), *([Step(("tool", tool), tool)] if tool else [])]


def profile_sentence(parts: Iterable[tuple[str, float]], is_short: bool) -> str:
    totals = defaultdict[str, float](float)
    for part, usd in parts:
        totals[part if part in PARTS else "other"] += usd
    whole, largest = sum(totals.values()), sorted(totals.items(), key=lambda pair: -pair[1])[:3]
    shares = [f"{percent(usd / whole)} on {PARTS[part][1]}" for part, usd in largest if usd >= whole / 50]
    return f"Tokens cost {money(whole, is_short, digits=digits_for([whole]))}: {listing(shares)}."


def flame_graph(title: str, paths: Iterable[Path], link: dict[str, Any], revision: str) -> Figure:
    """`link` has the `page` and `params` that a click opens, and the `key` for a path's own value."""
    root = _Box(Step(None, title))
    for path in paths:
        box = root
        box.usd += path.usd
        for step in path.steps:
            box = box.children.setdefault(step.key, _Box(step))
            box.usd += path.usd
        box.opens = path.opens
    columns: dict[str, list[Any]] = {
        name: [] for name in ("ids", "parents", "labels", "values", "text", "hovertext", "customdata")
    }
    colours, digits = list[str](), digits_for([root.usd, root.usd / 20])
    waiting = [(root, "", "rgba(138,148,163,0.3)")]
    for number, (box, parent, colour) in enumerate(waiting):
        colour = palette.translucent(palette.PART.get(box.step.part, palette.GREY), 0.55) if box.step.part else colour
        ranked = sorted(box.children.values(), key=lambda each: -each.usd)[:_MOST_CHILDREN]
        shown = [each for each in ranked if each.usd >= _LEAST_SHARE * root.usd]
        figures = label(f"{money(box.usd, digits=digits)} · {percent(box.usd / root.usd)}")
        hover = f"{label(box.step.name, 120)}<br>{figures}" + "<br>Click to open it" * bool(box.opens and not shown)
        own = max(box.usd - sum(each.usd for each in shown), 0)
        row = (str(number), parent, label(box.step.name, 32), own, figures, hover, "" if shown else box.opens or "")
        for values, value in zip(columns.values(), row, strict=True):
            values.append(value)
        colours.append(colour)
        waiting += [(each, str(number), colour) for each in shown]
    series = {
        "type": "icicle",
        "marker": {"colors": colours, "line": {"width": 1, "color": "rgba(138,148,163,0.6)"}},
        "tiling": {"orientation": "v", "pad": 1},
        "leaf": {"opacity": 1},
        "root": {"color": colours[0]},
        "hoverinfo": "text",
        "textinfo": "label+text",
        "textposition": "middle center",
        "maxdepth": 5,
        "meta": link,
    }
    layout = {"uniformtext": {"minsize": 11, "mode": "hide"}, "margin": {"l": 0, "r": 0, "t": 26, "b": 0}}
    return figure_of([series | columns], 330, uirevision=revision, **layout)
