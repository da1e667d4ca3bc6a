"""What each team is charged, and a closed period beside today's figures."""

from decimal import Decimal

from burnline.model.cents import to_cents
from burnline.present.phrases import clip, listing, money, plural, signed_money
from burnline.present.review.bill import LINES
from burnline.present.review.tabs import Place
from burnline.present.tables import Column, Link, Table
from burnline.queries.review.closing import Closing
from burnline.queries.review.scope import COLUMNS
from burnline.queries.review.statements import Statement
from burnline.sql import Row

RULE = (
    "A session that the bill names is charged what it was billed. Other billed spend goes to the traces of its day and "
    "model, by their list cost. What no trace covers is shared in proportion to these charges over the calendar month."
)
COLUMN_NAMES = {
    "list_usd": "Traced, at list",
    "subscription_usd": "On subscriptions, at list",
    "traced_usd": "Billed for its traces",
    "untraced_usd": "Share of untraced",
    "usd": "To pay",
}
_CHANGES = {"late": "Late traces or records", "price": "A corrected price", "removed": "Traces or calls that are gone"}


def statement_table(stated: list[Statement], key: str, place: Place) -> Table:
    filter_key = f"tag.{key}" if key in COLUMNS and key != "agent" else key
    rows: list[Row] = [
        {"name": each.value, "link": place.only(filter_key, each.value).link("spend")}
        | {name: getattr(each.total, name) for name in COLUMN_NAMES}
        for each in stated
    ]
    rows.append({"name": "All"} | {name: sum((row[name] for row in rows), Decimal(0)) for name in COLUMN_NAMES})
    shown = (name for name in COLUMN_NAMES if name != "subscription_usd" or rows[-1][name])
    columns = [Column("name", key.capitalize(), "name"), *(Column(name, COLUMN_NAMES[name], "usd") for name in shown)]
    return Table(columns, rows, has_cents_only=True)


def what_changed(closing: Closing) -> list[tuple[str, Decimal, str, str | None]]:
    """Each cause with its amount, some detail, and a trace to look at."""
    then, now = closing.then, closing.now
    found = [
        (
            _CHANGES[each.cause],
            each.usd,
            f"{plural(each.traces, 'trace')}, most of all {clip(each.trace_id, 60)}",
            each.trace_id if each.cause != "removed" else None,
        )
        for each in closing.changes
    ]
    names = sorted({name for part, name in then.lines | now.lines if part == "bill"})
    if days := [day for day in names if then.lines.get(("bill", day), 0) != now.lines.get(("bill", day), 0)]:
        cause = "A revised bill" if then.billed_usd is not None else "The bill came"
        found.append((cause, (now.billed_usd or Decimal(0)) - (then.billed_usd or 0), listing(days), None))
    if not closing.changes and to_cents(now.cash_usd) != to_cents(then.cash_usd):
        found.append(("A changed discount or subscription", now.cash_usd - then.cash_usd, "in the settings", None))
    return found


def closing_sentence(closing: Closing) -> str:
    closed = f"Closed on {closing.closed_at:%Y-%m-%d} at {money(closing.then.list_usd, closing.then.is_lower_bound)}"
    changes = "; ".join(f"{cause.lower()} {signed_money(usd)}" for cause, usd, _, _ in what_changed(closing))
    return f"{closed}, for all spend in {closing.zone}. " + (
        f"Since then: {changes}." if changes else "No total has changed."
    )


def closing_table(closing: Closing) -> Table:
    then, now = closing.then, closing.now
    pairs = [
        ("Spent, at list price", then.list_usd, now.list_usd),
        ("Cash, by your settings", then.cash_usd, now.cash_usd),
        ("Billed", then.billed_usd, now.billed_usd),
    ]
    for part, name in now.lines | then.lines:
        if part != "bill":
            label = (
                f"Bridge: {LINES[name][0].lower()}" if part == "bridge" else f"To pay: {closing.statement_key} {name}"
            )
            pairs.append((label, then.lines.get((part, name)), now.lines.get((part, name))))
    rows = [
        {
            "name": name,
            "then": before,
            "now": after,
            "change": to_cents(after or Decimal(0)) - to_cents(before or Decimal(0)) or None,
        }
        for name, before, after in pairs
        if before or after
    ]
    columns = (
        Column("name", "Figure", "name"),
        Column("then", "As closed", "usd"),
        Column("now", "Today", "usd"),
        Column("change", "Change", "change"),
    )
    return Table(columns, rows, "Nothing was spent, then or now.", has_cents_only=True)


def change_table(closing: Closing) -> Table:
    rows = [
        {"name": cause, "note": detail, "usd": usd, "link": trace_id and Link("budget", {"trace": trace_id})}
        for cause, usd, detail, trace_id in what_changed(closing)
    ]
    return Table((Column("name", "What changed", "name"), Column("usd", "By", "change")), rows)
