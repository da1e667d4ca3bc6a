"""Laying out a flow from top to bottom: what runs in turn is stacked, and what runs together stands side by side."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from burnline.sql import Row

Node = TypeVar("Node")
MOST_ABREAST = 6
MOST_STAGES = 24

_WIDTH, _HEIGHT, _HEADING, _PADDING, _GAP, _DROP, _LOOP = 160, 44, 30, 12, 12, 28, 76
_FRAME_WIDTH = 380


@dataclass
class Box(Generic[Node]):
    """One node, with `stages` if it is drawn open; several that there is no room for; or none, around a column."""

    nodes: list[Node]
    stages: list[list["Box[Node]"]] = field(default_factory=list)
    x: float = 0
    y: float = 0
    width: float = _WIDTH
    height: float = _HEIGHT
    margin: float = 0  # on its right, for an edge back to itself

    @property
    def top(self) -> float:
        """The room above its first stage."""
        return _HEADING + _DROP if self.nodes else 0

    @property
    def middle(self) -> float:
        return self.x + self.width / 2

    @property
    def right(self) -> float:
        return self.x + self.width


def lay_out(whole: Box[Node], backs: list[tuple[Box[Node], Box[Node]]]) -> Row:
    """Places the boxes. `backs` are edges from one box to itself or an earlier one, and each gets its path."""
    for source, target in backs:
        source.margin = _LOOP if source is target else source.margin
    _measure(whole)
    _place(whole, 1, 1)
    edge, lanes, loops = whole.right + whole.margin, 0, []
    for source, target in backs:
        lanes += source is not target
        loops.append(_back(source, target, edge + 14 * lanes))
    return {
        "width": edge + 2 + (_LOOP + 14 * lanes if lanes else 0),
        "height": whole.height + 2,
        "edges": [path for box in all_boxes(whole) for path in _edges(box)],
        "loops": loops,
    }


def all_boxes(box: Box[Node]) -> list[Box[Node]]:
    return [box, *(each for row in box.stages for inner in row for each in all_boxes(inner))]


def _row_width(row: list[Box[Node]]) -> float:
    return sum(box.width + box.margin + _GAP for box in row) - _GAP


def _measure(box: Box[Node]) -> None:
    for row in box.stages:
        for inner in row:
            _measure(inner)
    if not box.nodes:
        box.width = max(map(_row_width, box.stages))
        box.height = sum(_DROP + row[0].height for row in box.stages) - _DROP
    elif box.stages:
        box.width = max(max(map(_row_width, box.stages)) + 2 * _PADDING, _FRAME_WIDTH)
        box.height = _HEADING + sum(_DROP + max(inner.height for inner in row) for row in box.stages) + _PADDING
        box.height += _DROP / 2 if len(box.stages[-1]) > 1 else 0


def _place(box: Box[Node], x: float, y: float) -> None:
    box.x, box.y = x, y
    y += box.top
    for row in box.stages:
        left = box.middle - (row[0].width if len(row) == 1 and not row[0].stages else _row_width(row)) / 2
        for inner in row:
            _place(inner, left, y)
            left += inner.width + inner.margin + _GAP
        y += max(inner.height for inner in row) + _DROP


def _edges(box: Box[Node]) -> list[tuple[str, bool]]:
    """Paths, and whether each ends in an arrow. Those of one stage meet on a rail before they part for the next."""
    paths, before = [], [(box.middle, box.y + _HEADING)]
    for row in box.stages:
        if not box.nodes and row is box.stages[0]:  # the edge into its column leads here
            before = [(row[0].middle, row[0].y + row[0].height)]
            continue
        rail = row[0].y - _DROP / 2 - 3
        paths += [(f"M{x:g} {y:g}V{rail:g}H{box.middle:g}", False) for x, y in before]
        paths += [(f"M{box.middle:g} {rail:g}H{inner.middle:g}V{inner.y - 1:g}", True) for inner in row]
        before = [(inner.middle, inner.y + inner.height) for inner in row]
    if len(before) > 1:
        rail = box.y + box.height - _PADDING
        paths += [(f"M{x:g} {y:g}V{rail:g}H{box.middle:g}V{box.y + box.height:g}", False) for x, y in before]
    return paths


def _back(source: Box[Node], target: Box[Node], lane: float) -> Row:
    if source is target:
        x, y = source.right + 14, source.y + min(source.height, _HEIGHT) / 2
        path = f"M{source.right:g} {y + 12:g}H{x:g}V{y - 12:g}H{source.right + 1:g}"
    else:
        # It leaves and arrives through the gaps between rows, so that it crosses no box.
        below, x = source.y + source.height + 6, lane
        above = target.y + _HEADING / 2 if target.stages else target.y - 8
        arrival = f"H{target.right + 1:g}" if target.stages else f"H{target.right - 20:g}V{target.y - 1:g}"
        path = f"M{source.right - 20:g} {source.y + source.height:g}V{below:g}H{lane:g}V{above:g}{arrival}"
        y = below - _HEIGHT / 2
    return {"path": path, "x": x + 4, "y": y}
