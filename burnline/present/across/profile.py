"""The cost profile of many runs, by part or by agent."""

from plotly.graph_objects import Figure

from burnline.present.flame import Path, Step, flame_graph, part_steps, profile_sentence
from burnline.queries.across.profile import Slice


def runs_sentence(slices: list[Slice], is_short: bool) -> str:
    return profile_sentence(((each.part, float(each.usd)) for each in slices), is_short)


def runs_flame(slices: list[Slice], is_by_tree: bool, revision: str) -> Figure:
    """A lowest box is a run, and opens that run's own profile."""
    has_owners, has_threads = (len({each[at] for each in slices if each.owner is not None}) > 1 for at in (0, 1))
    paths = []
    for each in slices:
        owner = [Step(("owner", each.owner), each.owner)] if has_owners and each.owner else []
        thread = [Step(("thread", each.thread), each.thread)] if has_threads and each.thread else []
        parts, run = part_steps(each.part, each.tool), [Step(each.trace_id, each.run or "")] if each.trace_id else []
        steps = [*owner, *thread, *parts] if is_by_tree else [*parts, *(owner or thread)]
        paths.append(Path([*steps, *run], float(each.usd), each.trace_id))
    return flame_graph(
        "All tokens", paths, {"page": "context", "params": {}, "key": "trace"}, f"{revision} {is_by_tree}"
    )
