"""The graph of all a workflow's runs together."""

from statistics import median

from burnline.present import flow
from burnline.present.across.runs.figures import shown
from burnline.present.flow import Box
from burnline.present.phrases import compact, duration, marked, percent
from burnline.present.tables import Link, node_link
from burnline.queries.across.runs.shape import Merged
from burnline.sql import Row

_HEIGHT, _WIDTH = 60, 184


def graph(root: Merged) -> Row:
    """What flow.html draws."""
    whole = _box(root)
    boxes = flow.all_boxes(whole)
    gates = [box for box in boxes if len(box.nodes) == 1 and box.nodes[0].checks]
    drawing = flow.lay_out(whole, [(box, box) for box in gates])
    return drawing | {
        "boxes": [_drawn(box, box is whole, len(root.spans)) for box in boxes],
        "loops": [path | _gate(box.nodes[0]) for box, path in zip(gates, drawing["loops"], strict=True)],
    }


def _box(node: Merged, may_open: bool = True) -> Box[Merged]:
    stages = node.stages() if may_open else []
    rows = [_row(stage, flow.MOST_ABREAST - 1) for stage in stages[: flow.MOST_STAGES]]
    if rest := [each for stage in stages[flow.MOST_STAGES :] for each in stage]:
        rows.append(_row(rest, 1))
    return Box([node], rows, width=_WIDTH, height=_HEIGHT)


def _row(stage: list[Merged], room: int) -> list[Box[Merged]]:
    ranked = sorted(stage, key=lambda node: (not (node.failures or node.checks), -node.cost_usd, -node.total_tokens))
    kept = ranked if len(stage) <= room else ranked[: room - 1]
    row = [_box(node, len(stage) <= 2) for node in stage if node in kept]
    return row + [Box(ranked[len(kept) :], width=_WIDTH, height=_HEIGHT)] * (len(kept) < len(stage))


def _drawn(box: Box[Merged], is_run: bool, runs: int) -> Row:
    node, is_one = box.nodes[0], len(box.nodes) == 1
    usd, tokens = (
        sum(getattr(each, key) / len(each.spans) for each in box.nodes) for key in ("cost_usd", "total_tokens")
    )
    spent = ("≥ " if any(each.is_lower_bound for each in box.nodes) else "") + shown("cost_usd", usd)
    if not usd and any(each.is_lower_bound for each in box.nodes):
        spent = marked(f"{compact(tokens)} tokens", node.has_unknown_tokens) if tokens else "unpriced"
    took = duration(median(node.durations)) if is_one and node.durations else ""
    failed = f"{percent(node.failures / node.nodes)} {'did not pass' if is_run else 'failed'}" if node.failures else ""
    presence = f"in {percent(len(node.spans) / runs)} of runs" if len(node.spans) < runs else ""
    more = " · ".join(filter(None, (failed or ("" if is_run else "none failed"), presence))) if is_one else ""
    return vars(box) | {
        "name": "A run" if is_run else node.name if is_one else f"{len(box.nodes):,} more",
        "kind": node.kind if is_one else "more",
        "status": "failed" if is_one and node.failures and not is_run else None,
        "figures": " · ".join(filter(None, (spent, took, more if box.stages else ""))),
        "more": more,
        "usd": None,
        "is_selected": False,
        "link": node_link(*node.example),
    }


def _gate(node: Merged) -> Row:
    share = percent(node.failed_checks / node.checks)
    return {
        "label": "sends back",
        "result": share,
        "title": f"The gate failed {node.failed_checks:,} of its {node.checks:,} checks",
        "tone": "warning" if node.failed_checks else "good",
        "link": Link("gates", {"trace": node.example[0]}),
    }
