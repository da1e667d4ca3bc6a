"""One trace's figures as data, part by part, from the functions that its pages call."""

from collections.abc import Callable
from datetime import tzinfo

from burnline.model.formats import Formats
from burnline.present.data import exactness, picked, table_data, trace_data
from burnline.present.tables import Link, event_link, node_link
from burnline.present.trace import budget, compare, gates, nodes
from burnline.present.trace.header import fact_lines
from burnline.present.trace.overview import take_off_words
from burnline.present.trace.transcript import contents, remarks
from burnline.queries.trace import spend
from burnline.queries.trace.burn import stops
from burnline.queries.trace.calls import tool_calls_at
from burnline.queries.trace.compare import item_changes, node_changes
from burnline.queries.trace.gates import histories
from burnline.queries.trace.nodes import node_figures, tool_figures
from burnline.queries.trace.overview import findings, notes, take_off
from burnline.queries.trace.profile import cost_profile
from burnline.queries.trace.summary import Summary
from burnline.queries.trace.time_use import critical_path, spans, time_by_cause
from burnline.queries.trace.turns import Turn, turns
from burnline.sql import Connection, Row


def _summary(db: Connection, trace: Summary, zone: tzinfo) -> Row:
    found: list[Row] = [
        picked(each, "rule severity message advice usd is_waste node_id")
        | exactness({"usd": each.usd and trace.is_lower_bound}, each.usd and trace.is_assumed)
        | {"link": node_link(trace.trace_id, each.node_id)}
        | {"evidence": [proof | {"link": event_link(trace.trace_id, proof["event_id"])} for proof in each.evidence]}
        for each in findings(db, trace)
    ]
    return trace_data(trace, trace.name) | {
        **picked(trace, "source workflow stop_reason agreement reported_usd"),
        "gaps": trace.real_gaps,
        "summary": fact_lines(trace),
        "rules_found": ", ".join(each["rule"] for each in found),
        "findings": found,
    }


def _nodes(db: Connection, trace: Summary, zone: tzinfo) -> Row:
    table = nodes.node_table(trace.trace_id, node_figures(db, trace.trace_id))
    return {"nodes": table_data(table, "node_id", "parent_id", "kind")}


def _tools(db: Connection, trace: Summary, zone: tzinfo) -> Row:
    return {"tools": table_data(nodes.tool_table(tool_figures(db, trace.trace_id)))}


def _budget(db: Connection, trace: Summary, zone: tzinfo) -> Row:
    peak, trace_id = take_off(db, trace), trace.trace_id
    steepest = peak and dict(zip(("sentence", "link"), take_off_words(trace, peak, zone), strict=True))
    return {
        "categories": table_data(budget.category_table(spend.by_category(db, trace)), is_short=trace.is_lower_bound),
        "caps_usd": trace.caps,
        "budget_stops": table_data(budget.stop_table(trace_id, stops(db, trace_id)), "seq"),
        "steepest_spending": steepest,
        "consultations": table_data(budget.consultation_table(trace_id, spend.consultations(db, trace_id)), "seq"),
    }


def _context(db: Connection, trace: Summary, zone: tzinfo) -> Row:
    totals: dict[tuple[str, str], float] = {}
    for each in cost_profile(db, trace):
        totals[each.part, each.tool] = totals.get((each.part, each.tool), 0) + each.usd
    marks = exactness({"usd": trace.is_lower_bound}, is_estimate=True)
    ranked = sorted(totals.items(), key=lambda pair: -pair[1])
    return {"cost_profile": [{"part": part, "tool": tool or None, "usd": usd} | marks for (part, tool), usd in ranked]}


def _gates(db: Connection, trace: Summary, zone: tzinfo) -> Row:
    def spent(row: Row) -> Row:
        marks = exactness({"cost_usd": row["is_lower_bound"], "total_tokens": row["has_unknown_tokens"]})
        return {key: row[key] for key in ("total_tokens", "cost_usd")} | marks | {"link": row["link"]}

    def check(row: Row) -> Row:
        return {key: row[key] for key in ("round", "passed", "fixed", "repeated", "regressed", "new", "seq")} | spent(
            row
        )

    return {
        "gates": [
            {key: row[key] for key in ("item", "name", "status", "gate_rounds", "reason")}
            | spent(row)
            | {"rounds": list(map(check, row["checks"]))}
            for row in gates.item_rows(trace.trace_id, histories(db, trace.trace_id))
        ]
    }


def _time(db: Connection, trace: Summary, zone: tzinfo) -> Row:
    by_cause = time_by_cause(critical_path(spans(db, trace), trace.wall_ms))
    return {"critical_path_ms": by_cause, "timeline": Link("time", {"trace": trace.trace_id})}


def _notes(db: Connection, trace: Summary, zone: tzinfo) -> Row:
    return {"notes": [picked(each, "event_id written_at author text") for each in notes(db, trace.trace_id)]}


PARTS: dict[str, Callable[[Connection, Summary, tzinfo], Row]] = {
    "summary": _summary,
    "nodes": _nodes,
    "tools": _tools,
    "budget": _budget,
    "context": _context,
    "gates": _gates,
    "time": _time,
    "notes": _notes,
}


def whole_trace_data(db: Connection, trace: Summary, zone: tzinfo) -> Row:
    return {key: value for part in PARTS.values() for key, value in part(db, trace, zone).items()}


def difference_data(db: Connection, trace: Summary, other: Summary) -> Row:
    by_node, by_item = node_changes(db, trace, other), item_changes(db, trace, other)
    return {
        "summary": compare.summary(trace, other, by_node, by_item),
        "totals": [f"{each.label}: {each.value} ({each.detail})" for each in compare.total_facts(trace, other)],
        "other": trace_data(other, other.name),
        "changes": [{key: each for key, each in row.items() if each} for row in compare.node_table(by_node).rows],
        "link": Link("compare", {"trace": trace.trace_id, "with": other.trace_id}),
    }


def turns_data(db: Connection, trace: Summary, listed: list[list[int]], formats: Formats | None) -> list[Row]:
    """With `formats`, each has its words too."""
    tools = tool_calls_at(db, trace.trace_id, [seq for turn in listed for seq in turn])

    def turn_data(turn: Turn) -> Row:
        first, seqs = turn.events[0], {event.seq for event in turn.events}
        said = (part for event in turn.events for part in contents(event, formats)) if formats else ()
        return picked(first, "event_id seq node occurred_at kind") | {
            "usage": [
                picked(each, "model context_tokens output_tokens usd") | exactness({"usd": each.is_lower_bound})
                for each in turn.used
            ],
            "tools": [each._asdict() for each in tools if each.seq in seqs],
            "marks": remarks(turn),
            "trace_text": [f"{part.title}: {part.text}" for part in said if part.text],
            "link": event_link(trace.trace_id, first.event_id),
        }

    return list(map(turn_data, turns(db, listed)))
