"""Every question that is put across traces."""

from datetime import UTC, timedelta
from decimal import Decimal

from burnline.model.levers import Levers
from burnline.pricing.book import PriceBook
from burnline.queries.across import lookup, running, senders, trace_list
from burnline.queries.across.review import (
    bill,
    caps,
    closing,
    costs,
    filters,
    losses,
    rates,
    results,
    shortfalls,
    spend,
    statements,
    summary,
    trials,
)
from burnline.queries.across.runs import groups, regression, selection, shape, workflows

HOSTILE = "it's $start {filters} {x:String} \\ --"


def about_a_period(db, scope, settings):
    whole = summary.review(db, scope, settings)
    yield "review", whole
    yield "regression", regression.regression(db, scope)
    yield "outline", summary.outline(db, scope, settings)
    for function in (
        results.results,
        results.rework,
        results.objections,
        results.gated_runs,
        results.waste,
        caps.run_costs,
        spend.cost_profile,
    ):
        yield function.__name__, function(db, scope)
    yield "first used", rates.first_used(db, scope, PriceBook())
    yield "shortfalls", (lacks := shortfalls.shortfalls(db, scope))
    for cause in (*(each.cause for each in lacks[:2]), HOSTILE):
        yield f"short by {cause}", shortfalls.short_runs(db, scope, cause, 0, 5)
    yield "costliest", spend.costliest_runs(db, scope, 2, 5)
    yield (
        "rows",
        sorted((row for rows in spend.spend_rows(db, scope, settings) for row in rows), key=lambda row: repr(row[:7])),
    )
    for owner, levers in ((None, Levers("1h", tool="read", tool_tokens=500, rewrites=1, cap=2)), (HOSTILE, Levers())):
        yield f"trial of {owner}", trials.trial(trials.recordings(db, scope, owner, levers), levers, PriceBook())
    yield "losses", (lost := losses.losses(db, scope))
    for loss in [*lost[:1], losses.Loss(HOSTILE, HOSTILE, 1, Decimal(1))]:
        yield loss.rule, losses.found_in(db, scope, loss, 0, 5)
    for key in ("version", "model", "team", HOSTILE):
        yield key, spend.groups(db, scope, key)


def about_the_bill(db, scope, settings):
    whole = bill.bridge(db, scope.period)
    yield "bridge", whole
    yield "unrecorded", bill.unrecorded_sessions(db, scope.period)
    yield "sessions", bill.sessions_in(db, scope.period, "not_on_bill")
    yield "statements", statements.statements(db, scope.period, "team", whole.billed_usd)
    yield "traced", list(costs.traced_costs(db, scope.period, settings))
    yield "untraced", costs.untraced_costs(db, scope.period)
    yield "closing", closing.closing(db, scope, settings)


def about_runs(db, trace_id):
    yield "workflows", (known := workflows.workflows(db))
    yield "group choices", selection.group_choices(db, frozenset({("team", "search")}), UTC)
    for each in known:
        for function in (
            groups.fetch_group,
            workflows.steps_and_tools,
            workflows.item_records,
            workflows.opening_prompts,
            workflows.workflow_profile,
        ):
            yield f"{function.__name__} of {each.name}", function(db, each.selection)
        yield f"shape of {each.name}", _flattened(shape.merged_tree(db, each.selection))
    for name in ("version=2", "model=claude-opus-5,2026-11", f"workflow={HOSTILE},{HOSTILE}=x", trace_id):
        yield name, groups.fetch_group(db, selection.selection_named(db, name, UTC))


def _flattened(node):
    return node and [
        *(vars(node) | {"children": None}).values(),
        [list(map(_flattened, each)) for each in node.stages()],
    ]


def about_all_traces(db, trace_id, now):
    for function in (
        rates.unpriced, filters.keys, filters.filter_choices, statements.statement_keys, bill.last_billed_day,
        running.ended_costs, running.alerts, trace_list.tag_choices, trace_list.has_traces, trace_list.version,
        trace_list.trace_count, senders.senders, running.alert_history, running.alert_count,
    ):  # fmt: skip
        yield function.__name__, function(db)
    for function in (
        lookup.find_trace, trace_list.has_twin, trace_list.likely_twins, trace_list.listed_trace,
        trace_list.newest_trace, trace_list.version, running.alerts,
    ):  # fmt: skip
        yield f"{function.__name__} of one", function(db, trace_id)
    for column in ("status", "agent", "rule"):
        yield column, trace_list.choices(db, column)
    yield from about_runs(db, trace_id)
    listed = trace_list.trace_list(db)
    yield "listed", listed
    trace_ids = [HOSTILE, *(each.trace_id for each in listed)]
    yield "worst", trace_list.worst_findings(db, trace_ids)
    yield "models", trace_list.main_models(db, trace_ids)
    yield "stored", trace_list.stored_among(db, trace_ids[:3])
    yield "month", filters.day_to_review(db, UTC, now)
    yield "standings", running.standings(db, trace_ids[:20])
    yield "live", running.live_ids(db, now - timedelta(days=900))
    for sort in (("name", False), ("cost_usd", True), ("wasted_usd", True), ("finding", False)):
        yield f"by {sort}", trace_list.trace_list(db, sort, 3, 10)
    for wanted in (
        {"search": "UPGRADE"},
        {"search": HOSTILE},
        {"tags": ["team=search", f"team={HOSTILE}"], "since": now - timedelta(days=20), "until": now},
        {
            "statuses": ["completed"],
            "source": "managed_agents",
            "agents": ["upgrade-lead"],
            "rules": ["tool_loop", HOSTILE],
        },
        {"least_waste": Decimal("0.5")},
    ):
        yield repr(list(wanted)), trace_list.trace_list(db, **wanted)
