"""Whose run a trace is, before it says so: an agent's span comes last, and a workflow is named by its steps."""

import time
from datetime import datetime
from decimal import Decimal

from burnline.queries.across.running import LEAST_USUAL_RUNS, Standing, ended_costs, usual_usd
from burnline.queries.local.alerts import completed_workflows, parts_by_service, parts_of
from burnline.sql import Connection

_LASTS_SECONDS = 30
_STEP = " → "


class Owners:
    """What the runs that have ended show of each agent and workflow."""

    def __init__(self) -> None:
        self._costs: dict[str, list[tuple[datetime, str, Decimal]]] = {}
        self._services: dict[str, dict[str, set[str]]] = {}
        self._completed: set[str] = set()
        self._read_at = -float("inf")

    def of(self, db: Connection, traces: list[Standing]) -> dict[str, list[str]]:
        """The agents or workflows that each trace may turn out to be of."""
        if time.monotonic() - self._read_at > _LASTS_SECONDS:
            self._costs, self._services, self._read_at = ended_costs(db), parts_by_service(db), time.monotonic()
            self._completed = completed_workflows(db)
        unnamed = [each for each in traces if each.status == "open" and each.tags.get("service") in self._services]
        parts = parts_of(db, [each.trace_id for each in unnamed])
        found = {each.trace_id: self._agents(each, parts[each.trace_id]) for each in unnamed}
        return {each.trace_id: found.get(each.trace_id) or self._workflows(each) for each in traces}

    def usual_usd(self, owners: list[str], trace_id: str) -> Decimal | None:
        """Of the most expensive that it may be, so that no healthy run of that one fires. Else of them all together."""
        histories = [self._costs.get(owner, []) for owner in owners]
        medians = [usd for history in histories if (usd := usual_usd(history, trace_id))]
        return max(medians, default=None) or usual_usd(sorted(run for each in histories for run in each), trace_id)

    def _agents(self, trace: Standing, parts: set[str]) -> list[str]:
        """Those of its service whose runs have had most of its models, tools and subagents, and at least half."""
        known = self._services[trace.tags["service"]]
        if trace.agent != trace.tags["service"]:  # its name is its own, or that of a subagent which has ended
            known = {
                name: used for name, used in known.items() if name == trace.agent or f"agent {trace.agent}" in used
            }
        shared = {name: len(parts & used) for name, used in known.items()}
        return [name for name, count in shared.items() if count == max(shared.values()) and count * 2 >= len(parts)]

    def _workflows(self, trace: Standing) -> list[str]:
        """Those that begin with its steps. One that is rare or never completed counts only if no other does."""
        if not (own := trace.agent):
            return []
        if trace.status == "completed" and usual_usd(self._costs.get(own, []), trace.trace_id):
            return [own]
        fitting = [name for name in self._costs if (name + _STEP).startswith(own + _STEP)]
        usual = [name for name in fitting if name in self._completed and len(self._costs[name]) >= LEAST_USUAL_RUNS]
        return usual or fitting or [own]
