"""One trace as plain lines and tables, for a terminal."""

from dataclasses import replace
from datetime import UTC, tzinfo
from typing import NamedTuple

from burnline.present.tables import Column, Table, clock
from burnline.present.trace import budget, gates, nodes
from burnline.present.trace.header import fact_lines
from burnline.present.traces import in_words
from burnline.queries.trace import spend
from burnline.queries.trace.burn import stops
from burnline.queries.trace.events import type_counts
from burnline.queries.trace.gates import histories
from burnline.queries.trace.nodes import node_figures, tree
from burnline.queries.trace.overview import findings
from burnline.queries.trace.summary import trace_summary
from burnline.sql import Connection


class Outline(NamedTuple):
    heading: list[str]
    findings: list[str]  # worst first
    tables: dict[str, Table]  # by title


def outline(db: Connection, trace_id: str, zone: tzinfo) -> Outline:
    trace, whole = trace_summary(db, trace_id), nodes.tree_table(trace_id, tree(db, trace_id))
    heading = [
        trace.name if trace.name == trace_id else f"{trace.name} ({trace_id})",
        f"{in_words(trace.status)}: {trace.stop_reason}",
        *([f"Started: {clock(trace.started_at, zone)}"] if trace.started_at else []),
        *fact_lines(trace),
    ]
    tables = {
        "Tree": replace(whole, columns=[*whole.columns, Column("note", "Note", unknown="")]),
        "Nodes": nodes.without_empty_columns(nodes.node_table(trace_id, node_figures(db, trace_id))),
        "Gates": gates.item_table(trace_id, histories(db, trace_id)),
        "Spend": budget.category_table(spend.by_category(db, trace)),
    }
    extras = {
        "Advisor": budget.consultation_table(trace_id, spend.consultations(db, trace_id)),
        "Budget stops": budget.stop_table(trace_id, stops(db, trace_id)),
    }
    found = [f"{each.severity}, {each.rule}: {each.message}" for each in findings(db, trace)]
    return Outline(heading, found, tables | {title: table for title, table in extras.items() if table.rows})


def preview(db: Connection, trace_id: str) -> tuple[list[str], dict[str, Table]]:
    """How a trace was read: its heading, what each type of its events gave, and its tree."""
    heading, _, tables = outline(db, trace_id, UTC)
    columns = (
        Column("type", "Event"),
        Column("format", "Read as"),
        Column("events", "Lines", "count"),
        Column("timed", "With a time", "count"),
        Column("tokens", "Tokens counted", "count"),
    )
    rows = [each._asdict() for each in type_counts(db, trace_summary(db, trace_id))]
    return heading, {"Events": Table(columns, rows), "Tree": tables["Tree"]}
