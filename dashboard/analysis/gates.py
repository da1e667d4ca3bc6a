"""What the gates decided: each item's rounds, how its objections changed, and why its loop stopped."""

from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

from dashboard.analysis.tables import Column, Link, Table, cost_column
from dashboard.analysis.traces import Fact
from ingest.phrases import compact, money, number, percent
from ingest.sql import Connection, Row, fetch_rows

_REASONS = {
    "passed": "Passed its gate",
    "no_progress": "No progress: the same report twice running",
    "rounds_spent": "Ran out of rounds",
    "no_rewriter": "Made by a template, with no worker to rewrite it",
    "rubric_unfit": "The rubric does not fit the work",
    "interrupted": "Interrupted",
}


@dataclass
class Check:
    row: Row
    fixed: list[str]
    repeated: list[str]
    new: list[str]


@dataclass
class History:
    """`row` is the item, with the sums over its rounds."""

    row: Row
    checks: list[Check] = field(default_factory=list)


def histories(db: Connection, trace_id: str) -> list[History]:
    """Items that need a human come first, then those with no verdict."""
    items = fetch_rows(
        db,
        """
        SELECT *, coalesce(title, item) AS name FROM _items WHERE trace_id = ?
        ORDER BY list_position(['needs_human', 'drafted', 'pass'], status), item
        """,
        [trace_id],
    )
    rounds: defaultdict[str, list[Row]] = defaultdict(list)
    for row in fetch_rows(db, "FROM _rounds WHERE trace_id = ? ORDER BY checked_at, seq", [trace_id]):
        rounds[row["item"]].append(row)
    return [_history(item, rounds[item["item"]]) for item in items]


def _history(item: Row, rounds: list[Row]) -> History:
    history, before = History(item), list[str]()
    for row in rounds:
        now = row["objections"]
        fixed = [each for each in before if each not in now]
        history.checks.append(Check(row, fixed, [e for e in now if e in before], [e for e in now if e not in before]))
        before = now
    reason = _REASONS.get(item["exit"], item["stop"] or "No verdict yet")
    item["reason"] = reason + (" (inferred from the log)" if item["is_inferred"] else "")
    item["link"] = Link("gates", {"trace": item["trace_id"], "item": item["item"]})
    item |= _sums(rounds)
    return history


def _sums(rounds: list[Row]) -> Row:
    tokens = [row["total_tokens"] for row in rounds if row["total_tokens"] is not None]
    is_short = any(row["is_lower_bound"] for row in rounds)
    cost = sum((row["cost_usd"] or Decimal(0) for row in rounds), Decimal(0))
    return {
        "total_tokens": sum(tokens) if tokens else None,
        "cost_usd": None if not rounds or (is_short and not cost) else cost,
        "is_lower_bound": is_short,
    }


def round_numbers(items: list[History]) -> list[int]:
    return sorted({check.row["round"] for item in items for check in item.checks})


def item_table(items: list[History]) -> Table:
    columns = (
        Column("name", "Item", "name"),
        Column("handler", "Handler"),
        Column("gate_rounds", "Rewrites", "count"),
        Column("stop", "Stop"),
        Column("status", "Status", "status"),
        Column("reason", "Why it stopped"),
        Column("total_tokens", "Tokens", "tokens"),
        cost_column(),
    )
    return Table(columns, [each.row for each in items], "Nothing in this trace went through a gate.")


def gate_facts(items: list[History]) -> list[Fact]:
    def having(status: str) -> int:
        return sum(each.row["status"] == status for each in items)

    judged = [each for each in items if each.checks]
    first_time = sum(bool(each.checks[0].row["passed"]) for each in judged)
    rework = _sums([check.row for each in items for check in each.checks if check.row["round"] > 0])
    tokens = f"{compact(rework['total_tokens'] or 0)} tokens"
    is_priced = rework["cost_usd"] is not None
    return [
        Fact("Need a human", number(having("needs_human")), "", "bad" if having("needs_human") else "neutral"),
        Fact(
            "Passed",
            f"{having('pass')} of {len(items)}",
            f"{having('drafted')} with no verdict" if having("drafted") else "",
        ),
        Fact(
            "Passed first time",
            percent(first_time / len(judged) if judged else None),
            f"{first_time} of {len(judged)} judged",
        ),
        Fact(
            "Rework",
            money(rework["cost_usd"], rework["is_lower_bound"]) if is_priced else tokens,
            tokens if is_priced else "",
        ),
    ]
