"""A group's runs, and what each of them spent on its parts. The two groups of a comparison may be in two stores."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple

from burnline.model.trace import COMMIT_TAG
from burnline.queries.across.review.filters import Unmatched, unmatched
from burnline.queries.across.review.scope import VERSION
from burnline.queries.across.runs.selection import Selection, whole_workflows
from burnline.queries.shortfalls import IS_ASSUMED
from burnline.sql import Connection

Kind = Literal["step", "agent", "model", "tool", "item", "objection"]
LEAST_RUNS = 5  # in a group, for a verdict
HAS_ENDED = "status NOT IN ('open', 'waiting') AND NOT is_unreadable"
IS_A_STEP = "kind IN ('step', 'phase', 'workflow_run')"
IN_GROUP = "trace_id IN (SELECT trace_id FROM chosen)"


class Run(NamedTuple):
    trace_id: str
    title: str
    started_at: datetime | None
    owner: str | None  # its agent, or else its workflow
    version: str | None
    commit: str | None
    project: str | None
    item: str | None  # a tag, for a run that logs no items
    has_ended: bool
    is_completed: bool
    duration_ms: float | None
    cost_usd: float | None
    is_lower_bound: bool
    total_tokens: int | None
    has_unknown_tokens: bool
    last_step: str | None = None
    is_end_inferred: bool = False
    is_assumed: bool = False


class Result(NamedTuple):
    """One item in one run."""

    trace_id: str
    item: str
    task: str  # equal for the same work in two runs
    name: str
    category: str | None
    status: str
    rewrites: int


class Part(NamedTuple):
    """One run's sums for a step, an agent, a model, a tool, an item or an objection. None does not apply."""

    trace_id: str
    kind: Kind
    name: str
    place: str | None  # a node, or for an item or an objection the item
    cost_usd: float | None = None
    total_tokens: int | None = None
    duration_ms: float | None = None
    failures: int | None = None
    calls: int | None = None
    rewrites: int | None = None
    pass_rate: float | None = None
    raised: int | None = None


@dataclass(frozen=True)
class Group:
    name: str
    runs: list[Run]  # the oldest first
    results: list[Result]
    fitting: int  # more than its runs, if only the newest were taken
    parts: list[Part] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)

    def without(self, trace_ids: set[str]) -> "Group":
        runs = [run for run in self.runs if run.trace_id not in trace_ids]
        results = [each for each in self.results if each.trace_id not in trace_ids]
        parts = [each for each in self.parts if each.trace_id not in trace_ids]
        return replace(self, runs=runs, results=results, parts=parts, fitting=self.fitting - len(self.runs) + len(runs))

    def passes(self) -> list[bool]:
        """As `burnline check` judges each run."""
        stuck = {each.trace_id for each in self.results if each.status == "needs_human"}
        return [run.is_completed and run.trace_id not in stuck for run in self.runs]

    def accepted(self) -> list[int]:
        """Each run's items that passed. A run with no gate is one result."""
        judged = {each.trace_id for each in self.results if each.status != "drafted"}
        passed = Counter(each.trace_id for each in self.results if each.status == "pass")
        return [passed[run.trace_id] if run.trace_id in judged else int(run.is_completed) for run in self.runs]

    def tasks(self) -> list[frozenset[str]]:
        done = defaultdict[str, set[str]](set)
        for each in self.results:
            done[each.trace_id].add(each.task)
        return [frozenset([run.item] if run.item else done[run.trace_id]) for run in self.runs]


_RUNS = f"""
    SELECT fitting, trace_id, coalesce(title, trace_id), started_at, coalesce(agent, workflow), {VERSION},
        metadata['{COMMIT_TAG}'], coalesce(metadata['repository'], metadata['project']), metadata['item'],
        coalesce({HAS_ENDED}, false), coalesce(status = 'completed', false), duration_ms, CAST(cost_usd AS DOUBLE),
        is_lower_bound, total_tokens, coalesce(has_unknown_tokens, false), last_step, coalesce(is_end_inferred, false),
        {IS_ASSUMED}
    FROM chosen LEFT JOIN (
        SELECT trace_id, arg_max(agent, position) AS last_step FROM nodes
        WHERE {IN_GROUP} AND kind = 'step' AND depth = 1 GROUP BY trace_id
    ) AS steps USING (trace_id)
    ORDER BY started_at NULLS FIRST, trace_id
"""
_RESULTS = f"""
    SELECT trace_id, item, coalesce(task, item), coalesce(title, item), category, status, gate_rounds
    FROM items WHERE {IN_GROUP} ORDER BY trace_id, item
"""
# A step stands for all that is in it. An agent stands for its own work, since what it delegated has rows of its own.
_NODES = f"""
    SELECT trace_id, CASE WHEN {IS_A_STEP} THEN 'step' ELSE 'agent' END, agent, min(node_id),
        CAST(sum(CASE WHEN {IS_A_STEP} THEN cost_usd ELSE own_usd END) AS DOUBLE),
        sum(CASE WHEN {IS_A_STEP} THEN total_tokens ELSE own_tokens END),
        sum(duration_ms), count(CASE WHEN status = 'failed' THEN 1 END)
    FROM nodes WHERE {IN_GROUP} AND kind <> 'worker' AND depth > 0 GROUP BY 1, 2, 3
"""
_MODELS = f"""
    SELECT trace_id, 'model', coalesce(base_model, model), NULL, CAST(sum(usd) AS DOUBLE), sum(total_tokens)
    FROM spend_slots WHERE {IN_GROUP} AND model IS NOT NULL GROUP BY 1, 3
"""
_TOOLS = f"""
    SELECT trace_id, 'tool', name, coalesce(min(CASE WHEN is_error THEN node_id END), min(node_id)), NULL, NULL,
        sum(duration_ms), count(CASE WHEN is_error THEN 1 END), count(*)
    FROM calls WHERE {IN_GROUP} AND kind = 'tool' AND name IS NOT NULL GROUP BY 1, 3
"""
_ROUNDS = f"""
    SELECT trace_id, item, CAST(sum(cost_usd) AS DOUBLE), sum(total_tokens)
    FROM gate_rounds WHERE {IN_GROUP} GROUP BY 1, 2
"""
_OBJECTIONS = f"""
    SELECT trace_id, name, min(item), count(*)
    FROM (SELECT trace_id, item, unnest(objections) AS name FROM gate_rounds WHERE {IN_GROUP}) AS raised
    GROUP BY 1, 2 ORDER BY 1, 2
"""


def fetch_group(db: Connection, selection: Selection, with_parts: bool = True) -> Group:
    if not (rows := selection.fetch(db, _RUNS)):
        return Group(selection.name, [], [], 0, unmatched=unmatched(db, selection.filters))
    runs, results = [Run._make(row[1:]) for row in rows], list(map(Result._make, selection.fetch(db, _RESULTS)))
    parts = sorted(_parts(db, selection, results), key=lambda part: part[:3]) if with_parts else []
    return Group(selection.name, runs, results, rows[0][0], parts)


def _parts(db: Connection, selection: Selection, results: list[Result]) -> Iterable[Part]:
    for query in (_NODES, _MODELS, _TOOLS):
        yield from (Part(*row) for row in selection.fetch(db, query))
    if not results:
        return
    spent = {(trace_id, item): figures for trace_id, item, *figures in selection.fetch(db, _ROUNDS)}
    for each in results:
        usd, tokens = spent.get((each.trace_id, each.item), (None, None))
        passed = None if each.status == "drafted" else float(each.status == "pass")
        yield Part(each.trace_id, "item", each.task, each.item, usd, tokens, rewrites=each.rewrites, pass_rate=passed)
    for trace_id, name, item, times in selection.fetch(db, _OBJECTIONS):
        yield Part(trace_id, "objection", name, item, raised=times)


def with_crashes_open(*groups: Group) -> list[Group]:
    """A log that stops between two steps looks complete, until it stands beside those that say where they end."""
    runs = [run for group in groups for run in group.runs]
    owners, ends = whole_workflows(Counter(run.owner or "" for run in runs)), defaultdict[str, set[str | None]](set)
    for run in (run for run in runs if run.is_completed and not run.is_end_inferred):
        ends[owners[run.owner or ""]].add(run.last_step)

    def judged(run: Run) -> Run:
        usual = ends[owners[run.owner or ""]]
        has_crashed = usual and run.is_completed and run.is_end_inferred and run.last_step not in usual
        return run._replace(has_ended=False, is_completed=False) if has_crashed else run

    return [replace(group, runs=list(map(judged, group.runs))) for group in groups]


def objection_names(names: Iterable[str]) -> dict[str, str]:
    """`too_long:412 chars` and `too_long:655 chars` are one objection, which is called `too_long:N chars`."""

    def masked(name: str) -> str:
        code, colon, detail = name.partition(":")
        return name if name.startswith("[redacted:") else code + colon + re.sub(r"\d[\d.,]*", "N", detail)

    forms = {name: masked(name) for name in names}
    variants = Counter(forms.values())
    return {name: form if variants[form] > 1 else name for name, form in forms.items()}
