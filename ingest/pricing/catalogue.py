"""Anthropic's rate cards from genai-prices, by exact model id. Its own matching is too loose to bill by."""

from datetime import date, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

from ingest.pricing.price_file import base_model
from ingest.pricing.rates import RATE_NAMES, Card, Rates


@cache
def catalogue_cards() -> dict[str, list[Card]]:
    from genai_prices.data import providers  # slow to import, and most commands price nothing

    anthropic = next(provider for provider in providers if provider.id == "anthropic")
    return {base_model(model.id): _cards(model) for model in anthropic.models}


def _cards(model: Any) -> list[Card]:
    dated: list[tuple[date | None, Any]] = [(None, model.prices)]
    if isinstance(model.prices, list):
        dated = [(getattr(entry.constraint, "start_date", None), entry.prices) for entry in model.prices]
    fast = next((v.prices for v in model.price_variants or [] if v.when == {"speed": "fast"}), None)
    next_starts = [start for start, _ in dated[1:]] + [None]
    cards = []
    for (first_day, prices), next_start in zip(dated, next_starts, strict=True):
        rates, tiers = _rates(prices, long=False), getattr(prices.input_mtok, "tiers", None)
        cards.append(
            Card(
                model=base_model(model.id),
                rates=rates,
                origin="genai-prices",
                first_day=first_day,
                last_day=next_start - timedelta(days=1) if next_start else None,
                fast_factor=fast.input_mtok / rates.input if fast else None,
                long_prompt_tokens=tiers[0].start if tiers else None,
                long_rates=_rates(prices, long=True) if tiers else None,
            )
        )
    return cards


def _rates(prices: Any, long: bool) -> Rates:
    def rate(name: str) -> Decimal | None:
        price = getattr(prices, f"{name}_mtok", None)
        if price is None or isinstance(price, Decimal):
            return price
        return Decimal(price.tiers[0].price if long else price.base)

    return Rates(*map(rate, RATE_NAMES))
