"""Whether a trace passed, for a script to act on."""

from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum

from burnline.present.phrases import listing, money
from burnline.sql import Connection, Row, fetch_value


class Code(IntEnum):
    passed = 0
    needs_attention = 1
    no_verdict = 2
    failed = 3


_GRAVITY = (Code.passed, Code.no_verdict, Code.needs_attention, Code.failed)
_BY_STATUS = {
    "completed": Code.passed,
    "needs_human": Code.needs_attention,
    "paused": Code.needs_attention,
    "failed": Code.failed,
}


@dataclass(frozen=True)
class Reason:
    code: Code
    sentence: str


def gravest(reasons: list[Reason]) -> Code:
    return max((reason.code for reason in reasons), key=_GRAVITY.index, default=Code.passed)


def reasons(db: Connection, trace: Row, max_usd: Decimal | None, max_tokens: int | None) -> list[Reason]:
    status, trace_id = trace["status"], trace["trace_id"]
    found = [Reason(_BY_STATUS.get(status, Code.no_verdict), f"{status.replace('_', ' ')}: {trace['stop_reason']}")]
    query = "SELECT list(coalesce(short_name, item)) FROM _items WHERE trace_id = ? AND status = 'needs_human'"
    if status != "needs_human" and (stuck := fetch_value(db, query, [trace_id])):
        found.append(Reason(Code.needs_attention, f"needs a human: {listing(stuck)}"))
    if max_usd is not None:
        is_short = trace["is_lower_bound"] or trace["cost_usd"] is None
        cost = money(trace["cost_usd"], is_short)
        found.append(_against(trace["cost_usd"], max_usd, is_short, f"its cost, {cost},", money(max_usd)))
    if max_tokens is not None:
        reported = fetch_value(db, "SELECT max(reported_tokens) FROM _snapshots WHERE trace_id = ?", [trace_id])
        tokens = max(trace["total_tokens"] or 0, reported or 0)
        is_short = trace["total_tokens"] is None or trace["has_unknown_tokens"]
        count = f"its token count, {'at least ' if is_short else ''}{tokens:,},"
        found.append(_against(tokens, max_tokens, is_short, count, f"{max_tokens:,}"))
    return found


def _against(value: Decimal | int | None, most: Decimal | int, is_short: bool, what: str, limit: str) -> Reason:
    if value is not None and value > most:
        return Reason(Code.needs_attention, f"{what} is over the limit of {limit}")
    if is_short:
        return Reason(Code.no_verdict, f"{what} is not fully known, so the limit of {limit} is undecided")
    return Reason(Code.passed, f"{what} is within the limit of {limit}")
