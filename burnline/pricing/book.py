"""The prices in force: the catalogue, then the overlay, then the user's overrides."""

import re
from dataclasses import replace
from datetime import date
from decimal import Decimal
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from burnline.pricing.catalogue import list_card, providers, tier_card
from burnline.pricing.lookup import CLOUDS, Listing, base_model, claude_models, look_up, plain_id
from burnline.pricing.rates import BATCH_FACTOR, REGIONAL_FACTOR, Card, Rates
from burnline.settings import read_prices, read_subscriptions
from burnline.settings.file import mistake
from burnline.settings.tables import Price

_OVERLAY = Path(__file__).with_name("overlay.toml")
_NO_RATES = Rates(None, None, None, None, None)
_STANDARD_TIERS = ("standard", "default", "auto", "on_demand")
_CHEAPER_TIERS = ("batch", "flex")  # the list price would be too high
# Fast mode on Opus 4.6 lost its long-prompt tier before the standard speed did.
_FLAT_FAST_DAYS = (date(2026, 2, 22), date(2026, 3, 12))


class PriceBook:
    def __init__(self, settings_path: Path | None = None) -> None:
        self._entries: dict[str, list[tuple[str, Price]]] = {}
        for entry in read_prices(_OVERLAY):
            self._entries.setdefault(entry.model, []).append(("overlay", entry))
        self.subscriptions = read_subscriptions(settings_path) if settings_path else []
        if settings_path:
            self._add_overrides(settings_path)
        for entries in self._entries.values():
            # The user's entries win over ours, and of theirs the one that came into force last.
            entries.sort(key=lambda pair: (pair[0] == "settings", pair[1].first_day or date.min))
        self._cards: dict[tuple[object, ...], Card | None] = {}

    def platform_models(self) -> list[str]:
        """The models that Anthropic's own platform can have served."""
        return sorted({*claude_models(), *(model for model in self._entries if model.startswith("claude-"))})

    def models(self) -> list[str]:
        """In the order for a picker: Claude from the newest down, the user's models, then other makers'."""
        claude = sorted(self.platform_models(), key=_version, reverse=True)
        return list(dict.fromkeys([*claude, *self._entries, *_other_makers_models()]))

    def has_price(self, model: str) -> bool:
        """On some day, and in any spelling."""
        listing = look_up(model)
        is_listed = listing.model and list_card(listing.model, listing.name, date.today())
        return bool(is_listed or {_key(model), _key(listing.name)} & self._entries.keys())

    def card(
        self,
        model: str,
        day: date,
        speed: str | None = None,
        geo: str | None = None,
        service_tier: str | None = None,
        provider: str | None = None,
    ) -> Card | None:
        """The card for one call, with its speed, region and tier applied. None where the price is unknown."""
        key = (model, day, speed, geo, service_tier, provider)
        if key not in self._cards:  # inference asks again for every trace
            listing, tier = look_up(model, provider or None), (service_tier or "standard").lower()
            self._cards[key] = self._card(listing, _key(model), day, speed, (geo or "").lower(), tier)
        return self._cards[key]

    def _card(self, listing: Listing, spelling: str, day: date, speed: str | None, geo: str, tier: str) -> Card | None:
        name = _key(listing.name)
        listed = list_card(listing.model, name, day) if listing.model else None
        card = self._overridden(listed, name, day)
        if card and listing.is_claude and listing.provider in CLOUDS:
            card = _on_cloud(card, listing.region or geo)
        if spelling != name:  # the price of a host's own id has the host's premium in it already
            card = self._overridden(card, spelling, day)
        if card is None:
            return None
        is_platform = listing.provider not in CLOUDS and (listing.is_claude or not listed)
        if geo == "us" and is_platform and not _is_before(name, (4, 6)):
            card = card.times(REGIONAL_FACTOR)

        if tier == "batch" and name.endswith(":batch"):
            return card
        if tier == "batch" and (listing.is_claude or not listed):  # a batch is never fast
            return card.times(BATCH_FACTOR).as_floor(not listing.is_claude)
        if speed == "fast":
            if card.fast_factor:
                card = _fast(card, card.fast_factor, day)
            elif listed and not listing.is_claude and tier_card(listing.model, name, day, "fast"):
                tier = "fast"
            else:
                return None
        if tier in _STANDARD_TIERS:
            return card
        if listed and not listing.is_claude and (tiered := tier_card(listing.model, name, day, tier)):
            if card == listed or not (tiered.rates.input and listed.rates.input):
                return tiered
            return card.times(tiered.rates.input / listed.rates.input)  # an override keeps the tier's proportion
        return None if tier in _CHEAPER_TIERS else card.as_floor()

    def _overridden(self, card: Card | None, model: str, day: date) -> Card | None:
        for origin, entry in self._entries.get(model, []):
            if entry.covers(day):
                card = _changed(card or Card(model, _NO_RATES, origin), entry, origin)
        return card

    def _add_overrides(self, path: Path) -> None:
        """Refuses the entries that would change nothing, without a word: a misspelt model, or a repeated one."""
        entries = read_prices(path)
        defined = {_key(entry.model) for entry in entries if {"input", "output"} <= entry.rates.keys()}
        for n, entry in enumerate(entries):
            spelling, name = _key(entry.model), _key(look_up(entry.model).name)
            # Calls to claude-opus-5.5 have a price, but an entry spelt so would miss those to claude-opus-5-5.
            is_dotted = spelling != name and spelling.replace(".", "-") == name
            if not ({spelling, name} & defined or (self.has_price(entry.model) and not is_dotted)):
                close = get_close_matches(entry.model, self.models(), n=1)
                hint = f", unless you meant {close[0]}" if close else ""
                raise mistake(path, ("price", n, "model"), f"is a new one, so it needs both input and output{hint}")
        for n, entry in enumerate(entries):
            for number, earlier in enumerate(entries[:n], 1):
                if _key(earlier.model) == _key(entry.model) and entry.hides(earlier):
                    cause = f"prices {entry.model} for the same days as price[{number}]"
                    raise mistake(path, ("price", n, "model"), f"{cause}; join the two, or give one a later `from`")
            self._entries.setdefault(_key(entry.model), []).append(("settings", entry))


@cache
def _key(model: str) -> str:
    """What an entry and a call must share: the id without its date, unless that snapshot has its own price."""
    dated, undated = look_up(model).model, look_up(base_model(model)).model
    return plain_id(model) if dated and undated and dated.prices != undated.prices else base_model(model)


def _version(model: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", model))


@cache
def _other_makers_models() -> list[str]:
    """Those that are still sold and that write text, newest first for each maker."""
    names = []
    for maker in sorted(providers().values(), key=lambda each: each.id not in ("openai", "google")):
        own = [model for model in maker.models if maker.model_match and maker.model_match.is_match(model.id)]
        for model in sorted(own, key=lambda each: _version(each.id)[:2], reverse=True):
            card = None if model.deprecated or maker.id == "anthropic" else list_card(model, model.id, date.today())
            if card and card.rates.output is not None and look_up(model.id).model:
                names.append(model.id)
    return names


def _is_before(model: str, version: tuple[int, int]) -> bool:
    return model.startswith("claude-") and () < _version(model) < version


def _on_cloud(card: Card, region: str) -> Card:
    """From the 4.5 models on, every endpoint but the global one costs more."""
    if region == "global" or _is_before(card.model, (4, 5)):
        return card
    if region in ("", "not_available"):
        return card.as_floor()
    return card.times(REGIONAL_FACTOR).as_floor(region == "us-gov")


def _fast(card: Card, factor: Decimal, day: date) -> Card:
    if card.model == "claude-opus-4-6" and _FLAT_FAST_DAYS[0] <= day <= _FLAT_FAST_DAYS[1]:
        card = replace(card, long_prompt_tokens=None, long_rates=None)
    return card.times(factor)


def _changed(card: Card, entry: Price, origin: str) -> Card:
    card = replace(
        card,
        rates=replace(card.rates, **entry.rates),
        origin=origin,
        fast_factor=entry.fast_factor or card.fast_factor,
        may_be_dearer=card.may_be_dearer and not {"input", "output"} <= entry.rates.keys(),
    )
    if entry.long_prompt is None:
        return card
    if entry.long_prompt is False:
        return replace(card, long_prompt_tokens=None, long_rates=None)
    long_rates = replace(card.long_rates or _NO_RATES, **entry.long_prompt.rates)
    return replace(card, long_prompt_tokens=int(entry.long_prompt.above_tokens), long_rates=long_rates)
