"""Finding the rate card of a recording that names no model, from what the platform says it cost."""

from decimal import Decimal

from ingest.model import Snapshot
from ingest.pricing.book import PriceBook
from ingest.pricing.rates import CENT, USD_PER_SEARCH, Card, Rates, runtime_usd


def fitting_cards(snapshots: list[Snapshot], prices: PriceBook, speed: str | None) -> list[Card]:
    """One card for each set of rates that gives every snapshot's cost to within a cent."""
    usable = [
        (s, s.usage, s.reported_usd)
        for s in snapshots
        if s.usage and s.usage.total_tokens and s.reported_usd is not None
    ]
    if not usable:
        return []
    fitting: dict[Rates, Card] = {}
    for model in prices.platform_models():
        # The largest snapshot comes first, because it rules out most cards.
        for snapshot, usage, reported in reversed(usable):
            card = prices.card(model, snapshot.taken_at.date(), speed)
            tokens_usd = card.rates.cost(usage) if card else None
            if card is None or tokens_usd is None:
                break
            other_usd = usage.web_searches * USD_PER_SEARCH + runtime_usd(snapshot.running_seconds or Decimal(0))
            if abs(tokens_usd + other_usd - reported) > CENT:
                break
        else:
            # Every call fitted at the plain rates, so of equal cards the one with no long-prompt tier is right.
            if card and (card.rates not in fitting or card.long_rates is None):
                fitting[card.rates] = card
    return list(fitting.values())
