"""Reading the TOML settings file so that a mistake is reported with its key and cause."""

import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from burnline.errors import BurnlineError

SECTIONS = ("price", "plan", "discount")


@dataclass(frozen=True)
class SettingsFile:
    """One table of the file, which knows its own place in it."""

    path: Path
    values: dict[str, Any]
    place: str = ""

    @classmethod
    def read(cls, path: Path) -> "SettingsFile":
        try:
            values = tomllib.loads(path.read_text(encoding="utf-8-sig"), parse_float=Decimal)
        except FileNotFoundError:
            values = {}
        except (OSError, ValueError) as error:
            raise BurnlineError(f"The settings file {path} cannot be read: {error}.") from error
        settings = cls(path, values)
        settings.allow_only(SECTIONS)
        return settings

    def mistake(self, key: str, cause: str) -> BurnlineError:
        return BurnlineError(f"{self.path}: {self.place}{key} {cause}.")

    def allow_only(self, keys: Collection[str]) -> None:
        for key in self.values:
            if key not in keys:
                raise self.mistake(key, f"is not a setting; the ones here are {', '.join(keys)}")

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self.values:
                raise self.mistake(key, "is missing")

    def tables(self, key: str) -> list["SettingsFile"]:
        entries = self.values.get(key, [])
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise self.mistake(key, f"must be written as [[{key}]], with two pairs of brackets")
        return [SettingsFile(self.path, entry, f"{key}[{n}].") for n, entry in enumerate(entries, 1)]

    def table(self, key: str) -> "SettingsFile | None":
        if key not in self.values:
            return None
        if not isinstance(self.values[key], dict):
            raise self.mistake(key, "must be a table, such as { name = 1 }")
        return SettingsFile(self.path, self.values[key], f"{self.place}{key}.")

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        if value is not None and not (isinstance(value, str) and value.strip()):
            raise self.mistake(key, f"must be text in quotes, not {value!r}")
        return value.strip() if value else None

    def number(self, key: str, most: int) -> Decimal | None:
        if key not in self.values:
            return None
        value = self.values[key]
        try:
            number = Decimal(str(value))
            if 0 <= number <= most:
                return number
        except ArithmeticError:
            pass
        raise self.mistake(key, f"must be a plain number from 0 to {most:,}, not {str(value)!r}")

    def days(self) -> tuple[date | None, date | None]:
        """The first and last day on which the table applies."""
        first, last = self._day("from"), self._day("until")
        if first and last and last < first:
            raise self.mistake("until", f"is before its `from` date, {first}")
        return first, last

    def _day(self, key: str) -> date | None:
        value = self.values.get(key)
        if value is None or (isinstance(value, date) and not isinstance(value, datetime)):
            return value
        try:
            return date.fromisoformat(str(value))
        except ValueError:
            raise self.mistake(key, f"must be a date such as 2026-11-01, not {str(value)!r}") from None
