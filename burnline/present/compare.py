"""Two traces side by side, aligned by names rather than ids."""

from collections.abc import Callable
from typing import Any

from burnline.present import gates
from burnline.present.phrases import UNKNOWN, clip, compact, duration, listing, money, number, plural
from burnline.present.tables import Column, Table
from burnline.present.traces import Fact, in_words
from burnline.sql import Connection, Row, fetch_rows

_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "cost_usd": ("Cost", lambda usd: money(usd, unknown=UNKNOWN)),
    "duration_ms": ("Time", duration),
    "calls": ("Calls", number),
    "total_tokens": ("Tokens", compact),
}

# A thread stands for its own work, since what it delegated has rows of its own.
_PARTS = """
    SELECT
        CASE WHEN n.kind IN ('worker', 'phase') THEN parent.name || ' / ' || n.name ELSE n.name END AS name,
        n.kind,
        sum(CASE WHEN n.kind = 'thread' THEN n.own_usd ELSE n.cost_usd END) AS cost_usd,
        sum(n.duration_ms) AS duration_ms,
        sum(CASE WHEN n.kind = 'thread' THEN n.own_calls ELSE n.calls END) AS calls,
        sum(CASE WHEN n.kind = 'thread' THEN n.own_tokens ELSE n.total_tokens END) AS total_tokens
    FROM (FROM _nodes WHERE trace_id = $trace) AS n
    JOIN (FROM _nodes WHERE trace_id = $trace) AS parent ON parent.node_id = n.parent_id
    GROUP BY 1, 2 ORDER BY min(n.position)
"""


def _change(key: str, this: Any, other: Any) -> str:
    if this is None or other is None:
        return UNKNOWN
    return "same" if this == other else f"{'+' if this > other else '−'}{_FIGURES[key][1](abs(this - other))}"


def total_facts(this: Row, other: Row) -> list[Fact]:
    def shown(key: str, trace: Row) -> str:
        return money(trace[key], trace["is_lower_bound"]) if key == "cost_usd" else _FIGURES[key][1](trace[key])

    return [
        Fact(
            f"Change in {label.lower()}",
            _change(key, this[key], other[key]),
            f"{shown(key, other)} → {shown(key, this)}",
        )
        for key, (label, _) in _FIGURES.items()
    ]


def node_changes(db: Connection, this: Row, other: Row) -> Table:
    """The largest change first, each measured against its trace's total."""
    mine, theirs = (
        {(row["name"], row["kind"]): row for row in fetch_rows(db, _PARTS, {"trace": trace["trace_id"]})}
        for trace in (this, other)
    )
    nothing = dict.fromkeys(_FIGURES, 0)
    rows = []
    for name, kind in mine | theirs:
        here, there = mine.get((name, kind), nothing), theirs.get((name, kind), nothing)
        row: Row = {"name": name, "kind": kind, "only": _only(here is not nothing, there is not nothing)}
        for key, (_, show) in _FIGURES.items():
            is_known, differs = here[key] is not None and there[key] is not None, here[key] != there[key]
            row[key] = here[key] - there[key] if is_known else None
            row[f"{key}_change"] = _change(key, here[key], there[key])
            row[f"{key}_sides"] = f"{show(there[key])} → {show(here[key])}" if differs else show(here[key])
        row["size"] = sum(
            abs(float(row[key] or 0)) / float(max(this[key] or 0, other[key] or 0) or 1) for key in _FIGURES
        )
        rows.append(row)
    columns = [
        Column("name", "Agent or step", "name"),
        Column("only", "Only in", unknown=""),
        *(Column(f"{key}_change", label, "change", detail=f"{key}_sides") for key, (label, _) in _FIGURES.items()),
    ]
    return _trimmed(Table(columns, sorted(rows, key=lambda row: -row["size"])))


def _trimmed(table: Table) -> Table:
    return table if any(row["only"] for row in table.rows) else table.without("only")


def _only(is_here: bool, is_there: bool) -> str | None:
    return None if is_here and is_there else "this trace" if is_here else "the other"


def item_changes(db: Connection, this: Row, other: Row) -> Table:
    mine, theirs = (
        {each.row["name"]: each.row for each in gates.histories(db, trace["trace_id"])} for trace in (this, other)
    )
    if len(mine) == len(theirs) == 1 and all(row["title"] for row in (*mine.values(), *theirs.values())):
        theirs = dict(zip(mine, theirs.values(), strict=True))  # one outcome each, however it was worded

    def result(item: Row | None) -> str | None:
        return f"{in_words(item['status'])} after {plural(item['gate_rounds'], 'rewrite')}" if item else None

    rows = []
    for name in mine | theirs:
        here, there = mine.get(name), theirs.get(name)
        row = {"name": name, "only": _only(bool(here), bool(there)), "this": result(here), "other": result(there)}
        for key in ("total_tokens", "cost_usd"):
            row[key] = _change(key, here[key] if here else 0, there[key] if there else 0)
        if row["cost_usd"] != UNKNOWN and any(item and item["is_lower_bound"] for item in (here, there)):
            row["cost_usd"] += " as recorded"
        rows.append(row | {"is_same": (row["this"] == row["other"], row["total_tokens"] == "same")})
    columns = (
        Column("name", "Item", "name"),
        Column("only", "Only in", unknown=""),
        Column("other", "The other"),
        Column("this", "This trace"),
        Column("total_tokens", "Tokens", "change"),
        Column("cost_usd", "Cost", "change"),
    )
    return _trimmed(Table(columns, sorted(rows, key=lambda row: row["is_same"]), "Neither trace went through a gate."))


def summary(nodes: Table, items: Table) -> str:
    if not nodes.rows or not nodes.rows[0]["size"]:
        sentences = ["No agent or step differs in cost, time, calls or tokens."]
    else:
        top = nodes.rows[0]
        changed = [f"{label.lower()} {top[f'{key}_change']}" for key, (label, _) in _FIGURES.items() if top[key]]
        same = [label.lower() for key, (label, _) in _FIGURES.items() if top[key] == 0]
        sentences = [f"The largest change is in {clip(top['name'], 60)}: {', '.join(changed)}."]
        sentences += [f"It is the same in {' and '.join(same)}."] if same else []
    if differing := [clip(row["name"], 60) for row in items.rows if not row["is_same"][0]]:
        sentences.append(f"Gate results differ for: {listing(differing).rstrip('.')}.")
    elif items.rows:
        sentences.append("Gate results are the same.")
    return " ".join(sentences)
