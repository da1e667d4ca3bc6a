"""What the platform would bill for simulated sessions, from their own meters."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from .rates import SEARCH_USD
from .session import SimulatedSession


class Billed(NamedTuple):
    day: date
    model: str | None
    cost_type: str  # as the analytics API has it
    session_id: str | None
    list_usd: Decimal


def bill_for(sessions: Iterable[SimulatedSession]) -> list[Billed]:
    sums = defaultdict[tuple[date, str | None, str, str], Decimal](Decimal)
    for each in sessions:
        session_id, charges = each.session["id"], each.truth.charges
        for charge in charges:
            sums[charge.at.date(), charge.model, "tokens", session_id] += charge.tokens_usd
            sums[charge.at.date(), None, "web_search", session_id] += SEARCH_USD * charge.searches
        sums[charges[-1].at.date(), None, "session_usage", session_id] += each.truth.runtime_usd
    return [Billed(*key, usd) for key, usd in sums.items() if usd]
