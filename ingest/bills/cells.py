"""Dates and numbers as spreadsheets write them again. One that could be read two ways is an error, never a guess."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal

from ingest.sources.limits import MAX_COUNT

_SERIAL_ZERO = date(1899, 12, 30)
_PLAIN = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%d %B %Y", "%B %d %Y")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
# The file of a single day has a row for each hour.
_TIME = re.compile(r"[ T]+\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?:Z| UTC|\+00:?00)?$", re.IGNORECASE)


class CellError(ValueError):
    def __init__(self, text: str, cause: str) -> None:
        super().__init__(f'"{text[:40]}" {cause}')
        self.text = text


def read_days(texts: Iterable[str], named: tuple[date, date] | None) -> dict[str, date]:
    """Whether the day or the month comes first is settled for the whole column, with the range in the file's name."""
    distinct = list(dict.fromkeys(texts))
    readings = [{text: _day(text, _PLAIN + order) for text in distinct} for order in (_DAY_FIRST, _MONTH_FIRST)]
    whole = [{text: day for text, day in each.items() if day} for each in readings if all(each.values())]
    if not whole:
        best = min(readings, key=lambda each: list(each.values()).count(None))
        raise CellError(next(text for text, day in best.items() if not day), "is not a date such as 2026-11-30")
    fitting = [each for each in whole if named and all(named[0] <= day <= named[1] for day in each.values())] or whole
    # Only the day comes first where the parts are joined by dots.
    if unsure := [text for text in distinct if fitting[0][text] != fitting[-1][text] and "." not in text]:
        cause = (
            "may have the day or the month first. Write dates as 2026-11-30, or keep the name that the file came with"
        )
        raise CellError(unsure[0], cause)
    return fitting[0]


def _day(text: str, forms: tuple[str, ...]) -> date | None:
    if re.fullmatch(r"[45]\d{4}([.,]\d+)?", text):
        return _SERIAL_ZERO + timedelta(days=int(text[:5]))
    words = re.sub(r"[\s,./_-]+", " ", _TIME.sub("", text)).strip()
    for form in forms:
        with suppress(ValueError):
            if 2020 <= (day := datetime.strptime(words, form).date()).year < 2200:
                return day
    return None


def read_numbers(texts: Iterable[str], are_counts: bool) -> dict[str, Decimal]:
    """The decimal mark is settled for the whole column too."""
    distinct = list(dict.fromkeys(texts))
    readings = [{text: _number(text, mark, are_counts) for text in distinct} for mark in ".,"]
    whole = [
        {text: number for text, number in each.items() if number is not None}
        for each in readings
        if None not in each.values()
    ]
    if not whole:
        best = min(readings, key=lambda each: list(each.values()).count(None))
        cause = "is not a count" if are_counts else "is not an amount in US dollars, written like the others"
        raise CellError(next(text for text, number in best.items() if number is None), cause)
    if unsure := [text for text in distinct if whole[0][text] != whole[-1][text]]:
        raise CellError(unsure[0], "may have a decimal mark or a thousands separator. Write amounts as 1234.50")
    return whole[0]


def _number(text: str, mark: str, is_count: bool) -> Decimal | None:
    bare = re.sub(r"\s|['’]|US\$|USD|\$", "", text).replace("−", "-")
    bare = f"-{bare[1:-1]}" if bare.startswith("(") and bare.endswith(")") else bare
    if bare == "-":  # the accounting format's zero
        return Decimal(0)
    group = "," if mark == "." else "."
    pattern = (
        rf"[+-]?(?=[{mark}]?\d)([1-9]\d{{0,2}}([{group}]\d{{2,3}})*[{group}]\d{{3}}|\d*)([{mark}]\d*)?([eE][+-]?\d\d?)?"
    )
    if (
        len(bare) > 40
        or not re.fullmatch(pattern, bare, re.ASCII)
        or (is_count and re.search(rf"[{mark}]\d{{3}}$", bare))
    ):
        return None
    number = Decimal(bare.replace(group, "").replace(mark, "."))
    return None if abs(number) > 100 * MAX_COUNT or (is_count and (number < 0 or number % 1)) else number
