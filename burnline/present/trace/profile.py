"""One trace's cost profile, by part or by its tree."""

from plotly.graph_objects import Figure

from burnline.model.formats import Formats
from burnline.present.flame import Path, Step, flame_graph, part_steps
from burnline.present.phrases import compact
from burnline.present.trace.transcript import contents, gist
from burnline.queries.trace.nodes import Node
from burnline.queries.trace.profile import Piece

_MOST_DEPTH = 8


def trace_flame(
    trace_id: str, pieces: list[Piece], nodes: list[Node], is_by_tree: bool, formats: Formats | None
) -> Figure:
    """With no `formats`, it quotes nothing."""
    lines: dict[str | None, list[Step]] = {None: []}
    for node in nodes:
        above = lines.get(node.parent_id, [])[: _MOST_DEPTH - 1]
        lines[node.node_id] = [*above, Step(node.node_id, node.name)] if node.parent_id else []
    has_threads = len({each.node_id for each in pieces}) > 1
    paths = []
    for number, each in enumerate(pieces):
        line, parts = lines.get(each.node_id, []) * has_threads, part_steps(each.part, each.tool)
        turn = [Step(number, _turn(each, formats))] if each.seq else []
        steps = [*line, *parts] if is_by_tree else [*parts, *line[-1:]]
        paths.append(Path([*steps, *turn], each.usd, str(each.seq) if each.seq else None))
    link = {"page": "events", "params": {"trace": trace_id}, "key": "seq"}
    return flame_graph("All tokens", paths, link, f"{trace_id} {is_by_tree} {has_threads}")


def _turn(piece: Piece, formats: Formats | None) -> str:
    size = f"{compact(piece.tokens)} tokens"
    asked = contents(piece.call, formats) if piece.call and formats else []
    return next((f"{gist(part.text)} ({size})" for part in asked if part.title == piece.tool and part.text), size)
