"""The prices in force: the catalogue, then the overlay, then the user's overrides."""

import re
from dataclasses import replace
from datetime import date
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path

from ingest.pricing.catalogue import catalogue_cards
from ingest.pricing.price_file import PriceEntry, base_model, price_entries
from ingest.pricing.rates import US_ONLY_FACTOR, Card, Rates
from ingest.settings_file import SettingsFile

_OVERLAY = Path(__file__).with_name("overlay.toml")
_NO_RATES = Rates(None, None, None, None, None)
_BEFORE_GEO_PRICING = re.compile(r"claude-([23v]|\w+-4-[0-5]$)")


class PriceBook:
    def __init__(self, settings_path: Path | None = None) -> None:
        self._entries = [("overlay", entry) for entry in price_entries(SettingsFile.read(_OVERLAY))]
        if settings_path:
            settings = SettingsFile.read(settings_path)
            entries = price_entries(settings)
            _check_models(settings, entries, self.models())
            self._entries += [("settings", entry) for entry in entries]
        self._listed: dict[tuple[str, date], Card | None] = {}

    def models(self) -> list[str]:
        return sorted({*catalogue_cards(), *(entry.model for _, entry in self._entries)})

    def card(self, model: str, day: date, speed: str | None = None, geo: str | None = None) -> Card | None:
        """The card for one call, with fast mode and geography applied. None where the price is unknown."""
        if (model, day) not in self._listed:
            self._listed[model, day] = self._listed_card(base_model(model), day)
        card = self._listed[model, day]
        if card is None:
            return None
        factor = card.fast_factor if speed == "fast" else Decimal(1)
        if factor is None:
            return None
        if geo == "us" and not _BEFORE_GEO_PRICING.match(card.model):
            factor *= US_ONLY_FACTOR
        if factor == 1:
            return card
        long_rates = card.long_rates.times(factor) if card.long_rates else None
        return replace(card, rates=card.rates.times(factor), long_rates=long_rates)

    def _listed_card(self, model: str, day: date) -> Card | None:
        card = next((card for card in catalogue_cards().get(model, []) if card.covers(day)), None)
        matching = [(origin, entry) for origin, entry in self._entries if entry.model == model]
        # The user's entries win over ours, and of theirs the one that came into force last.
        matching.sort(key=lambda pair: (pair[0] == "settings", pair[1].first_day or date.min))
        for origin, entry in matching:
            if entry.covers(day):
                card = _overridden(card or Card(model, _NO_RATES, origin), entry, origin)
        return card


def _check_models(settings: SettingsFile, entries: list[PriceEntry], known: list[str]) -> None:
    """A change to a misspelt model would change nothing, without a word."""
    defined = {*known, *(entry.model for entry in entries if {"input", "output"} <= entry.rates.keys())}
    for table, entry in zip(settings.tables("price"), entries, strict=True):
        if entry.model not in defined:
            close = get_close_matches(entry.model, known, n=1)
            hint = f", unless you meant {close[0]}" if close else ""
            raise table.mistake("model", f"is a new one, so it needs both input and output{hint}")


def _overridden(card: Card, entry: PriceEntry, origin: str) -> Card:
    card = replace(
        card,
        rates=replace(card.rates, **entry.rates),
        origin=origin,
        fast_factor=entry.fast_factor or card.fast_factor,
    )
    if entry.long_prompt_tokens is None:
        return card
    long_rates = replace(card.long_rates or _NO_RATES, **entry.long_rates)
    return replace(card, long_prompt_tokens=entry.long_prompt_tokens, long_rates=long_rates)
