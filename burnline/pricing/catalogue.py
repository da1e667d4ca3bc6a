"""The rate cards of genai-prices, by provider and exact model id. Its own matching is too loose to bill by."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from typing import Any

from burnline.pricing.rates import RATE_NAMES, Card, Rates

# Charges that a call's token counts do not show.
_UNSEEN_CHARGES = ("requests_", "output_", "audio_", "input_text_messages")


@cache
def providers() -> dict[str, Any]:
    from genai_prices import data  # slow to import, and most commands price nothing

    return {provider.id: provider for provider in data.providers}


@cache
def models_of(provider: str) -> dict[str, Any]:
    """By each id that the catalogue spells out in full, in lower case."""
    models = providers()[provider].models if provider in providers() else []
    found: dict[str, Any] = {}
    for model in models:
        for name in (model.id, *_spelt_out(model.match, "equals")):
            found.setdefault(name.lower(), model)
    for model in models if provider != "anthropic" else []:
        # A prefix stands for itself, and for nothing longer. Anthropic's are mostly not ids at all.
        for name in _spelt_out(model.match, "starts_with", "ends_with", "contains"):
            found.setdefault(name.lower(), model)
    return found


def _spelt_out(clause: Any, *kinds: str) -> Iterator[str]:
    for part in getattr(clause, "or_", ()):
        yield from _spelt_out(part, *kinds)
    yield from (getattr(clause, kind) for kind in kinds if hasattr(clause, kind))


def list_card(model: Any, name: str, day: date) -> Card | None:
    card = _card(model, name, day, None)
    fast = _variant_card(model, name, day, {"speed": "fast"})
    if card and card.rates.input and fast and fast.rates.input:
        return replace(card, fast_factor=fast.rates.input / card.rates.input)
    return card


def tier_card(model: Any, name: str, day: date, tier: str) -> Card | None:
    """None where the catalogue has no price for that service tier on that day."""
    return _variant_card(model, name, day, {"processing" if tier == "batch" else "service_tier": tier})


def _variant_card(model: Any, name: str, day: date, when: dict[str, str]) -> Card | None:
    for variant in model.price_variants or []:
        if variant.when == when and getattr(variant.constraint, "start_date", day) <= day:
            return _card(model, name, day, when)
    return None


def _card(model: Any, name: str, day: date, when: dict[str, str] | None) -> Card | None:
    constraints = [each.constraint for each in model.prices] if isinstance(model.prices, list) else []
    times = [getattr(each, edge) for each in constraints for edge in ("start_time", "end_time") if hasattr(each, edge)]
    # We price by the day, so where the hour matters the cheapest one is a floor.
    choices = (vars(model.get_prices(datetime.combine(day, each), when)) for each in (time(), *times))
    prices = min(choices, key=lambda each: _rate(each.get("input_mtok"), 0) or 0)
    prices = {key: price for key, price in prices.items() if price is not None}
    if not prices and "free" in f"{model.id} {model.price_comments}".lower():
        prices = {"input_mtok": Decimal(0), "output_mtok": Decimal(0)}
    if "input_mtok" not in prices:
        return None
    steps = sorted({tier.start for price in prices.values() for tier in getattr(price, "tiers", ())})
    has_unseen = any(key.startswith(_UNSEEN_CHARGES) for key in prices if key != "output_mtok")
    return Card(
        model=name,
        rates=_rates(model.id, prices, 0),
        origin="genai-prices",
        long_prompt_tokens=steps[0] if steps else None,
        long_rates=_rates(model.id, prices, steps[0] + 1) if steps else None,
        may_be_dearer=bool(times) or len(steps) > 1 or has_unseen,
    )


def _rates(model_id: str, prices: dict[str, Any], prompt_tokens: int) -> Rates:
    rates = {name: _rate(prices.get(f"{name}_mtok"), prompt_tokens) for name in RATE_NAMES}
    if rates["output"] and "output_reasoning_mtok" in prices:  # our output count includes the reasoning
        rates["output"] = min(prices["output_reasoning_mtok"], rates["output"])
    # With no cache rate, cached tokens are billed as input. But Claude always has cache rates of its own, and
    # Gemini always discounts a read, so there a missing rate is unknown.
    priced_like = {} if "claude" in model_id else {"cache_write": "input", "cache_write_1h": "cache_write"}
    if priced_like and "gemini" not in model_id:
        priced_like["cache_read"] = "input"
    for name, other in priced_like.items():
        if rates[name] is None:
            rates[name] = rates[other]
    return Rates(**rates)


def _rate(price: Any, prompt_tokens: int) -> Decimal | None:
    if price is None or isinstance(price, Decimal):
        return price
    return Decimal(next((tier.price for tier in reversed(price.tiers) if prompt_tokens > tier.start), price.base))
