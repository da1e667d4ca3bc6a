"""Names that tell traces and threads apart.

A name is as it was recorded. A label adds the start of a prompt, and is shown in its place only on a connection that
asks for content: see `_shown` in store/views.sql. A plain name holds no content, so reports and exports can use it.
"""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from burnline.model.content import TITLE
from burnline.model.trace import ROOT, Activity, Node, Trace
from burnline.present.phrases import clip

# A step's name is its id, and a worker or a phase is told by what it is a part of.
_NUMBERED = ("thread", "advisor", "grader", "workflow_run")


def give_names(trace: Trace, activity: Iterable[tuple[str, Activity]]) -> None:
    """Once the tree is arranged, and the user's own title is known."""
    prompted = {trace.placements.get(key, key): seen for key, seen in activity if seen.prompt}
    nodes = sorted(trace.nodes.values(), key=lambda node: (node.started_at or datetime.max, node.node_id))
    for node in nodes:
        node.agent = node.agent or node.name
    _name_plainly(trace, [node for node in nodes if node is not trace.root])
    if not trace.title:
        own = (node.node_id for node in nodes if node.parent_id == ROOT and node.node_id in prompted)
        _name_trace(trace, prompted.get(next(own, "")))
    _name_nodes([node for node in nodes if node.kind in _NUMBERED], prompted)


def _name_plainly(trace: Trace, nodes: list[Node]) -> None:
    root = trace.root
    if trace.title and not root.stand_in and (TITLE.fits(trace.title) or trace.title == trace.trace_id):
        trace.plain_title = trace.plain_title or trace.title
    trace.plain_title = trace.plain_title or f"{root.stand_in or root.plain_name}, {_start(trace)}"
    hidden = [node for node in nodes if not node.has_plain_name]
    repeats = Counter(node.plain_name for node in nodes) if hidden else Counter[str]()
    numbers = Counter(node.name for node in nodes if node.has_plain_name) if hidden else Counter[str]()
    for node in (node for node in hidden if repeats[node.plain_name] > 1):
        numbers[node.plain_name] += 1
        node.plain_number = numbers[node.plain_name]


def _start(trace: Trace) -> str:
    began = trace.root.started_at
    return f"{began.day} {began:%b %Y %H:%M} UTC" if began else trace.trace_id


def _name_trace(trace: Trace, first: Activity | None) -> None:
    root = trace.root
    trace.title = root.name = f"{root.name}, {_start(trace)}"
    texts = (*(item.title for item in trace.items), first.prompt if first else None)
    label = next(filter(_says_something, texts), None) or (first and _file_name(first.source, trace.trace_id))
    root.label = clip(label, 200) if label else None


def _name_nodes(nodes: list[Node], prompted: dict[str, Activity]) -> None:
    """Those of one name are numbered as they started. A label has the number in front, where no chart cuts it off."""
    repeats, numbers = Counter(node.name for node in nodes), Counter[str]()
    for node in nodes:
        if repeats[node.name] > 1:
            numbers[node.name] += 1
            node.number = numbers[node.name]
        prompt = prompted[node.node_id].prompt if node.node_id in prompted else None
        if node.is_unnamed and _says_something(prompt):
            node.label = clip(f"#{node.number} {prompt}" if node.number else f"{prompt}", 60)
        elif node.number and _says_something(prompt):
            node.label = clip(f"{clip(node.name, 30)} #{node.number}: {prompt}", 60)
        if node.is_unnamed:  # nobody chose that name, so no query depends on it
            node.name, node.number = node.distinct_name, None


def _says_something(text: str | None) -> bool:
    """One word, such as "hi" or what redaction leaves, does not. Some scripts have no spaces."""
    return bool(text and re.search(r"\S\s+\S|[^\x00-\x7f]{4}", text))


def _file_name(source: str | None, trace_id: str) -> str | None:
    """Where someone chose it, rather than a program."""
    found = re.search(r"([^\\/]+)\.jsonl?(\.gz)?$", source or "")
    return found[1] if found and trace_id not in found[1] else None
