"""The [[price]] tables of a TOML file: the format of the overlay and of a user's overrides."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from burnline.pricing.rates import RATE_NAMES
from burnline.settings import SettingsFile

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
    long_rates: dict[str, Decimal] | None  # empty where the entry ends the tier

    def covers(self, day: date) -> bool:
        return (self.first_day or day) <= day <= (self.last_day or day)

    def hides(self, other: "PriceEntry") -> bool:
        """Whether it starts on the same day and lasts at least as long."""
        return self.first_day == other.first_day and self.covers(other.last_day or date.max)


def price_entries(settings: SettingsFile) -> list[PriceEntry]:
    return [_entry(table) for table in settings.tables("price")]


def _entry(table: SettingsFile) -> PriceEntry:
    table.allow_only(("model", "from", "until", *RATE_NAMES, "fast_factor", "long_prompt"))
    table.require("model")
    first_day, last_day = table.days()
    ends_tier = table.values.get("long_prompt") is False
    long_prompt = None if ends_tier else table.table("long_prompt")
    if long_prompt:
        long_prompt.allow_only(("above_tokens", *RATE_NAMES))
        long_prompt.require("above_tokens", "input", "output")
    return PriceEntry(
        model=table.text("model") or "",
        rates=_rates(table),
        first_day=first_day,
        last_day=last_day,
        fast_factor=table.number("fast_factor", 100),
        long_prompt_tokens=int(long_prompt.number("above_tokens", 10**9) or 0) if long_prompt else None,
        long_rates=_rates(long_prompt) if long_prompt else {} if ends_tier else None,
    )


def _rates(table: SettingsFile) -> dict[str, Decimal]:
    return {name: rate for name in RATE_NAMES if (rate := table.number(name, _MOST_PER_MILLION)) is not None}
