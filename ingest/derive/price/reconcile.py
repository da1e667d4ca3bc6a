"""Our figure against the platform's.

The platform's latest list cost rules for the usage that it covers. A difference of more than a cent
becomes `unattributed` lines on the root, and is never spread over nodes. A client's own total never rules.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import accumulate

from burnline.model.cents import CENT
from burnline.model.content import Class
from burnline.model.gaps import Gap, GapCode
from burnline.model.trace import Snapshot, Trace, Usage
from burnline.present.phrases import listing, money
from burnline.present.quotes import called, said
from burnline.pricing.rates import USD_PER_SEARCH, runtime_usd
from burnline.sql import Executor, Row, fetch_rows, insert_rows, sql_beside
from ingest.derive.combine.usage_rows import usage_in

ZERO = Decimal(0)
# How far one feed's clock is allowed to run ahead of another's.
_SKEW = timedelta(seconds=5)


@dataclass
class Reconciliation:
    agreement: str = "unreported"
    note: str = "The platform reported no cost to check against."
    reported_usd: Decimal | None = None
    reported_by: str | None = None
    confirmed_until: datetime | None = None
    client_excess: Decimal = ZERO  # of a client's estimate over our figure
    has_equal_tokens: bool = False  # the platform's last total counts just the tokens that we do
    has_unseen_work: bool = False  # it charges for more than we can place, and gives no counts
    charges: list[Row] = field(default_factory=list)
    snapshots: list[Row] = field(default_factory=list)


@dataclass(frozen=True)
class _Check:
    """One snapshot beside what we can place up to the same point."""

    snapshot: Snapshot
    covers_until: datetime
    placed: Usage
    has_unpriced: bool
    has_unfinished: bool
    runtime_usd: Decimal
    search_usd: Decimal  # for searches that no node accounts for
    computed_usd: Decimal
    is_stale: bool
    is_unclear: bool  # calls stamped just after it were taken to be in it

    @property
    def gap(self) -> Decimal:
        return (self.snapshot.reported_usd or ZERO) - self.computed_usd


def reconcile_all(db: Executor, traces: list[Trace]) -> dict[str, Reconciliation]:
    moments = {(trace.trace_id, each.taken_at) for trace in traces for each in trace.snapshots}
    moments |= {(trace_id, moment + _SKEW) for trace_id, moment in moments}
    moments |= {(trace.trace_id, trace.client_total.taken_at) for trace in traces if trace.client_total}
    moments |= {(trace_id, datetime.max) for trace_id, _ in moments}
    insert_rows(db, "batch_moments", ({"trace_id": trace_id, "moment": moment} for trace_id, moment in moments))
    so_far: defaultdict[str, dict[datetime, Row]] = defaultdict(dict)
    for row in fetch_rows(db, sql_beside(__file__, "so_far.sql")) if moments else []:
        so_far[row["trace_id"]][row["moment"]] = row
    return {trace.trace_id: _reconcile(trace, so_far[trace.trace_id]) for trace in traces}


def _reconcile(trace: Trace, so_far: dict[datetime, Row]) -> Reconciliation:
    result = Reconciliation(charges=list(trace.charges))
    checks = _checks(trace.snapshots, so_far)
    for category, totals in (
        ("runtime", [check.runtime_usd for check in checks]),
        ("web_search", _rising_to_last([check.search_usd for check in checks])),
    ):
        result.charges += _lines(checks, totals, category, "computed")

    costed = [check for check in checks if check.snapshot.reported_usd is not None]
    result.snapshots = [_snapshot_row(check) for check in costed]
    if costed:
        result.reported_usd, result.reported_by = costed[-1].snapshot.reported_usd, "platform"
        _settle(trace, result, _without_laggards(costed))
    elif trace.client_total:
        _compare_with_client(trace, result, trace.client_total, so_far[trace.client_total.taken_at])
    if checks and not any(node.is_unrecorded for node in trace.nodes.values()):
        last = checks[-1]
        missing = last.snapshot.usage.total_tokens - last.placed.total_tokens if last.snapshot.usage else 0
        result.has_equal_tokens = last.snapshot.usage is not None and missing == 0
        if missing > 0 and not last.is_stale:
            trace.gaps.append(Gap(GapCode.missing_tokens, count=missing, until=last.covers_until))
    return result


def _compare_with_client(trace: Trace, result: Reconciliation, total: Snapshot, row: Row) -> None:
    ours = (row["usd"] or ZERO) + (row["web_searches"] or 0) * USD_PER_SEARCH
    gap, estimate = (total.reported_usd or ZERO) - ours, f"client's own estimate, {money(total.reported_usd)},"
    result.reported_usd, result.reported_by = total.reported_usd, "client"
    result.client_excess = gap
    if abs(gap) <= CENT:
        result.agreement, result.note = "agrees", f"The {estimate} is within a cent of Burnline's."
        return
    result.agreement = "differs"
    result.note = (
        f"The {estimate} is {money(abs(gap))} {'above' if gap > 0 else 'below'} list price, so it is not used."
    )
    if gap > 0 and total.usage is None:  # with no counts, stale prices and missing calls look the same
        trace.gaps.append(Gap(GapCode.unclear_total))


def _checks(snapshots: list[Snapshot], so_far: dict[datetime, Row]) -> list[_Check]:
    checks: list[_Check] = []
    seconds = ZERO
    for snapshot in snapshots:
        usage, covers_until, is_unclear = snapshot.usage, snapshot.taken_at, False
        if usage and usage.total_tokens:
            until_then, soon_after = usage_in(so_far[covers_until]), usage_in(so_far[covers_until + _SKEW])
            if usage.classes == usage_in(so_far[datetime.max]).classes != until_then.classes:
                covers_until = datetime.max  # an object's time can lag behind its figures
            elif checks and checks[-1].snapshot.usage == usage:
                covers_until = checks[-1].covers_until  # a repeat knows nothing of the calls since
            elif soon_after.classes != until_then.classes and not usage.counts_less_than(soon_after):
                covers_until, is_unclear = covers_until + _SKEW, usage.classes != soon_after.classes
        row = so_far[covers_until]
        placed = usage_in(row)
        seconds = max(seconds, snapshot.running_seconds or ZERO)
        searches = max(usage.web_searches - placed.web_searches, 0) if usage else 0
        computed = (row["usd"] or ZERO) + (placed.web_searches + searches) * USD_PER_SEARCH + runtime_usd(seconds)
        is_stale = usage is not None and usage.counts_less_than(placed)
        checks.append(
            _Check(
                snapshot, covers_until, placed, bool(row["unpriced"]), bool(row["unfinished"]), runtime_usd(seconds),
                searches * USD_PER_SEARCH, computed, is_stale, is_unclear,
            )
        )  # fmt: skip
    return checks


def _without_laggards(checks: list[_Check]) -> list[_Check]:
    """Totals only grow, so one that counts less than an earlier one is old news."""
    kept: list[_Check] = []
    for check in checks:
        if not (kept and _counts_less(check.snapshot, kept[-1].snapshot)):
            kept.append(check)
    return kept


def _counts_less(later: Snapshot, earlier: Snapshot) -> bool:
    if later.usage and earlier.usage:
        return later.usage.total_tokens < earlier.usage.total_tokens
    return (later.reported_usd or ZERO) < (earlier.reported_usd or ZERO)


def _settle(trace: Trace, result: Reconciliation, checks: list[_Check]) -> None:
    last = checks[-1]
    gap, reported = last.gap, money(last.snapshot.reported_usd)
    # Without token counts, a cost below that of the calls before it is all that shows a total to be stale.
    if gap < -CENT and (last.is_stale or last.snapshot.usage is None):
        result.agreement = "stale"
        result.note = f"The platform's last total, {reported}, counts less than the calls before it, so it is not used."
        result.confirmed_until = next((c.covers_until for c in reversed(checks) if abs(c.gap) <= CENT), None)
        return
    result.confirmed_until = last.covers_until
    if last.is_unclear:
        trace.gaps.append(Gap(GapCode.unclear_total))
    if abs(gap) <= CENT and not (last.has_unpriced and gap > 0):
        result.agreement, result.note = "agrees", f"Agrees with the platform's {reported} to within a cent."
        return

    result.agreement, cause = _cause(trace, last)
    if gap > 0:
        result.has_unseen_work = last.snapshot.usage is None and not last.has_unpriced
        result.note = f"{money(gap)} of the platform's {reported} is unattributed: {cause}."
        # Each snapshot dates a part of it, so that the burn curve rises when the platform's did.
        totals = _rising_to_last([check.gap if check.gap > CENT or check is last else ZERO for check in checks])
        result.charges += _lines(checks, totals, "unattributed", "reported", said(cause, Class.usage))
    else:
        result.note = f"The platform's {reported} is {money(-gap)} below Burnline's figure: {cause}."
        result.charges += _lines([last], [gap], "unattributed", "reported", said(cause, Class.usage))


def _cause(trace: Trace, check: _Check) -> tuple[str, str]:
    unrecorded = [node for node in trace.nodes.values() if node.is_unrecorded]
    threads = [called(node) for node in unrecorded if node.kind != "grader"]
    usage = check.snapshot.usage
    if check.gap < 0:
        return "differs", "the rates or the model in use here cost more than the platform's"
    causes = [
        *(["some calls have no price"] if check.has_unpriced else []),
        *(["some calls have no final usage"] if check.has_unfinished else []),
        *([f"no usage was recorded for {listing(threads)}"] if threads else []),
        *(["grader usage not reported"] if len(threads) < len(unrecorded) else []),
    ]
    if causes:
        return "differs" if threads or check.has_unpriced or check.has_unfinished else "explained", "; ".join(causes)
    if usage is None or usage.total_tokens > check.placed.total_tokens:
        return "differs", "some calls are missing from the recording"
    return "differs", "the platform's rates are higher than Burnline's, as with US-only inference"


def _rising_to_last(totals: list[Decimal]) -> list[Decimal]:
    """Running totals that never fall, and end on the last one."""
    return [max(total, ZERO) for total in reversed(list(accumulate(reversed(totals), min)))]


def _lines(
    checks: list[_Check], totals: list[Decimal], category: str, basis: str, note: str | None = None
) -> list[Row]:
    return [
        {"spent_at": check.snapshot.dated, "category": category, "basis": basis, "usd": total - before, "note": note}
        for check, total, before in zip(checks, totals, [ZERO, *totals], strict=False)
        if total != before
    ]


def _snapshot_row(check: _Check) -> Row:
    snapshot = check.snapshot
    return {
        "seq": snapshot.seq,
        "taken_at": snapshot.dated,
        "reported_usd": snapshot.reported_usd,
        "computed_usd": check.computed_usd,
        "reported_tokens": snapshot.usage.total_tokens if snapshot.usage else None,
        "placed_tokens": check.placed.total_tokens,
        "is_stale": check.is_stale,
    }
