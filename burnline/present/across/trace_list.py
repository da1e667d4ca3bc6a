"""The list of traces, for a page, a terminal and a menu."""

from collections import Counter
from datetime import tzinfo

from burnline.present.phrases import assumed, clip, money, told_apart
from burnline.present.tables import Column, Link, Table, cost_column, local
from burnline.present.traces import activity, in_words
from burnline.queries.across.trace_list import ListedTrace, Worst
from burnline.sql import Row

_MOST_TITLE, _MOST_TAGS = 80, 3
_FIGURES = (
    Column("status", "Status", "status"),
    Column("started_at", "Started", "time"),
    Column("duration_ms", "Duration", "duration"),
    Column("calls", "Calls", "count", at_least="has_unknown_calls"),
    Column("total_tokens", "Tokens", "tokens", at_least="has_unknown_tokens"),
    cost_column(),
    Column("advisor_usd", "Advisor", "usd"),
    Column("budget_usd", "Cap", "usd"),
)


def _rows(traces: list[ListedTrace]) -> list[Row]:
    rows = [trace._asdict() for trace in traces]
    names = told_apart([trace.title or trace.trace_id for trace in traces], _MOST_TITLE)
    for row, trace, name in zip(rows, traces, names, strict=True):
        row |= {"name": name, "title": trace.title and name, "activity": activity(row)}
        row |= {"advisor_usd": trace.advisor_usd or None, "link": Link("overview", {"trace": trace.trace_id})}
    return rows


def _note(trace: ListedTrace, models: list[str], uses: Counter[tuple[str, str]]) -> str:
    """Its rarest tags come first, since those tell it from its neighbours."""
    tags = sorted(trace.metadata.items(), key=lambda tag: (uses[tag], tag))
    shown = [f"{clip(key, 20)}={clip(value, 24)}" for key, value in tags[:_MOST_TAGS]]
    model = [models[0] + (f" +{len(models) - 1}" if models[1:] else "")] if models else []
    own_id = f"…{trace.trace_id[-8:]}" if len(trace.trace_id) > 24 else trace.trace_id
    return " · ".join([*model, *shown, *[own_id] * (trace.title not in (None, trace.trace_id))])


def trace_table(
    traces: list[ListedTrace],
    worst: dict[str, Worst],
    models: dict[str, list[str]],
    picked: list[str],
    alerts: dict[str, str],
    live: list[str],
) -> Table:
    rows, uses = _rows(traces), Counter(tag for trace in traces for tag in trace.metadata.items())
    for row, trace in zip(rows, traces, strict=True):
        row["note"] = _note(trace, models.get(trace.trace_id, []), uses)
        row |= {"alerts": alerts.get(row["trace_id"])} | ({"activity": "live"} if row["trace_id"] in live else {})
        row["pick"] = (row["trace_id"], row["trace_id"] in picked)
        if found := worst.get(row["trace_id"]):
            more = f" +{found.findings - 1}" if found.findings > 1 else ""
            row |= {"finding": in_words(found.rule).capitalize() + more, "found": found}
            row["wasted_usd"] = found.wasted_usd or None
    figures = {column.key: column for column in _FIGURES}
    columns = [
        Column("pick", "", "pick"),
        Column("name", "Trace", "name"),
        figures["status"],
        Column("alerts", "Alerts", "alert", unknown=""),
        Column("finding", "Worst finding", "finding", unknown=""),
        figures["cost_usd"],
        Column("wasted_usd", "Waste", "usd"),
        *(figures[key] for key in ("advisor_usd", "budget_usd", "started_at", "duration_ms", "calls")),
    ]
    optional = ("advisor_usd", "budget_usd", "wasted_usd", "finding", "alerts")
    filled = [each for each in columns if each.key not in optional or any(row.get(each.key) for row in rows)]
    return Table(filled, rows, "No trace fits these filters.")


def terminal_table(traces: list[ListedTrace], store_path: object) -> Table:
    columns = (Column("trace_id", "Id"), *_FIGURES, Column("title", "Title", unknown=""))
    empty = f"The store {store_path} is empty. Add to it with `burnline load PATH`."
    return Table(columns, _rows(traces), empty)


def menu_label(trace: ListedTrace, zone: tzinfo) -> str:
    """Runs of one job have one title, and are told apart by when they began."""
    began = f"{local(trace.started_at, zone):%Y-%m-%d %H:%M}" if trace.started_at else trace.trace_id[-8:]
    cost = assumed(money(trace.cost_usd, trace.is_lower_bound), trace.is_assumed)
    return f"{clip(trace.title or trace.trace_id, 38)} · {began} · {in_words(trace.status)} · {cost}"
