"""One trace's post-mortem. Prompts, messages and tool payloads are left out unless they are asked for."""

import re
from datetime import tzinfo

from burnline.export.document import document
from burnline.present import budget, gates, nodes, overview, time_use, traces, transcript
from burnline.present.charts.burn import burn_chart
from burnline.present.tables import Table, clock
from burnline.sql import Connection, Row

_MOST_CHARACTERS = 20_000
_ENTRIES_AT_ONCE = 2000


def html_report(db: Connection, trace_id: str, zone: tzinfo, with_content: bool = False) -> str:
    trace = traces.trace_summary(db, trace_id)
    burn, found = budget.burn(db, trace), overview.findings(db, trace)
    items = gates.histories(db, trace_id)
    for item in [] if with_content else items:
        item.row["name"] = item.row["short_name"] or item.row["item"]  # an outcome's title is its prompt
        for check in item.checks:
            check.row["report"] = None
    return document(
        "post_mortem.html",
        zone,
        trace=trace,
        headline=traces.headline(trace),
        trust=traces.trust(trace),
        categories=budget.category_table(db, trace).without("basis"),
        causes=_causes(db, trace),
        take_off=overview.take_off(db, trace, zone),
        findings=found,
        waste=overview.waste_sentence(trace, found),
        notes=overview.notes(db, trace_id),
        burn=burn_chart(burn, zone) if burn.series else None,
        tables={
            "Budget stops": budget.pause_table(burn.pauses),
            "Advisor": budget.consultation_table(db, trace_id),
            "Reconciliation": budget.reconciliation_table(db, trace),
            "Tree": nodes.tree(db, trace_id),
            "Nodes": nodes.without_empty_columns(nodes.node_table(db, trace_id)),
        },
        items=items,
        numbers=gates.round_numbers(items),
        selected=None,
        entries=_entries(db, trace) if with_content else None,
    )


def _causes(db: Connection, trace: Row) -> Table:
    return time_use.cause_table(time_use.critical_path(time_use.spans(db, trace), time_use.wall_ms(trace)))


def _entries(db: Connection, trace: Row) -> list[Row]:
    seqs = transcript.matching(db, trace, transcript.Filter())
    pages = (seqs[start : start + _ENTRIES_AT_ONCE] for start in range(0, len(seqs), _ENTRIES_AT_ONCE))
    return [entry for page in pages for entry in transcript.entries(db, page, _MOST_CHARACTERS)]


def markdown_report(db: Connection, trace_id: str, zone: tzinfo) -> str:
    trace = traces.trace_summary(db, trace_id)
    found = overview.findings(db, trace)
    started = f", started {clock(trace['started_at'], zone)}" if trace["started_at"] else ""
    facts = [(fact.label, fact.value, fact.detail) for fact in (*traces.headline(trace), *traces.trust(trace))]
    lines = [
        f"# Post-mortem: {_text(trace['name'])}",
        "",
        f"**{traces.in_words(trace['status']).capitalize()}.** {_text(trace['stop_reason'] or '')}",
        "",
        f"Trace {_text(trace_id)}{started}. Costs are list prices.",
        "",
        *(f"- {label}: {_text(value)}" + (f" ({_text(detail)})" if detail else "") for label, value, detail in facts),
        "",
        "## Findings",
        "",
        *(
            f"{number}. **{traces.in_words(row['rule']).capitalize()}** ({row['severity']}). {_text(row['message'])} "
            f"Try: {_text(row['advice'])}"
            for number, row in enumerate(found, 1)
        ),
        *([] if found else ["None."]),
        *_table("Cost", budget.category_table(db, trace), zone),
        *_table("Time", _causes(db, trace), zone),
    ]
    if notes := overview.notes(db, trace_id):
        lines += ["", "## Notes", "", *(f"- {_text(note['text'])}" for note in notes)]
    return "\n".join(lines) + "\n"


def _table(title: str, table: Table, zone: tzinfo) -> list[str]:
    columns = [column for column in table.columns if column.kind != "bar"]
    rows = [
        [column.label for column in columns],
        ["--:" if column.is_numeric else "---" for column in columns],
        *([_text(column.show(row, zone)) for column in columns] for row in table.rows),
    ]
    return ["", f"## {title}", "", *([f"| {' | '.join(row)} |" for row in rows] if table.rows else [table.empty])]


def _text(text: str) -> str:
    line = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    return re.sub(r"[\\`*\[\]<>|$~#&@!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|:(?=//)", r"\\\g<0>", line)
