"""What a token costs."""

from dataclasses import dataclass, replace
from decimal import Decimal

MILLION = Decimal(1_000_000)
USD_PER_SEARCH = Decimal("0.01")
USD_PER_RUNNING_HOUR = Decimal("0.08")
REGIONAL_FACTOR = Decimal("1.1")
BATCH_FACTOR = Decimal("0.5")

RATE_NAMES = ("input", "output", "cache_read", "cache_write", "cache_write_1h")


def runtime_usd(seconds: Decimal) -> Decimal:
    """To the twelve places that the store keeps, so that sums in Python and in SQL agree."""
    return (seconds * USD_PER_RUNNING_HOUR / 3600).quantize(Decimal("1e-12"))


@dataclass(frozen=True)
class Rates:
    """USD per million tokens. A rate that nobody has published is None."""

    input: Decimal | None
    output: Decimal | None
    cache_read: Decimal | None
    cache_write: Decimal | None
    cache_write_1h: Decimal | None

    def values(self) -> list[Decimal | None]:
        return [getattr(self, name) for name in RATE_NAMES]

    def times(self, factor: Decimal) -> "Rates":
        return Rates(*(None if rate is None else rate * factor for rate in self.values()))


@dataclass(frozen=True)
class Card:
    """A model's prices on one day."""

    model: str
    rates: Rates
    origin: str
    fast_factor: Decimal | None = None
    long_prompt_tokens: int | None = None  # a prompt above this reprices the whole call
    long_rates: Rates | None = None
    may_be_dearer: bool = False  # the rates are only a floor

    def times(self, factor: Decimal) -> "Card":
        long_rates = self.long_rates.times(factor) if self.long_rates else None
        return replace(self, rates=self.rates.times(factor), long_rates=long_rates)

    def as_floor(self, is_floor: bool = True) -> "Card":
        return replace(self, may_be_dearer=self.may_be_dearer or is_floor)
