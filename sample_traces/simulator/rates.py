"""List prices. Kept apart from the ingester's on purpose: tests compare the two."""

from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal

SEARCH_USD = Decimal("0.01")
RUNNING_HOUR_USD = Decimal("0.08")


@dataclass(frozen=True, slots=True)
class Tokens:
    input: int = 0  # uncached only
    output: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    cache_read: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.input + other.input,
            self.output + other.output,
            self.cache_write_5m + other.cache_write_5m,
            self.cache_write_1h + other.cache_write_1h,
            self.cache_read + other.cache_read,
        )

    @property
    def cache_write(self) -> int:
        return self.cache_write_5m + self.cache_write_1h

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_read

    @property
    def total(self) -> int:
        return self.prompt + self.output


@dataclass(frozen=True)
class Charge:
    """One request, as the platform meters it."""

    at: datetime
    model: str
    tokens: Tokens
    searches: int
    tokens_usd: Decimal


def _card(rates: str) -> tuple[Decimal, ...]:
    return tuple(Decimal(rate) for rate in rates.split())


# USD per million tokens, in the order of the fields of Tokens.
_CARDS = {
    "claude-fable-5-2": _card("8 40 10 16 0.20"),
    "claude-fable-5-1": _card("10 50 12.50 20 0.25"),
    "claude-fable-5": _card("10 50 12.50 20 1"),
    "claude-opus-5-6": _card("4 20 5 8 0.20"),
    "claude-opus-5-5": _card("4 20 5 8 0.20"),
    "claude-opus-5": _card("5 25 6.25 10 0.50"),
    "claude-opus-4-8": _card("5 25 6.25 10 0.50"),
    "claude-sonnet-5-6": _card("2 10 2.50 4 0.10"),
    "claude-sonnet-5-5": _card("2 10 2.50 4 0.10"),
    "claude-sonnet-5": _card("2 10 2.50 4 0.20"),
    "claude-sonnet-4-6": _card("3 15 3.75 6 0.30"),
    "claude-haiku-5-5": _card("0.10 0.50 0.125 0.20 0.01"),
    "claude-haiku-4-5": _card("1 5 1.25 2 0.10"),
}
_HAIKU_LONG_PROMPT = _card("0.50 2.50 0.625 1 0.05")
_SONNET_READ_CUT = datetime(2026, 10, 7, tzinfo=UTC)


def price(model: str, tokens: Tokens, at: datetime) -> Decimal:
    """The exact cost of one request."""
    if model not in _CARDS:
        raise ValueError(f"the simulator has no price for {model}; it knows {', '.join(_CARDS)}")
    card = _CARDS[model]
    if model == "claude-haiku-5-5" and tokens.prompt > 100_000:
        card = _HAIKU_LONG_PROMPT
    if model == "claude-sonnet-5-5" and at < _SONNET_READ_CUT:
        card = _CARDS["claude-sonnet-5"]
    counts = (tokens.input, tokens.output, tokens.cache_write_5m, tokens.cache_write_1h, tokens.cache_read)
    return sum((rate * count for rate, count in zip(card, counts, strict=True)), Decimal(0)) / 1_000_000


def cents(usd: Decimal) -> int:
    return int((usd * 100).to_integral_value(ROUND_HALF_UP))
