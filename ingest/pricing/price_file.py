"""The [[price]] tables of a TOML file: the format of the overlay and of a user's overrides."""

import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from ingest.pricing.rates import RATE_NAMES
from ingest.settings_file import SettingsFile

_MOST_PER_MILLION = 10_000


@dataclass(frozen=True)
class PriceEntry:
    """Rates that it leaves out stay as they were."""

    model: str
    rates: dict[str, Decimal]
    first_day: date | None
    last_day: date | None
    fast_factor: Decimal | None
    long_prompt_tokens: int | None
    long_rates: dict[str, Decimal]

    def covers(self, day: date) -> bool:
        return (self.first_day or day) <= day <= (self.last_day or day)


def base_model(model: str) -> str:
    """The id without a date or [1m] suffix. Nothing looser: `opus-5` is a prefix of `opus-5-5`."""
    plain = re.sub(r"(?:[-@]\d{8}|-\d{4}-\d\d-\d\d|-latest)?(?:\[1m\])?$", "", model.strip(), count=1)
    return f"{plain}-0" if plain in ("claude-opus-4", "claude-sonnet-4") else plain


def price_entries(settings: SettingsFile) -> list[PriceEntry]:
    return [_entry(table) for table in settings.tables("price")]


def _entry(table: SettingsFile) -> PriceEntry:
    table.allow_only(("model", "from", "until", *RATE_NAMES, "fast_factor", "long_prompt"))
    table.require("model")
    first_day, last_day = table.days()
    long_prompt = table.table("long_prompt")
    if long_prompt:
        long_prompt.allow_only(("above_tokens", *RATE_NAMES))
        long_prompt.require("above_tokens", "input", "output")
    return PriceEntry(
        model=base_model(table.text("model") or ""),
        rates=_rates(table),
        first_day=first_day,
        last_day=last_day,
        fast_factor=table.number("fast_factor", 100),
        long_prompt_tokens=int(long_prompt.number("above_tokens", 10**9) or 0) if long_prompt else None,
        long_rates=_rates(long_prompt) if long_prompt else {},
    )


def _rates(table: SettingsFile) -> dict[str, Decimal]:
    return {name: rate for name in RATE_NAMES if (rate := table.number(name, _MOST_PER_MILLION)) is not None}
