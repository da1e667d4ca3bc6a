"""Numbers as people read them. Messages in the store, pages and the terminal all use these."""

import re
from collections.abc import Iterable
from datetime import timedelta
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise
from os.path import commonprefix

UNKNOWN = "–"
_LEAST_USD, _MOST_DIGITS = Decimal("5e-9"), 8


def money(usd: Decimal | float | None, at_least: bool = False, unknown: str = "unpriced", digits: int = 2) -> str:
    """An amount too small for `digits` gets two digits that count."""
    if usd is None:
        return unknown
    size = abs(Decimal(str(usd)))
    if size < _LEAST_USD:  # what is left of a sum of floats
        size = Decimal(0)
    elif size < Decimal("0.995").scaleb(-digits):
        digits = 1 - size.adjusted()
    text = f"{'-' if usd < 0 and size else ''}${size.quantize(Decimal(1).scaleb(-digits), ROUND_HALF_UP):,f}"
    return f"at least {text}" if at_least else text


def digits_apart(one: Decimal | float | None, other: Decimal | float | None) -> int:
    """Enough that two amounts which differ do not read the same."""
    least = digits_for([one, other])
    return next((n for n in range(least, _MOST_DIGITS + 1) if money(one, digits=n) != money(other, digits=n)), least)


def digits_for(amounts: Iterable[Decimal | float | None]) -> int:
    """Amounts that stand together have one format. It goes past cents only where they are all small."""
    sizes = [abs(Decimal(str(usd))) for usd in amounts if usd]
    return 4 if sizes and max(sizes) < 1 and min(sizes) < Decimal("0.095") else 2


def exact_money(usd: Decimal | float) -> str:
    whole, _, fraction = f"{abs(Decimal(str(usd))):,.8f}".partition(".")
    return f"{'-' if usd < 0 else ''}${whole}.{fraction.rstrip('0'):0<2}"


def signed_money(usd: Decimal, digits: int = 2) -> str:
    return ("" if abs(usd) < _LEAST_USD else "+" if usd > 0 else "−") + money(abs(usd), digits=digits)


def assumed(amount: str, is_assumed: bool | None) -> str:
    """For a cost that rests on a model which the user named."""
    return f"{amount} (assumed)" if is_assumed else amount


def marked(figure: str, at_least: bool | None) -> str:
    """For a count, as `money` does it for dollars."""
    return f"at least {figure}" if at_least and figure != UNKNOWN else figure


def number(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def compact(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(size * 0.99995, 1e5):
            return f"{value / size:,.1f}{suffix}"
    return f"{value:,.0f}"


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return UNKNOWN
    if milliseconds < 999.5:
        return f"{milliseconds:.0f} ms"
    if milliseconds < 59_950:
        return f"{milliseconds / 1000:.1f} s"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {seconds:02}s"


def rough_duration(length: timedelta) -> str:
    """In whole minutes."""
    return duration(length // timedelta(minutes=1) * 60_000).removesuffix(" 00s")


def percent(share: Decimal | float | None) -> str:
    if share is None:
        return UNKNOWN
    if 0 < abs(share := float(share)) <= 0.005:
        return "<1%" if share > 0 else f"−{max(abs(share) * 100, 0.001):.1g}%"
    return ">99%" if 0.995 <= share < 0.99995 else f"{share:z.0%}".replace("-", "−")


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def listing(names: list[str], most: int = 3) -> str:
    distinct = list(dict.fromkeys(names))
    rest = len(distinct) - most
    return ", ".join(distinct[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def clip(text: str, most: int) -> str:
    """One line of at most `most` characters."""
    line = " ".join(text[: most * 4].split())
    return line if len(line) <= most else line[: most - 1] + "…"


def told_apart(titles: list[str], most: int) -> list[str]:
    """Clipped. Titles that begin alike lose the middle of what they share, so that the part which differs shows."""
    ordered, shared = sorted(set(titles)), dict.fromkeys(titles, 0)
    for pair in pairwise(ordered):
        for title in pair:
            shared[title] = max(shared[title], len(commonprefix(pair)))  # noqa: RUF071 (not paths)

    def shortened(title: str) -> str:
        if len(title) <= most or shared[title] < most * 3 // 4:
            return clip(title, most)
        start = max(title.rfind(" ", 0, shared[title]) + 1, shared[title] - most // 4)
        return clip(f"{clip(title, most // 3)} {title[min(start, len(title) - most // 2) :]}", most)

    return list(map(shortened, titles))


def clip_name(name: str, most: int) -> str:
    """Keeps the number that tells it from others of its name."""
    found = re.fullmatch(r"(.*?)( #\d+)(: .*)?", name, re.DOTALL)
    if not found or len(found[1] + found[2]) < most:
        return clip(name, most)
    return clip(found[1], most - len(found[2])) + found[2]
