"""What the gates decided: each item's rounds, how its objections changed, and why its loop stopped."""

from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

from burnline.present.phrases import UNKNOWN, compact, money, number, percent, plural
from burnline.present.tables import Column, Link, Table
from burnline.present.traces import Fact
from burnline.sql import Connection, Row, fetch_rows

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
    regressed: list[str]  # fixed in an earlier round, and back
    new: list[str]


@dataclass
class History:
    """`row` is the item, with the sums over its rounds and any draft that was never checked."""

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
    query = """
        SELECT item, sum(total_tokens) AS total_tokens, sum(usd) + coalesce(sum(search_usd), 0) AS cost_usd,
            bool_or(is_lower_bound) AS is_lower_bound
        FROM _rows_of(_usage, $trace) ANTI JOIN (FROM _rounds WHERE trace_id = $trace) USING (item, round)
        WHERE item IS NOT NULL GROUP BY item
    """
    unchecked = {row["item"]: [row] for row in fetch_rows(db, query, {"trace": trace_id})}
    return [_history(item, rounds[item["item"]], unchecked.get(item["item"], [])) for item in items]


def _history(item: Row, rounds: list[Row], unchecked: list[Row]) -> History:
    history, before, seen = History(item), list[str](), set[str]()
    for row in rounds:
        now = row["objections"]
        history.checks.append(
            Check(
                row | _sums([row]),
                fixed=[each for each in before if each not in now],
                repeated=[each for each in now if each in before],
                regressed=[each for each in now if each in seen and each not in before],
                new=[each for each in now if each not in seen],
            )
        )
        before = now
        seen.update(now)
    reason = _REASONS.get(item["exit"], item["stop"] or "No verdict yet")
    item["reason"] = reason + (" (inferred from the log)" if item["is_inferred"] else "")
    item["link"] = Link("gates", {"trace": item["trace_id"], "item": item["item"]})
    item |= _sums(rounds + unchecked)
    return history


def _sums(rounds: list[Row]) -> Row:
    """`cost` is in words. Only tokens with no price are unpriced; usage that nobody recorded is unknown."""
    counts = [row["total_tokens"] for row in rounds if row["total_tokens"] is not None]
    is_short = any(row["is_lower_bound"] for row in rounds)
    cost = sum((row["cost_usd"] or Decimal(0) for row in rounds), Decimal(0))
    usd = None if not rounds or (is_short and not cost) else cost
    return {
        "total_tokens": sum(counts) if counts else None,
        "cost_usd": usd,
        "is_lower_bound": is_short,
        "cost": money(usd, is_short, "unpriced" if any(counts) else UNKNOWN),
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
        Column("cost", "Cost", "change"),
    )
    return Table(columns, [each.row for each in items], "Nothing in this trace went through a gate.")


def gate_facts(items: list[History]) -> list[Fact]:
    def having(status: str) -> int:
        return sum(each.row["status"] == status for each in items)

    return [
        Fact("Need a human", number(having("needs_human")), "", "bad" if having("needs_human") else "neutral"),
        Fact(
            "Passed",
            f"{having('pass')} of {len(items)}",
            f"{having('drafted')} with no verdict" if having("drafted") else "",
        ),
        *round_facts([check.row for each in items for check in each.checks]),
    ]


def round_facts(rounds: list[Row]) -> list[Fact]:
    """The first-pass rate and the rework of any set of checks: a trace's, or a period's."""
    drafts: dict[tuple[str, str], bool] = {}
    for row in rounds:
        if row["round"] == 0 and row["passed"] is not None:  # several gates may check one draft
            key = row["trace_id"], row["item"]
            drafts[key] = drafts.get(key, True) and row["passed"]
    good = sum(drafts.values())
    later = [row for row in rounds if row["round"] > 0]
    rework, rewrites = _sums(later), len({(row["trace_id"], row["item"], row["round"]) for row in later})
    tokens = f", {compact(rework['total_tokens'])} tokens" if rework["total_tokens"] else ""
    return [
        Fact(
            "Passed first time",
            percent(good / len(drafts) if drafts else None),
            f"{good:,} of {plural(len(drafts), 'first draft')}",
        ),
        Fact("Rework", rework["cost"] if later else money(0), plural(rewrites, "rewrite") + tokens),
    ]
