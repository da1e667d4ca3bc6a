"""Weeks, months, quarters and ranges of days."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal, Self

from burnline.errors import BurnlineError

Kind = Literal["week", "month", "quarter", "custom"]
KINDS: tuple[Kind, ...] = ("week", "month", "quarter", "custom")
DAY = timedelta(days=1)
_LONGEST = timedelta(days=3660)


@dataclass(frozen=True)
class Period:
    kind: Kind
    first: date
    last: date

    @classmethod
    def around(cls, day: date, kind: Kind) -> Self:
        if kind == "week":
            monday = day - day.weekday() * DAY
            return cls(kind, monday, monday + 6 * DAY)
        months = 3 if kind == "quarter" else 1
        first = day.replace(month=(day.month - 1) // months * months + 1, day=1)
        return cls(kind, first, (first + months * 31 * DAY).replace(day=1) - DAY)

    @classmethod
    def named(cls, name: str, today: date) -> Self:
        text = name.strip().lower()
        try:
            period = cls._parsed(text, today)
            if period.first.year >= 2000 and period.last.year < 2200 and DAY <= period.length <= _LONGEST:
                return period
        except (ValueError, OverflowError):
            pass
        raise BurnlineError(
            f"{name} is not a period. Use 2026-11, 2026-W47, 2026-Q4, 2026-11-01..2026-11-15 (ten years at most), "
            "or week, month or quarter for the current one."
        )

    @classmethod
    def _parsed(cls, text: str, today: date) -> Self:
        for kind in KINDS[:3]:
            if text == kind:
                return cls.around(today, kind)
        if found := re.fullmatch(r"(\d{4})-([wq]?)(\d\d?)", text):
            year, letter, number = int(found[1]), found[2], int(found[3])
            if letter == "w":
                return cls.around(date.fromisocalendar(year, number, 1), "week")
            return cls.around(date(year, number * 3 if letter else number, 1), "quarter" if letter else "month")
        first, _, last = text.partition("..")
        return cls("custom", date.fromisoformat(first), date.fromisoformat(last or first))

    @property
    def name(self) -> str:
        return {
            "week": f"{self.first:%G-W%V}",
            "month": f"{self.first:%Y-%m}",
            "quarter": f"{self.first.year}-Q{self.last.month // 3}",
        }.get(self.kind, f"{self.first}..{self.last}")

    @property
    def title(self) -> str:
        return {
            "week": f"the week of {self.first.day} {self.first:%B %Y}",
            "month": f"{self.first:%B %Y}",
            "quarter": f"Q{self.last.month // 3} {self.first.year}",
        }.get(self.kind, f"{self.first} to {self.last}")

    @property
    def length(self) -> timedelta:
        return self.last - self.first + DAY

    @property
    def days(self) -> list[date]:
        return [self.first + number * DAY for number in range(self.length.days)]

    def before(self) -> "Period":
        if self.kind == "custom":
            return Period(self.kind, self.first - self.length, self.first - DAY)
        return Period.around(self.first - DAY, self.kind)


def midnight(day: date, zone: tzinfo) -> datetime:
    """When the day begins in the zone, in the store's terms."""
    return datetime.combine(day, time(), zone).astimezone(UTC).replace(tzinfo=None)


def local_day(moment: datetime, zone: tzinfo) -> date:
    return moment.replace(tzinfo=UTC).astimezone(zone).date()
