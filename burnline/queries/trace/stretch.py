"""What was spent between two moments of a trace.

A call counts whole at the moment that it ended, as on the burn chart, and a charge when it was reported. So stretches
that meet count nothing twice, and together they give the trace's cost.
"""

from collections.abc import Sequence
from decimal import Decimal
from math import inf
from typing import NamedTuple

from burnline.queries.trace.summary import Summary
from burnline.sql import Connection, fetch_records, sql_beside


class Share(NamedTuple):
    node_id: str | None
    charge: str | None  # the category of spend that belongs to no call
    calls: int | None
    total_tokens: int | None
    cost_usd: Decimal | None
    is_lower_bound: bool
    under_way: int  # calls that had begun by the stretch's end, and count after it
    has_unknown_tokens: bool


class Stretch(NamedTuple):
    """Times are milliseconds from the trace's start."""

    start: float
    end: float
    spent: Share
    shares: list[Share]  # the most expensive first


def stretch(db: Connection, trace: Summary, start: float, end: float) -> Stretch:
    # A total may be reported after the last event, so the trace's own edges are open.
    after, until = start if start > 0 else -inf, end if end < trace.wall_ms else inf
    values = {"trace": trace.trace_id, "start": trace.started_at, "after": after, "until": until}
    shares = fetch_records(db, Share, sql_beside(__file__, "stretch.sql"), values)
    if (after, until) == (-inf, inf):
        spent = total(shares, trace.is_lower_bound)._replace(
            calls=trace.calls, has_unknown_tokens=trace.has_unknown_tokens
        )
    else:  # what a recording lacks may have been at any time
        spent = total(shares, True if trace.is_lower_bound and trace.gaps else None)
        if trace.has_unknown_tokens and trace.gaps:
            spent = spent._replace(has_unknown_tokens=True)
    return Stretch(start, end, spent, [each for each in shares if each.cost_usd != 0 or each.total_tokens])


def total(shares: Sequence[Share], is_lower_bound: bool | None = None) -> Share:
    if is_lower_bound is None:
        is_lower_bound = any(each.is_lower_bound for each in shares)
    usd = sum((each.cost_usd or 0 for each in shares), Decimal(0))
    calls, tokens = sum(each.calls or 0 for each in shares), sum(each.total_tokens or 0 for each in shares)
    known = (None if is_lower_bound and not figure else figure for figure in (calls, tokens, usd))
    under_way, lacks_tokens = sum(each.under_way for each in shares), any(each.has_unknown_tokens for each in shares)
    return Share._make((None, None, *known, is_lower_bound, under_way, lacks_tokens))
