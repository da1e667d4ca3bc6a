"""One tree for all the runs of a workflow: nodes of one name and place are merged."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from statistics import fmean

from burnline.queries.across.runs.groups import HAS_ENDED
from burnline.queries.across.runs.selection import Selection
from burnline.sql import Connection

_MOST_DEPTH = 5
_ENDED = f"trace_id IN (SELECT trace_id FROM chosen WHERE {HAS_ENDED})"
# A step includes its workers, which are named after items.
_NODES = f"""
    SELECT trace_id, node_id, parent_id, kind, agent, status, started_at, ended_at, duration_ms,
        CAST(cost_usd AS DOUBLE), is_lower_bound, total_tokens, has_unknown_tokens
    FROM nodes WHERE {_ENDED} AND kind <> 'worker' AND depth <= {_MOST_DEPTH} ORDER BY trace_id, position
"""
_CHECKS = f"""
    SELECT g.trace_id, CASE WHEN kind = 'worker' THEN parent_id ELSE g.node_id END, count(*),
        count(CASE WHEN NOT passed THEN 1 END)
    FROM (SELECT * FROM gate_rounds WHERE {_ENDED} AND passed IS NOT NULL) AS g
    JOIN (SELECT * FROM nodes WHERE {_ENDED}) AS n ON n.trace_id = g.trace_id AND n.node_id = g.node_id
    GROUP BY 1, 2
"""


@dataclass(eq=False)
class Merged:
    """Its figures are sums over the runs that have ended, and include what is within it."""

    kind: str
    name: str
    example: tuple[str, str]  # a trace and a node: one that failed, if any did
    children: dict[tuple[str, str], "Merged"] = field(default_factory=dict)
    spans: dict[str, tuple[datetime, datetime] | None] = field(default_factory=dict)  # by trace
    places: list[int] = field(default_factory=list)  # among its siblings, in each run
    nodes: int = 0
    failures: int = 0
    durations: list[float] = field(default_factory=list)
    cost_usd: float = 0
    is_lower_bound: bool = False
    total_tokens: int = 0
    has_unknown_tokens: bool = False
    checks: int = 0
    failed_checks: int = 0

    def stages(self) -> list[list["Merged"]]:
        """In their usual order. Those that mostly ran at once share a stage."""
        stages: list[list[Merged]] = []
        for child in sorted(self.children.values(), key=lambda each: (fmean(each.places), each.name)):
            if stages and any(child._overlaps(other) for other in stages[-1]):
                stages[-1].append(child)
            else:
                stages.append([child])
        return stages

    def _overlaps(self, other: "Merged") -> bool:
        pairs = [(own, theirs) for key, own in self.spans.items() if own and (theirs := other.spans.get(key))]
        return 2 * sum(own[0] < theirs[1] and theirs[0] < own[1] for own, theirs in pairs) > len(pairs)


def merged_tree(db: Connection, selection: Selection) -> Merged | None:
    root, homes, siblings = None, dict[tuple[str, str], Merged](), Counter[tuple[str, Merged | None]]()
    for trace_id, node_id, parent_id, kind, name, status, began, ended, ms, *spent in selection.fetch(db, _NODES):
        new = Merged(kind, name or kind, (trace_id, node_id))
        if parent := homes.get((trace_id, parent_id)):
            own = parent.children.setdefault((kind, new.name), new)
        elif parent_id is None:
            own = root = root or new
        else:
            continue
        homes[trace_id, node_id] = own
        if trace_id not in own.spans:
            own.spans[trace_id] = (began, ended) if began and ended else None
            own.places.append(siblings[trace_id, parent])
            siblings[trace_id, parent] += 1
        has_failed = status == "failed" or (parent is None and status != "completed")
        own.example = (trace_id, node_id) if has_failed else own.example
        own.nodes, own.failures = own.nodes + 1, own.failures + has_failed
        own.durations += [] if ms is None else [ms]
        usd, is_short, tokens, lacks_tokens = spent
        own.cost_usd, own.total_tokens = own.cost_usd + (usd or 0), own.total_tokens + (tokens or 0)
        own.is_lower_bound |= bool(is_short)
        own.has_unknown_tokens |= bool(lacks_tokens)
    for trace_id, node_id, checks, failed in selection.fetch(db, _CHECKS):
        if checker := homes.get((trace_id, node_id)):
            checker.checks, checker.failed_checks = checker.checks + checks, checker.failed_checks + failed
    return root
