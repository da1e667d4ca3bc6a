"""A trace as a flow: which of its nodes are drawn, and what each says."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from burnline.present.flow import MOST_ABREAST, MOST_STAGES, Box, all_boxes, lay_out
from burnline.present.phrases import compact, digits_for, duration, marked, money, plural
from burnline.present.tables import Link, node_link
from burnline.queries.trace.loops import Loop
from burnline.queries.trace.nodes import Node
from burnline.sql import Row

_MOST_DEPTH = 6
_MOST_OPEN_ABREAST = 2
_MOST_IN_A_COLUMN = 8


def graph(trace_id: str, nodes: list[Node], loops: list[Loop], selected: str | None) -> Row:
    """What graph.html draws."""
    parents = {node.node_id: node.parent_id for node in nodes}
    children = defaultdict[str | None, list[Node]](list)
    for node in nodes:
        children[node.parent_id].append(node)
    top = nodes[0]
    while len(only := children[top.node_id]) == 1 and children[only[0].node_id]:
        top = only[0]
    whole = _Planner(children, set(_upwards(selected, parents)), {each.checker_id for each in loops}).box(top)

    boxes = [box for box in all_boxes(whole) if box.nodes]
    holder = {node.node_id: box for box in boxes for node in box.nodes}
    backs = defaultdict[tuple[int, int], list[Loop]](list)
    for loop in loops:
        ends = (
            next((holder[each] for each in _upwards(end, parents) if each in holder), whole)
            for end in (loop.checker_id, loop.rewriter_id)
        )
        source, target = (next(n for n, box in enumerate(boxes) if box is end) for end in ends)
        backs[source, target].append(loop)
    drawing = lay_out(whole, [(boxes[source], boxes[target]) for source, target in backs])
    digits = digits_for(box.nodes[0].cost_usd for box in boxes)
    return drawing | {
        "boxes": [_drawn(trace_id, box, digits, selected) for box in boxes],
        "loops": [path | _back(trace_id, each) for path, each in zip(drawing["loops"], backs.values(), strict=True)],
    }


def _upwards(node_id: str | None, parents: dict[str, str | None]) -> list[str]:
    line = []
    while node_id is not None and node_id in parents:
        line.append(node_id)
        node_id = parents[node_id]
    return line


@dataclass
class _Planner:
    children: dict[str | None, list[Node]]
    wanted: set[str]  # the selected node and those above it, which are always drawn
    looping: set[str]

    def box(self, node: Node, depth: int = 0, may_open: bool = True) -> Box[Node]:
        if depth >= _MOST_DEPTH or not (may_open or node.node_id in self.wanted):
            return Box([node])
        stages = _stages(node, self.children[node.node_id])
        if len(stages) > MOST_STAGES:
            stages[MOST_STAGES - 1 :] = [[each for stage in stages[MOST_STAGES - 1 :] for each in stage]]
            most = [*[MOST_ABREAST] * (MOST_STAGES - 1), 1]
        else:
            most = [MOST_ABREAST] * len(stages)
        rows = (self._row(node, stage, room, depth + 1) for stage, room in zip(stages, most, strict=True))
        return Box([node], list(rows))

    def _row(self, parent: Node, stage: list[Node], room: int, depth: int) -> list[Box[Node]]:
        """Nodes that ran one after another, while something else went on, stand in one column beside it."""
        lanes = _lanes(parent, stage) if room > 1 else []
        if not (columns := [lane for lane in lanes if len(lane) > 1][: room - 1]):
            return self._fitted(stage, room, depth, len(stage) <= _MOST_OPEN_ABREAST)
        stacked = {node.node_id for lane in columns for node in lane}
        alone = [node for node in stage if node.node_id not in stacked]
        return [
            *self._fitted(alone, room - len(columns), depth, len(lanes) <= _MOST_OPEN_ABREAST),
            *(Box([], [[box] for box in self._fitted(lane, _MOST_IN_A_COLUMN, depth, False)]) for lane in columns),
        ]

    def _fitted(self, stage: list[Node], room: int, depth: int, may_open: bool) -> list[Box[Node]]:
        """Of too many, those that loop or failed are kept, and then the most expensive."""
        ranked = sorted(
            stage,
            key=lambda node: (
                node.node_id not in self.wanted,
                node.node_id not in self.looping and node.status != "failed",
                -(node.cost_usd or 0),
                -(node.total_tokens or 0),
            ),
        )
        kept = {node.node_id for node in (ranked if len(stage) <= room else ranked[: room - 1])}
        row = [self.box(node, depth, may_open) for node in stage if node.node_id in kept]
        rest = [node for node in stage if node.node_id not in kept]
        return [*row, Box(rest)] if rest else row


def _stages(parent: Node, children: list[Node]) -> list[list[Node]]:
    """A step's workers and a phase's threads are one fan-out, however a pool spread them. Others go by their times."""
    if parent.kind in ("step", "phase"):
        return [children] if children else []
    stages: list[list[Node]] = []
    busy_until: datetime | None = None
    for node in children:
        if node.started_at and busy_until and node.started_at < busy_until:
            stages[-1].append(node)
            busy_until = max(busy_until, node.ended_at or busy_until)
        else:
            stages.append([node])
            busy_until = node.ended_at
    return stages


def _lanes(parent: Node, stage: list[Node]) -> list[list[Node]]:
    """A pool's workers keep a lane each. Any other node follows one that had ended, if it can of its own kind."""
    is_pool = parent.kind in ("step", "phase") or len(stage) > MOST_STAGES
    lanes: list[list[Node]] = []
    for node in stage:
        free = [
            lane
            for lane in (lanes if not is_pool or node.kind in ("advisor", "grader") else [])
            if node.started_at and (end := lane[-1].ended_at) and end <= node.started_at
        ]
        if lane := next(
            (lane for lane in free if lane[-1].kind == node.kind), None if is_pool else next(iter(free), None)
        ):
            lane.append(node)
        else:
            lanes.append([node])
    return lanes


def _drawn(trace_id: str, box: Box[Node], digits: int, selected: str | None) -> Row:
    first, is_one = box.nodes[0], len(box.nodes) == 1
    costs = [node.cost_usd for node in box.nodes if node.cost_usd is not None]
    tokens = sum(node.total_tokens or 0 for node in box.nodes)
    at_least = any(node.is_lower_bound or node.cost_usd is None for node in box.nodes)
    usd = sum(costs, Decimal(0))
    counted = marked(compact(tokens), any(node.has_unknown_tokens for node in box.nodes))
    spent = f"{counted} tokens" if tokens and not usd else money(usd, at_least, digits=digits) if costs else ""
    took = duration(first.duration_ms) if is_one and first.duration_ms is not None else ""
    return vars(box) | {
        "name": first.name if is_one else f"{len(box.nodes):,} more",
        "kind": first.kind if is_one else "more",
        "status": first.status if is_one else None,
        "figures": " · ".join(filter(None, (spent, took))),
        "more": "",
        "usd": usd,
        "is_selected": is_one and first.node_id == selected,
        "link": Link("graph", {"trace": trace_id, "node": first.node_id})
        if is_one
        else node_link(trace_id, first.node_id),
    }


def _back(trace_id: str, loops: list[Loop]) -> Row:
    failed = sum(not loop.has_passed for loop in loops)
    result = f"{len(loops) - failed} of {len(loops)} passed" if len(loops) > 1 else "not passed" if failed else "passed"
    rounds = plural(max(loop.rewrites for loop in loops), "round")
    return {
        "label": rounds,
        "result": result,
        "title": f"The gate sent the work back for {rounds} of rewriting: {result}",
        "tone": "bad" if failed else "good",
        "link": Link("gates", {"trace": trace_id, "item": loops[0].item}),
    }
