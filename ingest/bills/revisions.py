"""Storing a report. For each day a later figure replaces an earlier one, so reports that overlap count once."""

import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal

from burnline.model.period import Period
from burnline.present.phrases import listing, money, plural
from burnline.pricing.book import PriceBook
from burnline.sql import Connection, fetch_rows, fetch_value, insert_rows
from burnline.store.database import Store
from burnline.store.schema import BILL_IS_PRICED, prepare, set_meta
from ingest.bills.report import Report
from ingest.bills.tokens import price_tokens

# Files that were saved or copied together are taken in the order in which they are loaded.
_SAME_TIME = timedelta(minutes=1)
_IN_RANGE = "kind = $kind AND day BETWEEN $first AND $last"


@dataclass
class Stored:
    sentences: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def store_reports(store: Store, reports: list[Report]) -> Stored:
    stored = Stored()
    prepare(store)
    prices = PriceBook(store.settings_path)
    with store.write() as db:
        for report in sorted(reports, key=lambda each: (f"{each.as_of:%F %R}", each.last_day, each.as_of)):
            before = _total(db, report)
            _store(db, report, stored)
            set_meta(db, BILL_IS_PRICED, "")
            price_tokens(db, prices)
            stored.sentences.append(_sentence(report, before, _total(db, report)))
    return stored


def forget_bill(store: Store) -> None:
    with store.write() as db:
        db.execute("DELETE FROM _bill_lines; DELETE FROM _bill_days; DELETE FROM _bill_reports")


def _range(report: Report) -> dict[str, object]:
    return {"kind": report.kind, "first": report.first_day, "last": report.last_day}


def _total(db: Connection, report: Report) -> tuple[Decimal | None, int]:
    """And how many lines have no price."""
    query = f"SELECT sum(billed_usd), count(*) - count(billed_usd) FROM _bill_lines WHERE {_IN_RANGE}"
    ((usd, unpriced),) = db.execute(query, _range(report)).fetchall()
    return usd, unpriced


def _sentence(report: Report, before: tuple[Decimal | None, int], now: tuple[Decimal | None, int]) -> str:
    what = "The bill's tokens" if report.kind == "tokens" else "The bill"
    total = money(now[0] if now[1] else now[0] or 0, bool(now[1])) + " at list price" * (report.kind == "tokens")
    change = "" if before[0] is None else ", as before" if before == now else f", where it was {money(before[0])}"
    return f"{what} for {report.first_day} to {report.last_day}: {total}{change}."


def _store(db: Connection, report: Report, stored: Stored) -> None:
    is_file = report.origin.endswith("csv")
    if is_file and fetch_value(db, "SELECT 1 FROM _bill_reports WHERE report = ?", [report.digest]):
        return
    query = f"SELECT *, day IN (SELECT day FROM bill_days WHERE is_final) AS is_final FROM _bill_days WHERE {_IN_RANGE}"
    known = {row["day"]: row for row in fetch_rows(db, query, _range(report))}
    query = f"SELECT day, workspace, max(as_of) FROM _bill_lines WHERE {_IN_RANGE} GROUP BY ALL"
    parts = {(day, workspace): as_of for day, workspace, as_of in db.execute(query, _range(report)).fetchall()}
    workspaces, latest = {line.workspace for line in report.lines}, report.as_of + _SAME_TIME
    counts = Counter(day for day, _ in parts)
    taken, replaced = set[date](), set[tuple[date, str | None]]()
    for day in Period("custom", report.first_day, report.last_day).days:
        old = known.get(day)
        # The analytics API is not rounded and names sessions, so nothing else improves on its final figures.
        is_settled = old and old["origin"] == "analytics" != report.origin and old["is_final"]
        # The APIs know workspaces by id and a file by name, so a file of some of them cannot replace its part.
        is_partial = is_file and old and old["origin"] != report.origin and counts[day] > len(workspaces)
        is_later = not old or (old["as_of"] <= latest and not (is_settled or is_partial))
        taken |= {day} if is_later else set()
        if is_file and old and old["origin"] == report.origin:  # a file may be of some workspaces only
            replaced |= {(day, each) for each in workspaces if parts.get((day, each), latest) <= latest}
        elif is_later:
            replaced |= {(day, each) for each in workspaces} | {part for part in parts if part[0] == day}
    _replace(db, report, taken, replaced)
    if is_file:
        db.execute("INSERT INTO _bill_reports VALUES (?)", [report.digest])
    if kept := len(known.keys() - taken):
        stored.warnings.append(
            f"The store has later or fuller figures than {report.source} for {plural(kept, 'day')}, and keeps them."
        )
    if others := sorted({str(each) for day, each in parts.keys() - replaced if day in taken}):
        stored.warnings.append(
            f"An earlier file's figures for the workspace {listing(others)} are kept, since {report.source} has none. "
            "If it was renamed, run `burnline forget --bill` and load the new file alone."
        )


def _replace(db: Connection, report: Report, days: set[date], parts: set[tuple[date, str | None]]) -> None:
    own = {"kind": report.kind, "as_of": report.as_of}
    db.execute(
        "DELETE FROM _bill_lines WHERE kind = ? AND concat(day, workspace) IN (SELECT unnest(?::VARCHAR[]))",
        [report.kind, [f"{day}{workspace or ''}" for day, workspace in parts]],
    )
    lines = (line for line in report.lines if (line.day, line.workspace) in parts)
    insert_rows(
        db, "_bill_lines", (vars(line) | own | {"usage": line.usage and json.dumps(line.usage)} for line in lines)
    )
    db.execute("DELETE FROM _bill_days WHERE kind = ? AND day IN (SELECT unnest(?::DATE[]))", [report.kind, list(days)])
    covered = own | {"origin": report.origin, "source": report.source, "reached_at": report.reached_at}
    insert_rows(db, "_bill_days", (covered | {"day": day} for day in days))
