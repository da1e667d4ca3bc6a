"""One trace's post-mortem. Prompts, messages and tool payloads are left out unless they are asked for."""

from contextlib import nullcontext
from datetime import tzinfo

from burnline.export.document import document
from burnline.export.markdown import as_text, section
from burnline.export.trace_data import whole_trace_data
from burnline.model.formats import Formats
from burnline.present.data import json_text
from burnline.present.tables import clock
from burnline.present.token_costs import token_bar
from burnline.present.trace import budget, gates, nodes
from burnline.present.trace.burn_chart import burn_chart
from burnline.present.trace.header import fact_lines, header
from burnline.present.trace.overview import overview
from burnline.present.trace.time_use import cause_table
from burnline.present.trace.timeline import offline_timeline
from burnline.present.trace.transcript import transcript
from burnline.present.traces import in_words
from burnline.queries.across.running import alerts
from burnline.queries.names import with_content
from burnline.queries.trace import spend
from burnline.queries.trace.burn import burn
from burnline.queries.trace.gates import histories
from burnline.queries.trace.nodes import node_figures, tree
from burnline.queries.trace.overview import findings, notes, take_off
from burnline.queries.trace.summary import Summary, trace_summary
from burnline.queries.trace.time_use import critical_path, spans
from burnline.queries.trace.token_costs import token_costs
from burnline.queries.trace.turns import Filter, page_of_turns, turns
from burnline.sql import Connection, Row
from burnline.store.classes import without_content

_MOST_CHARACTERS = 20_000
_TURNS_AT_ONCE = 500


def html_report(db: Connection, trace_id: str, zone: tzinfo, content: Formats | None = None) -> str:
    """With `content`, the formats that put events in words, it holds the transcript and the gates' reports."""
    with nullcontext() if content else without_content(db):
        return _html(with_content(db, bool(content)), trace_id, zone, content)


def _html(db: Connection, trace_id: str, zone: tzinfo, content: Formats | None) -> str:
    trace = trace_summary(db, trace_id)
    burned, timed = burn(db, trace), spans(db, trace)
    path = critical_path(timed, trace.wall_ms)
    items = gates.item_rows(trace_id, histories(db, trace_id))
    return document(
        "post_mortem.html",
        zone,
        **header(trace),
        **overview(
            trace,
            findings(db, trace),
            alerts(db, trace.trace_id),
            spend.by_category(db, trace),
            path,
            take_off(db, trace),
            zone,
        ),
        trace_id=trace_id,
        bar=token_bar(token_costs(db, trace_id)),
        notes=notes(db, trace_id),
        burn=burn_chart(burned, zone) if burned.series else None,
        timeline=offline_timeline(trace, tree(db, trace_id), timed, path),
        tables={
            "Budget stops": budget.stop_table(trace_id, burned.stops),
            "Advisor": budget.consultation_table(trace_id, spend.consultations(db, trace_id)),
            "Reconciliation": budget.reconciliation_table(trace, spend.reconciliation(db, trace)),
            "Tree": nodes.tree_table(trace_id, tree(db, trace_id)),
            "Nodes": nodes.without_empty_columns(nodes.node_table(trace_id, node_figures(db, trace_id))),
        },
        items=items,
        numbers=gates.round_numbers(items),
        selected=None,
        turns=_turns(db, trace, content) if content else None,
    )


def _turns(db: Connection, trace: Summary, formats: Formats) -> list[Row]:
    listed = page_of_turns(db, trace, Filter()).turns
    pages = (listed[start : start + _TURNS_AT_ONCE] for start in range(0, len(listed), _TURNS_AT_ONCE))
    return [turn for page in pages for turn in transcript(turns(db, page), formats, _MOST_CHARACTERS)]


def json_report(db: Connection, trace_id: str, zone: tzinfo) -> str:
    with without_content(db):
        return json_text(whole_trace_data(with_content(db, False), trace_summary(db, trace_id), zone))


def markdown_report(db: Connection, trace_id: str, zone: tzinfo) -> str:
    with without_content(db):
        return _markdown(db, trace_id, zone)


def _markdown(db: Connection, trace_id: str, zone: tzinfo) -> str:
    trace = trace_summary(db, trace_id)
    found = findings(db, trace)
    started = f", started {clock(trace.started_at, zone)}" if trace.started_at else ""
    lines = [
        f"# Post-mortem: {as_text(trace.name)}",
        "",
        f"**{in_words(trace.status).capitalize()}.** {as_text(trace.stop_reason or '')}",
        "",
        f"Trace {as_text(trace_id)}{started}. Costs are list prices.",
        "",
        *(f"- {as_text(line)}" for line in fact_lines(trace)),
        "",
        "## Findings",
        "",
        *(
            f"{number}. **{in_words(row.rule).capitalize()}** ({row.severity}). {as_text(row.message)} "
            f"Try: {as_text(row.advice)}"
            for number, row in enumerate(found, 1)
        ),
        *([] if found else ["None."]),
        *section("Cost", budget.category_table(spend.by_category(db, trace)), zone),
        *section("Time", cause_table(critical_path(spans(db, trace), trace.wall_ms)), zone),
    ]
    if noted := notes(db, trace_id):
        lines += [
            "",
            "## Notes",
            "",
            *(f"- {as_text(': '.join(filter(None, (note.author, note.text))))}" for note in noted),
        ]
    return "\n".join(lines) + "\n"
