"""Rounding parts so that they still add up."""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Decimal

CENT = Decimal("0.01")


def to_cents(usd: Decimal) -> Decimal:
    return usd.quantize(CENT, ROUND_HALF_UP)


def apportion(parts: Sequence[Decimal], total: Decimal) -> list[Decimal]:
    """Each to a cent, so that they sum to the total's cents. The largest remainders are rounded up."""
    if abs(sum(parts) - total) > CENT:
        raise ValueError(f"parts of {sum(parts)} cannot be rounded to {total}")
    rounded = [part.quantize(CENT, ROUND_FLOOR) for part in parts]
    order = sorted(range(len(parts)), key=lambda n: (rounded[n] - parts[n], -parts[n]))
    spare = int((to_cents(total) - sum(rounded)) / CENT)
    for n in order[:spare] if spare >= 0 else sorted(order, key=lambda n: -parts[n])[:-spare]:
        rounded[n] += CENT if spare > 0 else -CENT
    return rounded
