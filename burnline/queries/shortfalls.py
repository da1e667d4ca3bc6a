"""What a cost lacks, summed by cause."""

from decimal import Decimal
from typing import NamedTuple

# Over rows of the view `shortfalls`. The largest estimate comes first.
BY_CAUSE = """
    SELECT cause, count(DISTINCT trace_id), sum(calls), sum(CASE WHEN high_usd IS NOT NULL THEN calls END),
        sum(low_usd), sum(high_usd)
    FROM {} GROUP BY cause ORDER BY sum(high_usd) DESC NULLS LAST, count(DISTINCT trace_id) DESC, cause
"""


class Lack(NamedTuple):
    cause: str  # a Shortfall or a GapCode, perhaps of a later version
    traces: int
    calls: int | None
    estimated_calls: int | None  # those that the range is for
    low_usd: Decimal | None
    high_usd: Decimal | None


# True of a trace whose cost rests on a model that the user named.
IS_ASSUMED = "trace_id IN (SELECT trace_id FROM spend_slots WHERE certainty = 'assumed')"
