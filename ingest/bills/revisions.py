"""Storing a report. Each day has one set of figures, so reports that overlap count once."""

import dataclasses
import json
from collections import defaultdict
from dataclasses import dataclass, field, fields
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from burnline.model.period import Period
from burnline.present.phrases import listing, money, plural
from burnline.pricing.book import PriceBook
from burnline.sql import Connection, Row, fetch_value, insert_rows
from burnline.store.database import Store
from burnline.store.schema import BILL_IS_PRICED, prepare, set_meta
from ingest.bills.completeness import Comparison, Extent, Reason, StoredDay, grouped, has_same_total
from ingest.bills.report import Line, Report
from ingest.bills.tokens import price_tokens

_IN_RANGE = "kind = $kind AND day BETWEEN $first AND $last"
_MOST_IDLE = timedelta(days=7)  # which is also how long a month takes to settle
_REASONS = {
    Reason.filtered: "lacks rows that the store has, as a download filtered by workspace, key or model does",
    Reason.ends_early: "has less, and may have been downloaded before those days were complete",
    Reason.lagging: "has less, and has not caught up with those days yet",
    Reason.lower: "has less than the source that they came from",
    Reason.final: "has less, though they were already final",
    Reason.older: "is older than they are",
    Reason.repeated: "was loaded before, and they have been revised since",
    Reason.coarser: "lacks their sessions or list prices",
}

Part = tuple[date, str | None]  # a day and a workspace
Total = tuple[Decimal | None, int]  # and how many lines have no price


@dataclass
class Stored:
    sentences: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    kept_from: list[str] = field(default_factory=list)  # the sources that did not replace all the figures of their days


@dataclass
class _Revision:
    days: dict[date, Row] = field(default_factory=dict)  # new rows of `_bill_days`
    parts: set[Part] = field(default_factory=set)  # whose lines are replaced
    kept: defaultdict[Reason, set[date]] = field(default_factory=lambda: defaultdict(set))
    other_workspaces: set[str] = field(default_factory=set)


def store_reports(store: Store, reports: list[Report], replace: bool = False) -> Stored:
    """With `replace`, what the store has for their days goes first, however complete it is."""
    stored = Stored()
    prepare(store)
    prices = PriceBook(store.settings_path)
    reports = sorted(reports, key=lambda each: (f"{each.as_of:%F %R}", each.last_day, each.as_of))
    with store.write() as db:
        reports = [_with_idle_days(db, report) for report in reports]
        replaced = [_total(db, report) for report in reports] if replace else []
        for report in reports if replace else []:
            for table in ("_bill_lines", "_bill_days"):
                db.execute(f"DELETE FROM {table} WHERE {_IN_RANGE}", _range(report))
            db.execute("DELETE FROM _bill_reports WHERE report = ?", [report.digest])
        for number, report in enumerate(reports):
            before = replaced[number] if replace else _total(db, report)
            revision = _revision(db, report, replace)
            _apply(db, report, revision)
            set_meta(db, BILL_IS_PRICED, "")
            price_tokens(db, prices)
            if warnings := _warnings(db, report, revision):
                stored.warnings += warnings
                stored.kept_from.append(report.source)
            if revision.days or revision.parts or not warnings:
                stored.sentences.append(_sentence(report, before, _total(db, report)))
    return stored


def forget_bill(store: Store) -> None:
    with store.write() as db:
        db.execute("DELETE FROM _bill_lines; DELETE FROM _bill_days; DELETE FROM _bill_reports")


def _range(report: Report) -> dict[str, object]:
    return {"kind": report.kind, "first": report.first_day, "last": report.last_day}


def _total(db: Connection, report: Report) -> Total:
    query = f"SELECT sum(billed_usd), count(*) - count(billed_usd) FROM _bill_lines WHERE {_IN_RANGE}"
    ((usd, unpriced),) = db.execute(query, _range(report)).fetchall()
    return usd, unpriced


def _sentence(report: Report, before: Total, now: Total) -> str:
    what = "The bill's tokens" if report.kind == "tokens" else "The bill"
    total = money(now[0] if now[1] else now[0] or 0, bool(now[1])) + " at list price" * (report.kind == "tokens")
    change = "" if before[0] is None else ", as before" if before == now else f", where it was {money(before[0])}"
    return f"{what} for {report.first_day} to {report.last_day}: {total}{change}."


def _warnings(db: Connection, report: Report, revision: _Revision) -> list[str]:
    warnings = []
    for reason, dates in revision.kept.items():
        days = sorted(dates)
        kept = f"Kept the stored figures for {plural(len(days), 'day')} ({listing(list(map(str, days)))})"
        if report.kind == "cost":
            usd = fetch_value(db, "SELECT sum(billed_usd) FROM bill WHERE list_contains(?, day)", [days])
            offered = sum((line.billed_usd or 0 for line in report.lines if line.day in days), Decimal(0))
            kept += f" at {money(usd or 0)}, not {money(offered)}"
        warnings.append(f"{kept}: {report.source} {_REASONS[reason]}.")
    if revision.other_workspaces:
        warnings.append(
            f"An earlier file's figures for the workspace {listing(sorted(revision.other_workspaces))} are kept, "
            f"since {report.source} has none. If the workspace was renamed, they now count twice."
        )
    return warnings


def _stored_lines(db: Connection, report: Report, kind: str) -> list[Line]:
    """The stored figures of every month that the report touches."""
    query = f"""
        SELECT {", ".join(each.name for each in fields(Line))} FROM _bill_lines
        WHERE kind = $kind AND day BETWEEN date_trunc('month', $first) AND last_day($last)
    """
    rows = db.execute(query, _range(report) | {"kind": kind}).fetchall()
    return [Line(*(*row[:-1], row[-1] and json.loads(row[-1]))) for row in rows]


def _with_idle_days(db: Connection, report: Report) -> Report:
    """A file has no rows for idle days. Once its month has settled, it covers a last few that nothing shows work on."""
    end = Period.around(report.last_day, "month").last
    query = """
        SELECT 1 FROM _slots WHERE slot::DATE > $1 AND slot::DATE <= $2 AND usd > 0 AND NOT is_subscription
        UNION ALL SELECT 1 FROM _bill_lines WHERE day > $1 AND day <= $2 LIMIT 1
    """
    is_settled = report.may_go_on and end - report.last_day <= _MOST_IDLE and report.as_of.date() > end + _MOST_IDLE
    return (
        dataclasses.replace(report, last_day=end)
        if is_settled and not fetch_value(db, query, [report.last_day, end])
        else report
    )


def _revision(db: Connection, report: Report, is_asked: bool) -> _Revision:
    query = f"SELECT day, origin, as_of, reached_at, as_of >= last_day(day) + 8 FROM _bill_days WHERE {_IN_RANGE}"
    known = {row[0]: StoredDay(*row) for row in db.execute(query, _range(report)).fetchall()}
    query = f"SELECT day, workspace, max(as_of) FROM _bill_lines WHERE {_IN_RANGE} GROUP BY ALL"
    times = {(day, workspace): as_of for day, workspace, as_of in db.execute(query, _range(report)).fetchall()}
    is_repeated = report.is_file and fetch_value(db, "SELECT 1 FROM _bill_reports WHERE report = ?", [report.digest])
    lines = _stored_lines(db, report, report.kind)
    comparison, revision = Comparison(report, lines, bool(is_repeated)), _Revision()
    old, new = (grouped(each, lambda line: line.day) for each in (lines, report.lines))
    workspaces, unchanged = {line.workspace for line in report.lines}, set[Part]()
    estimated = set() if is_asked else _days_with_fuller_tokens(db, report)
    for day in Period("custom", report.first_day, report.last_day).days:
        before, after = (grouped(each[day], lambda line: line.workspace) for each in (old, new))
        stored, as_of = known.get(day), report.as_of
        if stored is None and day in estimated:
            revision.kept[Reason.filtered if new[day] else Reason.ends_early].add(day)
            continue
        if stored and report.is_file and stored.origin == report.origin:  # a file may be of some workspaces only
            others = before.keys() - workspaces
            revision.other_workspaces |= set(map(str, others))
            as_of = min([as_of, *(times[day, each] for each in others)])
            units = [([each], times.get((day, each), stored.as_of), before[each], after[each]) for each in workspaces]
        else:
            units = [([*before, *after], stored.as_of if stored else as_of, old[day], new[day])]
        is_taken = True
        for names, read_at, was, now in units:
            parts = {(day, each) for each in names}
            if reason := stored and comparison.reason_to_keep(stored, read_at, was, now):
                is_taken = False
                if reason is Reason.filtered or not has_same_total(was, now):
                    revision.kept[reason].add(day)
            else:
                revision.parts |= parts
                unchanged |= parts if stored and has_same_total(was, now) else set()
        if is_taken:
            revision.days[day] = {"as_of": as_of, "reached_at": report.reached_at - (report.as_of - as_of)}
    if report.is_file and revision.kept.keys() & {Reason.filtered, Reason.ends_early, Reason.lower}:
        _distrust(report, revision, unchanged, known)
    return revision


def _distrust(report: Report, revision: _Revision, unchanged: set[Part], known: dict[date, StoredDay]) -> None:
    """A file that has shown itself incomplete makes no day whole or final, and says nothing past its last row."""
    last = Extent(report.lines).last
    revision.parts -= unchanged
    changed = {day for day, _ in revision.parts}
    revision.days = {
        day: dict.fromkeys(("as_of", "reached_at"), datetime.combine(day, time()))
        for day in revision.days
        if day <= last and (day not in known or (day in changed and known[day].origin != report.origin))
    }


def _days_with_fuller_tokens(db: Connection, report: Report) -> set[date]:
    """Cost figures take the place of a day's token file, so they must have its days, workspaces and keys."""
    if report.origin != "cost_csv":
        return set()
    new = Extent(report.lines)
    return {
        line.day
        for line in _stored_lines(db, report, "tokens")
        if line.day > new.last
        or (line.api_key and any(new.keys) and (line.workspace, line.api_key) not in new.accounts)
    }


def _apply(db: Connection, report: Report, revision: _Revision) -> None:
    own = {"kind": report.kind, "as_of": report.as_of}
    db.execute(
        "DELETE FROM _bill_lines WHERE kind = ? AND concat(day, workspace) IN (SELECT unnest(?::VARCHAR[]))",
        [report.kind, [f"{day}{workspace or ''}" for day, workspace in revision.parts]],
    )
    lines = (line for line in report.lines if (line.day, line.workspace) in revision.parts)
    insert_rows(
        db, "_bill_lines", (vars(line) | own | {"usage": line.usage and json.dumps(line.usage)} for line in lines)
    )
    query = "DELETE FROM _bill_days WHERE kind = ? AND day IN (SELECT unnest(?::DATE[]))"
    db.execute(query, [report.kind, list(revision.days)])
    source = {"kind": report.kind, "origin": report.origin, "source": report.source}
    insert_rows(db, "_bill_days", (source | times | {"day": day} for day, times in revision.days.items()))
    if report.is_file:
        db.execute("INSERT INTO _bill_reports SELECT ? EXCEPT FROM _bill_reports", [report.digest])
