"""The plans behind the committed samples."""

import json
from dataclasses import replace
from datetime import UTC, datetime

from .simulator import (
    Advisor,
    Fault,
    Outcome,
    Phase,
    RunPlan,
    SessionPlan,
    Subagent,
    Workflow,
    json_lines,
    simulate_run,
    simulate_session,
    simulate_spans,
)

SEED = 1

OVER_BUDGET = SessionPlan(
    start=datetime(2026, 11, 17, 9, 12, tzinfo=UTC),
    title="Dependency upgrade, over budget (synthetic)",
    agent_version=4,
    metadata={"synthetic": "true", "team": "platform"},
    model="claude-opus-5-5",
    calls=14,
    scale=2.82,  # chosen so that the second cap falls just after the last grading
    web_searches=3,
    subagents=(
        Subagent("lockfile-resolver", "claude-sonnet-5-5", 4, "Find a set of pins that allows 2.0."),
        Subagent("usage-scout", "claude-haiku-4-5", 7, "List every use of an API that 2.0 removes."),
        Subagent("schema-checker", None, 4, "Check that the migrations still apply on staging."),
    ),
    advisor=Advisor("claude-fable-5-1", consultations=5),
    workflow=Workflow(
        "migrate-packages",
        (
            Phase("Survey", 3, 2, "claude-haiku-4-5"),
            Phase("Migrate", 6, 6),
            Phase("Verify", 3, 3, "claude-sonnet-5-5"),
        ),
    ),
    outcome=Outcome(("needs_revision",) * 3 + ("max_iterations_reached",), revision_calls=5),
    caps_cents=(1000, 1500),
    faults=frozenset(Fault) - {Fault.TERMINAL_ERROR},
)

HEALTHY = replace(
    OVER_BUDGET,
    start=datetime(2026, 11, 16, 9, 5, tzinfo=UTC),
    title="Dependency upgrade, healthy (synthetic)",
    agent_version=3,
    scale=1.0,
    advisor=Advisor("claude-fable-5-1", consultations=1),
    outcome=Outcome(("needs_revision", "satisfied"), revision_calls=5),
    caps_cents=OVER_BUDGET.caps_cents[:1],
    faults=frozenset(),
)

SESSIONS = {"over-budget": OVER_BUDGET, "healthy": HEALTHY}

RUNS = {
    "every-exit": RunPlan("synthetic-every-exit", datetime(2026, 11, 10, 14, 0, tzinfo=UTC)),
    "priced": RunPlan("synthetic-priced", datetime(2026, 11, 11, 14, 0, tzinfo=UTC), model="claude-sonnet-5-5"),
    "crashed": RunPlan("synthetic-crashed", datetime(2026, 11, 12, 14, 0, tzinfo=UTC), ending="crash_in_review"),
}


def sample_files() -> dict[str, str]:
    """The text of every sample, by its path inside this package."""
    files = {"runs/spans/run.log.jsonl": json_lines(simulate_spans(SEED))}
    for name, plan in SESSIONS.items():
        files[f"sessions/{name}.jsonl"] = json_lines(simulate_session(plan, SEED).recording())
    for name, run_plan in RUNS.items():
        run = simulate_run(run_plan, SEED)
        files[f"runs/{name}/run.jsonl"] = json_lines(run.lines)
        files[f"runs/{name}/run-state.json"] = json.dumps(run.state, indent=2) + "\n"
    return files
