"""The agents and workflows in a store, and the steps, tools and items of one across its runs."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Literal, NamedTuple

from burnline.queries.across.profile import Slice, slices
from burnline.queries.across.runs.groups import HAS_ENDED, IN_GROUP, IS_A_STEP
from burnline.queries.across.runs.selection import Selection, whole_workflows
from burnline.sql import Connection

MOST_SHOWN = 1000  # of a workflow's runs, the newest
_MOST_WORKFLOWS, _MOST_ROWS = 500, 200


class Workflow(NamedTuple):
    name: str
    key: Literal["agent", "workflow"]
    last_at: datetime | None
    runs: int
    ended: int
    passed: int
    priced: int  # runs that have ended and whose cost is exact
    priced_usd: float
    names: tuple[str, ...] = ()  # all that its runs go by

    @property
    def selection(self) -> Selection:
        return Selection(self.name, frozenset((self.key, name) for name in self.names), most=MOST_SHOWN)


class Timed(NamedTuple):
    """All the calls of one tool, or all the runs of one step or agent."""

    kind: str
    name: str
    calls: int
    failures: int
    median_ms: float | None
    p95_ms: float | None
    cost_usd: float | None
    is_lower_bound: bool
    total_tokens: int | None
    has_unknown_tokens: bool
    error: str | None = None  # the commonest
    message: str | None = None  # the commonest of that error's
    errors: int = 0
    trace_id: str | None = None  # one that has that error
    node_id: str | None = None


class ItemRecord(NamedTuple):
    name: str
    runs: int
    first_time: int
    passed: int
    rewrites: int
    trace_id: str  # the run in which it took most rewrites
    item: str


def workflows(db: Connection) -> list[Workflow]:
    """The latest to run first."""
    is_priced = f"{HAS_ENDED} AND NOT is_lower_bound"
    query = f"""
        SELECT coalesce(agent, workflow), CASE WHEN agent IS NULL THEN 'workflow' ELSE 'agent' END, max(started_at),
            count(*), count(CASE WHEN {HAS_ENDED} THEN 1 END),
            count(CASE WHEN status = 'completed' AND stuck_id IS NULL THEN 1 END),
            count(CASE WHEN {is_priced} THEN 1 END),
            CAST(coalesce(sum(CASE WHEN {is_priced} THEN cost_usd END), 0) AS DOUBLE)
        FROM traces
        LEFT JOIN (SELECT DISTINCT trace_id AS stuck_id FROM items WHERE status = 'needs_human') AS stuck
            ON stuck_id = trace_id
        WHERE coalesce(agent, workflow) IS NOT NULL
        GROUP BY 1, 2 ORDER BY 3 DESC NULLS LAST, 1, 2 LIMIT {_MOST_WORKFLOWS}
    """
    found = [Workflow(*row) for row in db.execute(query).fetchall()]
    whole = whole_workflows(Counter({each.name: each.runs for each in found if each.key == "workflow"}))
    merged: dict[tuple[str, str], Workflow] = {}
    for each in found:
        name = whole[each.name] if each.key == "workflow" else each.name
        known = merged.get((each.key, name))
        sums = map(sum, zip(each[3:-1], known[3:-1], strict=True)) if known else each[3:-1]
        names = (*(known.names if known else ()), each.name)
        merged[each.key, name] = Workflow._make((name, each.key, (known or each).last_at, *sums, names))
    return list(merged.values())


# Percentiles go by rank, since ClickHouse's own are approximate.
_TIMED = f"""
    WITH each_one AS (
        SELECT CASE WHEN {IS_A_STEP} THEN 'step' ELSE 'agent' END AS sort, agent AS called, duration_ms AS ms,
            coalesce(status = 'failed', false) AS has_failed, is_lower_bound, has_unknown_tokens,
            CASE WHEN {IS_A_STEP} THEN cost_usd ELSE own_usd END AS usd,
            CASE WHEN {IS_A_STEP} THEN total_tokens ELSE own_tokens END AS tokens
        FROM nodes WHERE {IN_GROUP} AND kind <> 'worker' AND depth > 0
        UNION ALL
        SELECT 'tool', name, duration_ms, coalesce(is_error, false), false, false, NULL, NULL
        FROM calls WHERE {IN_GROUP} AND kind = 'tool' AND name IS NOT NULL
    ),
    ranked AS (
        SELECT *, row_number() OVER (PARTITION BY sort, called ORDER BY ms NULLS LAST) AS place,
            count(ms) OVER (PARTITION BY sort, called) AS measured
        FROM each_one
    )
    SELECT sort, called, count(*), count(CASE WHEN has_failed THEN 1 END),
        avg(CASE WHEN 2 * place >= measured AND 2 * place <= measured + 2 THEN ms END),
        min(CASE WHEN 100 * place >= 95 * measured THEN ms END), CAST(sum(usd) AS DOUBLE), bool_or(is_lower_bound),
        sum(tokens), bool_or(has_unknown_tokens)
    FROM ranked GROUP BY sort, called ORDER BY 4 DESC, 7 DESC NULLS LAST, 3 DESC, 1, 2 LIMIT {_MOST_ROWS}
"""
_ERRORS = f"""
    WITH owners AS (
        SELECT own.trace_id AS trace_id, own.node_id AS node_id,
            CASE WHEN own.kind = 'worker' OR own.{IS_A_STEP} THEN 'step' ELSE 'agent' END AS sort,
            CASE WHEN own.kind = 'worker' THEN above.agent ELSE own.agent END AS called
        FROM (SELECT * FROM nodes WHERE {IN_GROUP}) AS own
        JOIN (SELECT * FROM nodes WHERE {IN_GROUP}) AS above
            ON above.trace_id = own.trace_id AND above.node_id = own.parent_id
    ),
    found AS (
        SELECT 'tool' AS sort, name AS called, coalesce(error_type, error_message) AS error, error_message AS words,
            trace_id, node_id
        FROM calls WHERE {IN_GROUP} AND kind = 'tool' AND is_error
        UNION ALL
        SELECT sort, called, message, NULL, trace_id, node_id
        FROM (SELECT * FROM errors WHERE {IN_GROUP}) AS marked JOIN owners USING (trace_id, node_id)
    )
    SELECT sort, called, error, words, count(*), max(trace_id), arg_max(node_id, (trace_id, node_id))
    FROM found WHERE error IS NOT NULL GROUP BY 1, 2, 3, 4 ORDER BY 5 DESC, 1, 2, 3, 4 LIMIT 5000
"""


def steps_and_tools(db: Connection, selection: Selection) -> list[Timed]:
    """Those that failed most come first, and then the most expensive."""
    counts = defaultdict[tuple[str, str], Counter[str]](Counter)
    examples: dict[tuple[str, str, str], tuple[str | None, str, str]] = {}
    for kind, name, error, message, times, trace_id, node_id in selection.fetch(db, _ERRORS):
        counts[kind, name][error] += times
        examples.setdefault((kind, name, error), (message, trace_id, node_id))
    timed = [Timed(*row) for row in selection.fetch(db, _TIMED)]
    for at, each in enumerate(timed):
        for error, times in counts[each.kind, each.name].most_common(1):
            message, trace_id, node_id = examples[each.kind, each.name, error]
            timed[at] = each._replace(error=error, message=message, errors=times, trace_id=trace_id, node_id=node_id)
    return timed


def item_records(db: Connection, selection: Selection) -> list[ItemRecord]:
    """The items that were judged, those that least often pass first time first."""
    query = f"""
        SELECT min(coalesce(title, item)), count(*) AS runs,
            count(CASE WHEN status = 'pass' AND gate_rounds = 0 THEN 1 END) AS first_time,
            count(CASE WHEN status = 'pass' THEN 1 END), sum(gate_rounds),
            arg_max(trace_id, (gate_rounds, trace_id, item)), arg_max(item, (gate_rounds, trace_id, item))
        FROM items WHERE {IN_GROUP} AND status <> 'drafted' GROUP BY coalesce(task, item)
        ORDER BY first_time / runs, runs DESC, 5 DESC, 1, 6 LIMIT {_MOST_ROWS}
    """
    return list(map(ItemRecord._make, selection.fetch(db, query)))


def workflow_profile(db: Connection, selection: Selection) -> list[Slice]:
    profiled = "WITH profiled AS (SELECT trace_id, coalesce(title, trace_id) AS name, '' AS owner FROM chosen),"
    return slices(lambda query: selection.fetch(db, profiled + query))


def opening_prompts(db: Connection, selection: Selection) -> dict[str, int]:
    """The size of each run's first prompt, in tokens."""
    query = f"""
        SELECT trace_id, arg_min(prompt, (began, seq)) FROM (
            SELECT trace_id, seq, coalesce(started_at, CAST('2200-01-01' AS TIMESTAMP)) AS began,
                input_tokens + coalesce(cache_read_tokens, 0) + coalesce(cache_write_tokens, 0) AS prompt
            FROM calls WHERE {IN_GROUP} AND kind = 'model'
        ) AS sized
        WHERE prompt > 0 GROUP BY trace_id
    """
    return dict(selection.fetch(db, query))
