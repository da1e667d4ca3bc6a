"""The list of traces, for a page, a terminal and a menu."""

from burnline.present.phrases import clip, money
from burnline.present.tables import Column, Link, Table, cost_column
from burnline.present.traces import activity, in_words
from burnline.queries.trace_list import ListedTrace

_FIGURES = (
    Column("status", "Status", "status"),
    Column("started_at", "Started", "time"),
    Column("duration_ms", "Duration", "duration"),
    Column("calls", "Calls", "count"),
    Column("total_tokens", "Tokens", "tokens"),
    cost_column(),
    Column("advisor_usd", "Advisor", "usd"),
    Column("budget_usd", "Cap", "usd"),
)


def trace_table(traces: list[ListedTrace]) -> Table:
    rows = [trace._asdict() for trace in traces]
    for row, trace in zip(rows, traces, strict=True):
        name = trace.title or trace.trace_id
        row |= {"name": name, "note": None if name == trace.trace_id else trace.trace_id, "activity": activity(row)}
        row |= {"advisor_usd": trace.advisor_usd or None, "link": Link("overview", {"trace": trace.trace_id})}
    return Table((Column("name", "Trace", "name"), *_FIGURES), rows, "No trace fits these filters.")


def terminal_table(traces: list[ListedTrace], store_path: object) -> Table:
    columns = (Column("trace_id", "Id"), *_FIGURES, Column("title", "Title", unknown=""))
    empty = f"The store {store_path} is empty. Add to it with `burnline load PATH`."
    return Table(columns, trace_table(traces).rows, empty)


def menu_label(trace: ListedTrace) -> str:
    cost = money(trace.cost_usd, trace.is_lower_bound)
    return f"{clip(trace.title or trace.trace_id, 45)} · {in_words(trace.status)} · {cost}"
