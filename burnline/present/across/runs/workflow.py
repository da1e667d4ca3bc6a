"""The list of agents and workflows, and the tables of one."""

from collections import Counter
from datetime import tzinfo
from decimal import Decimal

import numpy as np

from burnline.present.across.runs.figures import NAMES, comparison_link, shown
from burnline.present.phrases import clip, percent, plural
from burnline.present.tables import Column, Link, Table, clock, node_link
from burnline.present.traces import Fact
from burnline.queries.across.profile import Slice
from burnline.queries.across.review.scope import Filters
from burnline.queries.across.runs.groups import Group
from burnline.queries.across.runs.history import Change, History
from burnline.queries.across.runs.workflows import ItemRecord, Timed
from burnline.sql import Row


def facts(group: Group, history: History) -> list[Fact]:
    unended = sum(not run.has_ended for run in group.runs)
    detail = f"the newest of {group.fitting:,}" if group.fitting > len(group.runs) else ""
    found = [Fact("Runs", f"{len(group.runs):,}", detail or (f"{unended:,} with no recorded end" if unended else ""))]
    for key, values in history.figures.items():
        known = values[~np.isnan(values)]
        if key == "pass_rate":
            found.append(
                Fact("Pass rate", shown(key, float(known.mean())), f"{known.sum():,.0f} of {len(known):,} runs")
            )
        else:
            p95 = shown(key, float(np.quantile(known, 0.95, method="inverted_cdf")))
            of = f", of {plural(len(known), 'run')}" if len(known) < len(group.runs) - unended else ""
            found.append(Fact(f"Median {NAMES[key]}", shown(key, float(np.median(known))), f"p95 {p95}{of}"))
    return found


def change_table(history: History, filters: Filters, zone: tzinfo) -> Table:
    """The newest first. Of a run's several changes, the first names the comparison."""
    by_run: dict[int, list[Change]] = {}
    for each in history.changes:
        by_run.setdefault(each.at, []).append(each)
    rows = []
    for at, changes in reversed(by_run.items()):
        began, groups = history.runs[at].started_at, changes[0].groups
        unexplained = " No version or model changed around then." if any(each.figure for each in changes) else ""
        rows.append(
            {
                "when": clock(began, zone) if began else "",
                "what": " ".join(map(_change, changes)) + unexplained,
                "compare": [("Compare before and after", comparison_link(groups, filters))] if groups else [],
                "is_only_commit": all(each.kind == "commit" for each in changes),
            }
        )
    columns = [Column("when", "From the run of"), Column("what", "What changed"), Column("compare", "", "links")]
    empty = "No version, model or commit changed between these runs, and no figure clearly shifted."
    return Table(columns, sorted(rows, key=lambda row: bool(row["is_only_commit"])), empty)


def _change(change: Change) -> str:
    if not change.figure:
        before, after = (clip(str(each), 12 if change.kind == "commit" else 80) for each in change[2:4])
        return f"The {change.kind} changed from {before} to {after}."
    before, after = (shown(change.figure, float(each)) for each in change[2:4])
    return f"{NAMES[change.figure].capitalize()} shifted from {before} to {after}."


def timed_table(timed: list[Timed], are_tools: bool, slices: list[Slice]) -> Table:
    """A tool costs what its results did, in every prompt that carried them."""
    rows: list[Row] = []
    for each in (each for each in timed if (each.kind == "tool") == are_tools):
        link = node_link(each.trace_id, each.node_id) if each.trace_id and each.node_id else None
        if link and are_tools:
            link = Link("events", link.params | {"errors": "true"})
        rows.append(
            each._asdict()
            | {
                "cost_usd": None if each.cost_usd is None else Decimal(repr(each.cost_usd)),
                "results_usd": sum(own.usd for own in slices if own.tool == each.name) if slices else None,
                "rate": each.failures / each.calls,
                "failed": f"{each.failures:,} of {each.calls:,}" if each.failures else "",
                "error": f"{clip(each.error, 90)} ({each.errors:,})" if each.error else "",
                "message": clip(each.message, 90) if each.message and each.message != each.error else "",
                "link": link,
            }
        )
    spent = [
        Column("total_tokens", "Total tokens", "tokens", at_least="has_unknown_tokens"),
        Column("cost_usd", "Total cost", "usd", at_least="is_lower_bound", unknown="unpriced"),
    ]
    columns = [
        Column("name", "Tool" if are_tools else "Step or agent", "name"),
        Column("calls", "Calls", "count"),
        Column("rate", "Failed", "percent", detail="failed"),
        Column("median_ms", "Median", "duration"),
        Column("p95_ms", "p95", "duration"),
        *([Column("results_usd", "Cost of its results", "usd")] if are_tools else spent),
        Column("error", "Commonest error", detail="message"),
    ]
    return Table(columns, [row | {"kind": None} for row in rows])


def item_table(items: list[ItemRecord]) -> Table:
    rows = [
        each._asdict()
        | {
            "first_rate": each.first_time / each.runs,
            "rate": each.passed / each.runs,
            "link": Link("gates", {"trace": each.trace_id, "item": each.item}),
        }
        for each in items
    ]
    columns = [
        Column("name", "Item", "name"),
        Column("runs", "Runs", "count"),
        Column("first_rate", "Passed first time", "percent"),
        Column("rate", "Passed in the end", "percent"),
        Column("rewrites", "Rewrites", "count"),
    ]
    return Table(columns, rows)


def first_time_sentence(group: Group) -> str:
    judged = [each for each in group.results if each.status != "drafted"]
    counts = Counter(each.status == "pass" and not each.rewrites for each in judged)
    return (
        f"Of {plural(len(judged), 'item')} that were judged, {percent(counts[True] / len(judged))} passed first time."
    )
