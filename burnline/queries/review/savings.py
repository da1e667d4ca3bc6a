"""The changes that would have saved most in a period, with no dollar in two of them."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import NamedTuple

from burnline.pricing.rates import CENT
from burnline.queries.review.scope import NOT_SET, RUNS, Scope
from burnline.queries.review.trials import RunCosts, run_costs
from burnline.sql import Connection

CAP = "cap"

# These rules share out each call's cost between them. The dollars of a budget stop or a gap are no saving.
AVOIDABLE = "usd > 0 AND (is_waste OR rule IN ('context_growth', 'advisor_heavy', 'cold_start'))"
_FOUND = f"""{RUNS},
    found AS (
        SELECT trace_id, name, owner, started_at, cost_usd, is_lower_bound, rule, node_id, event_id, usd, is_waste,
            advice
        FROM (SELECT * FROM findings WHERE {AVOIDABLE}) AS avoidable JOIN runs USING (trace_id) WHERE is_new
    )
"""


@dataclass(frozen=True)
class Saving:
    cause: str  # a finding's rule, or CAP
    owner: str
    runs: int
    whole_usd: Decimal  # if nothing else were changed
    is_waste: bool
    trace_id: str  # where it would have saved most
    event_id: str | None = None
    advice: str = ""
    costs: RunCosts | None = None  # that a cap was set from
    shared_usd: Decimal = Decimal(0)  # which a saving before it in the list has

    @property
    def usd(self) -> Decimal:
        return self.whole_usd - self.shared_usd


class Found(NamedTuple):
    trace_id: str
    name: str
    event_id: str | None
    usd: Decimal
    cost_usd: Decimal | None
    is_lower_bound: bool


def savings(db: Connection, scope: Scope) -> list[Saving]:
    """Largest first, each counting only what it adds to those before it. Runs count whole, where they started."""
    query = f"""{_FOUND},
        ranked AS (
            SELECT *, row_number() OVER (PARTITION BY rule, owner ORDER BY usd DESC, trace_id, event_id) AS place
            FROM found
        )
        SELECT rule, owner, count(DISTINCT trace_id), sum(usd), bool_and(is_waste),
            {", ".join(f"min(CASE WHEN place = 1 THEN {name} END)" for name in ("trace_id", "event_id", "advice"))}
        FROM ranked GROUP BY rule, owner
    """
    candidates = [Saving(*row) for row in scope.fetch(db, query)]
    capped = {each.name: each for each in run_costs(db, scope) if each.name != NOT_SET and each.is_cap_useful}
    by_run = _capped_runs(db, scope, capped) if capped else {}
    for owner, runs in by_run.items():
        over = {trace_id: causes[CAP] for trace_id, causes in runs.items()}
        worst = max(over, key=over.__getitem__)
        candidates.append(
            Saving(CAP, owner, len(over), sum(over.values(), Decimal(0)), False, worst, costs=capped[owner])
        )
    ranked = []
    for owner in {each.owner for each in candidates}:
        ranked += _without_overlap([each for each in candidates if each.owner == owner], by_run.get(owner, {}))
    return sorted((each for each in ranked if each.usd >= CENT), key=lambda each: (-each.usd, each.owner, each.cause))


ByRun = dict[str, dict[str, Decimal]]  # what each cause would save in each run


def _capped_runs(db: Connection, scope: Scope, capped: dict[str, RunCosts]) -> dict[str, ByRun]:
    query = f"""{_FOUND}
        SELECT runs.owner, trace_id, runs.cost_usd, rule, sum(usd) FROM runs LEFT JOIN found USING (trace_id)
        WHERE is_new AND is_unsuccessful AND runs.cost_usd > 0 AND list_contains($owners, runs.owner)
        GROUP BY 1, 2, 3, 4 ORDER BY 2
    """
    by_run: dict[str, ByRun] = {}
    for owner, trace_id, cost_usd, rule, usd in scope.fetch(db, query, owners=list(capped)):
        if (over := cost_usd - capped[owner].cap_usd) > 0:
            causes = by_run.setdefault(owner, {}).setdefault(trace_id, {CAP: over})
            causes |= {rule: usd} if rule else {}
    return by_run


def _without_overlap(left: list[Saving], runs: ByRun) -> list[Saving]:
    """A run's findings may all lie above its cap, so together the two save only the larger of their amounts."""

    def shared(causes: set[str]) -> Decimal:
        pairs = ((run[CAP], sum(run.get(rule, 0) for rule in causes - {CAP})) for run in runs.values())
        return Decimal(sum(min(pair) for pair in pairs) if CAP in causes else 0)

    taken: list[Saving] = []
    while left:
        causes = {each.cause for each in taken}
        left = [replace(each, shared_usd=shared(causes | {each.cause}) - shared(causes)) for each in left]
        left.sort(key=lambda each: (-each.usd, each.cause))
        taken.append(left.pop(0))
    return taken


def found_in(db: Connection, scope: Scope, saving: Saving, offset: int, limit: int) -> list[Found]:
    """The runs behind a saving that findings name, dearest first."""
    query = f"""{_FOUND}
        SELECT trace_id, name, arg_max(event_id, usd), sum(usd), cost_usd, is_lower_bound FROM found
        WHERE rule = $rule AND owner = $owner GROUP BY trace_id, name, cost_usd, is_lower_bound
        ORDER BY 4 DESC, trace_id LIMIT $limit OFFSET $offset
    """
    rows = scope.fetch(db, query, rule=saving.cause, owner=saving.owner, limit=limit, offset=offset)
    return [Found(*row) for row in rows]
