"""The bridge from traced spend to the bill, in words and tables."""

import shlex
from datetime import date
from decimal import Decimal

from burnline.present import palette
from burnline.present.across.review.tabs import Place
from burnline.present.phrases import listing, money, percent, plural, signed_money
from burnline.present.tables import Column, Link, Table
from burnline.present.traces import Fact
from burnline.queries.across.review.bill import BilledSession, Bridge, days_not_final
from burnline.queries.across.review.scope import Scope
from burnline.sql import Row

LINES = {
    "traced": ("Traced, at list price", "All spend in the traces"),
    "not_on_bill": ("Not on this bill", "Another provider, a subscription, or more than the bill has"),
    "not_yet_billed": ("Not billed yet", "Days that the bill has not reached, or only in part"),
    "untraced": ("Billed, with no trace", "Billed, and never recorded"),
    "other_products": ("Other products", "Chat, Cowork and other apps, which leave no trace"),
    "price": ("Price differences", "The same work at another list price, or rounded, or dated otherwise"),
    "discount": ("Discounts", "What was billed below the bill's own list price"),
}
_IN_A_SENTENCE = {
    "not_on_bill": "traces that are not on it",
    "not_yet_billed": "days that it has not reached",
    "untraced": "spend that no trace covers",
    "other_products": "other products such as chat",
    "price": "price differences",
    "discount": "discounts",
}
_REASONS: dict[object, str] = {
    "provider": "from another provider",
    "subscription": "on a subscription",
    "unbilled": "more than the bill has for that day, which may be another account or an unmarked subscription",
}
_ITEMS: dict[object, str] = {None: "Model not known", "web_search": "Web searches", "runtime": "Running time"}
_MOST_IN_A_COMMAND = 20
NO_BILL = (
    "No bill covers this period. Download the cost CSV from the Console and load it like a trace, "
    "or run `burnline pull --bill`."
)


def bill_facts(bridge: Bridge) -> list[Fact]:
    lines, share = bridge.lines, bridge.coverage
    is_estimate = any(day.origin == "token_csv" for day in bridge.days)
    unsure = days_not_final(bridge.period, bridge.days)
    standing = f"{plural(unsure, 'day')} can still change" if unsure else "final, before credits"
    return [
        Fact(
            "Billed, estimated" if is_estimate else "Billed",
            money(bridge.billed_usd, bool(bridge.unpriced_lines)),
            standing,
        ),
        Fact("Traced, at list price", money(lines["traced"], bool(bridge.unpriced_calls)), "by days in UTC"),
        Fact(
            "Coverage",
            ">99%" if share and Decimal("0.995") <= share < 1 and lines["untraced"] else percent(share),
            "of the bill is explained by traces",
            share=None if share is None else float(share),
        ),
    ]


def answer(bridge: Bridge) -> str:
    lines = bridge.lines
    gap = sum(lines.values()) - lines["traced"]
    largest = sorted((cause for cause in lines if cause != "traced" and lines[cause]), key=lambda c: -abs(lines[c]))
    if not largest:
        return "The traces and the bill agree to the cent."
    causes = " and ".join(f"{_IN_A_SENTENCE[cause]} ({signed_money(lines[cause])})" for cause in largest[:2])
    side = "above" if gap >= 0 else "below"
    return f"The bill is {money(abs(gap))} {side} the traced spend. The largest causes: {causes}."


def caveats(bridge: Bridge, scope: Scope) -> str:
    billed, zone = {each.day for each in bridge.days}, str(scope.zone)
    missing = [day for day in bridge.period.days if day <= scope.today and day not in billed]
    said = {
        f"The bill's days are UTC, so this differs from the rest of the review, which is in {zone}.": zone != "UTC",
        "The bill has no tags, so the filters do not apply here.": scope.filters,
        f"No bill is loaded for {listing(list(map(str, missing)))}.": missing,
        "Some days have only the token file. They are priced here at list, without discounts or running time.": any(
            day.origin == "token_csv" for day in bridge.days
        ),
        f"{plural(bridge.unpriced_lines, 'line')} of the token file cannot be priced.": bridge.unpriced_lines,
        f"{plural(bridge.unpriced_calls, 'call')} with no price can only show as untraced.": bridge.unpriced_calls,
        "Some of the bill gives no list price, so a discount there cannot be told from other differences.": (
            not bridge.has_list_prices
        ),
    }
    return " ".join(sentence for sentence, is_true in said.items() if is_true)


def bridge_table(bridge: Bridge, place: Place) -> Table:
    rows: list[Row] = []
    so_far = Decimal(0)
    for cause, usd in bridge.lines.items():
        name, note = LINES[cause]
        if cause == "not_on_bill" and usd:
            reasons = bridge.summed_by("reason", cause).items()
            note = "; ".join(f"{money(-part)} {_REASONS[reason]}" for reason, part in reasons if part)
        row: Row = {"name": name, "note": note, "usd": usd, "span": (so_far, so_far + usd), "cause": cause}
        rows.append(row | {"colour": _colour(cause, usd), "link": place.link("bill", line=cause)})
        so_far += usd
    rows.append({"name": "Billed", "usd": so_far, "span": (0, so_far), "colour": palette.BLUE})
    widest = max(max(row["span"]) for row in rows) or 1
    for row in rows:
        row["bar"] = sorted(max(float(end / widest), 0) for end in row["span"]) if row["usd"] else None
        row["amount"] = money(row["usd"]) if row.get("cause", "traced") == "traced" else signed_money(row["usd"])
    columns = (
        Column("name", "From the traces to the bill", "name"),
        Column("amount", "Amount", "change"),
        Column("bar", "", "bar"),
    )
    return Table(columns, rows)


def _colour(cause: str, usd: Decimal) -> str:
    return palette.BLUE if cause == "traced" else palette.TONE["warning" if usd > 0 else "good"]


def item_name(model: object) -> str:
    if (name := str(model)).startswith("product_"):
        return name.removeprefix("product_").replace("_", " ").capitalize()
    return _ITEMS.get(model, name)


def day_state(bridge: Bridge, day: date) -> str:
    found = next((each for each in bridge.days if each.day == day), None)
    return "no bill" if not found else "final" if found.is_final else "can change" if found.is_whole else "in part"


def line_by_day(bridge: Bridge, cause: str) -> Table:
    rows = [
        {"name": day, "state": day_state(bridge, day), "amount": signed_money(usd)}
        for day, usd in bridge.summed_by("day", cause).items()
        if usd and isinstance(day, date)
    ]
    columns = (Column("name", "Day (UTC)", "name"), Column("state", "Bill"), Column("amount", "Amount", "change"))
    return Table(columns, rows, "Nothing, on any day.")


def line_by_model(bridge: Bridge, cause: str) -> Table:
    sums = sorted(bridge.summed_by("model", cause).items(), key=lambda pair: -abs(pair[1]))
    rows = [{"name": item_name(model), "amount": signed_money(usd)} for model, usd in sums if usd]
    return Table(
        (Column("name", "Model", "name"), Column("amount", "Amount", "change")), rows, "Nothing, for any model."
    )


def session_table(sessions: list[BilledSession], title: str, amount: str) -> Table:
    rows = [
        {
            "name": each.title or each.trace_id,
            "note": each.title and each.trace_id,
            "day": each.first_day,
            "usd": each.usd,
        }
        | {"link": Link("budget", {"trace": each.trace_id}) if each.is_recorded else None}
        for each in sessions
    ]
    more = (
        f" ({len(sessions):,} of {sessions[0].sessions:,})" if sessions and sessions[0].sessions > len(sessions) else ""
    )
    return Table((Column("name", title + more, "name"), Column("day", "First day"), Column("usd", amount, "usd")), rows)


def unrecorded_table(sessions: list[BilledSession]) -> Table:
    return session_table(sessions, "Sessions that were billed and never recorded", "Billed")


def pull_command(sessions: list[BilledSession]) -> str:
    """A few by their ids, and many by their first day."""
    if sessions and sessions[0].sessions > _MOST_IN_A_COMMAND:
        return f"burnline pull --since {min(each.first_day for each in sessions)}"
    return shlex.join(["burnline", "pull", *(each.trace_id for each in sessions if not each.trace_id.startswith("-"))])
