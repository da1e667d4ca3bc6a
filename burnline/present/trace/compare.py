"""How two traces differ, in words and tables."""

from collections.abc import Callable
from functools import partial
from typing import Any

from burnline.present.phrases import (
    UNKNOWN,
    assumed,
    clip,
    compact,
    digits_apart,
    digits_for,
    duration,
    listing,
    marked,
    money,
    number,
    plural,
)
from burnline.present.tables import Column, Table
from burnline.present.traces import Fact, in_words
from burnline.queries.trace.compare import ItemChange, NodeChange, difference
from burnline.queries.trace.gates import History
from burnline.queries.trace.summary import Summary
from burnline.sql import Row

_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "cost_usd": ("Cost", lambda usd: money(usd, unknown=UNKNOWN, digits=digits_for([usd]))),
    "duration_ms": ("Time", duration),
    "calls": ("Calls", number),
    "total_tokens": ("Tokens", compact),
}


_MARKS = {"cost_usd": "is_lower_bound", "calls": "has_unknown_calls", "total_tokens": "has_unknown_tokens"}


def _is_whole(trace: Summary, key: str) -> bool:
    return getattr(trace, key) is not None and not getattr(trace, _MARKS.get(key, ""), False)


def _labels(keys: list[str], word: str) -> str:
    *others, last = (_FIGURES[key][0].lower() for key in keys)
    return f"{', '.join(others)} {word} {last}" if others else last


def _signed(key: str, change: Any) -> str:
    if change is None:
        return UNKNOWN
    return f"{'+' if change > 0 else '−'}{_FIGURES[key][1](abs(change))}" if change else "same"


def total_facts(this: Summary, other: Summary) -> list[Fact]:
    facts = []
    for key, (label, show) in _FIGURES.items():
        here, there = getattr(this, key), getattr(other, key)
        mark = _MARKS.get(key, "")
        sides = " → ".join(marked(show(getattr(each, key)), getattr(each, mark, False)) for each in (other, this))
        if key == "cost_usd":
            digits = digits_apart(here, there)
            costs = (assumed(money(t.cost_usd, t.is_lower_bound, digits=digits), t.is_assumed) for t in (other, this))
            sides = " → ".join(costs)
        change, is_whole = difference(here, there), _is_whole(this, key) and _is_whole(other, key)
        facts.append(Fact(f"Change in {label.lower()}", _signed(key, change if change or is_whole else None), sides))
    return facts


def _name(node: NodeChange) -> str:
    return f"{node.parent} / {node.name}" if node.parent else node.name


def _only(change: NodeChange | ItemChange) -> str | None:
    return None if change.this and change.other else "this trace" if change.this else "the other trace"


def _table(name: str, columns: list[Column], rows: list[Row], empty: str = Table.empty) -> Table:
    only = [Column("only", "Only in", unknown="")] if any(row["only"] for row in rows) else []
    return Table([Column("name", name, "name"), *only, *columns], rows, empty)


def node_table(changes: list[NodeChange]) -> Table:
    rows: list[Row] = [{"name": _name(node), "kind": node.kind, "only": _only(node)} for node in changes]
    for row, node in zip(rows, changes, strict=True):
        for key, (_, show) in _FIGURES.items():
            here, there = (side[key] if side else 0 for side in (node.this, node.other))
            row[key] = _signed(key, node.change[key])
            say = partial(money, unknown=UNKNOWN, digits=digits_apart(here, there)) if key == "cost_usd" else show
            row[f"{key}_sides"] = say(here) if here == there else f"{say(there)} → {say(here)}"
    columns = [Column(key, label, "change", detail=f"{key}_sides") for key, (label, _) in _FIGURES.items()]
    return _table("Agent or step", columns, rows)


def item_table(changes: list[ItemChange]) -> Table:
    def result(side: History | None) -> str | None:
        return f"{in_words(side.item.status)} after {plural(side.item.gate_rounds, 'rewrite')}" if side else None

    rows = []
    for each in changes:
        row = {"name": each.name, "only": _only(each), "this": result(each.this), "other": result(each.other)}
        is_short = any(side and side.spent.is_lower_bound for side in (each.this, each.other))
        cost = _signed("cost_usd", each.cost_usd) + (" as recorded" if is_short and each.cost_usd is not None else "")
        rows.append(row | {"tokens": _signed("total_tokens", each.total_tokens), "cost": cost})
    results = [Column("other", "The other trace"), Column("this", "This trace")]
    columns = [*results, Column("tokens", "Tokens", "change"), Column("cost", "Cost", "change")]
    return _table("Item", columns, rows, "Neither trace went through a gate.")


def summary(this: Summary, other: Summary, nodes: list[NodeChange], items: list[ItemChange]) -> str:
    """Two figures are called the same only if both are whole."""
    unsure = [key for key in _FIGURES if not all(_is_whole(each, key) for each in (this, other))]
    sure = [key for key in _FIGURES if key not in unsure]
    if not nodes or not nodes[0].size:
        sentences = [f"No agent or step differs in {_labels(sure, 'or')}."] * bool(sure)
    else:
        top = nodes[0].change
        changed = [f"{label.lower()} {_signed(key, top[key])}" for key, (label, _) in _FIGURES.items() if top[key]]
        same = [key for key in sure if top[key] == 0]
        sentences = [f"The largest change is in {clip(_name(nodes[0]), 60)}: {', '.join(changed)}."]
        sentences += [f"That part is the same in {_labels(same, 'and')}."] if same else []
    if unsure:
        sentences.append(f"One or both traces have no exact figure for {_labels(unsure, 'or')}.")
    if differing := [clip(row.name, 60) for row in items if not row.is_same_result]:
        sentences.append(f"Gate results differ for: {listing(differing).rstrip('.')}.")
    elif items:
        sentences.append("Gate results are the same.")
    return " ".join(sentences)
