"""Plans and discounts, from the settings file."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path

from burnline.errors import BurnlineError
from burnline.model.period import KINDS, Period
from burnline.present.phrases import money
from burnline.settings import SettingsFile

_BASES = ("list", "discounted")


@dataclass(frozen=True)
class Plan:
    period: str  # a period's name, or a kind for every period of that kind
    usd: Decimal
    filters: frozenset[tuple[str, str]]
    is_discounted: bool

    @property
    def name(self) -> str:
        return ", ".join(f"{key} {value}" for key, value in sorted(self.filters)) or "Overall"

    @property
    def amount(self) -> str:
        return money(self.usd) + (" after discount" if self.is_discounted else "")


@dataclass(frozen=True)
class Discount:
    percent: Decimal
    first_day: date | None
    last_day: date | None


@dataclass(frozen=True)
class ReviewSettings:
    plans: list[Plan]
    discounts: list[Discount]

    @classmethod
    def read(cls, path: Path) -> "ReviewSettings":
        settings = SettingsFile.read(path)
        plans: dict[object, Plan] = {}
        for table in settings.tables("plan"):
            plan = _plan(table)
            if plans.setdefault((plan.period, plan.filters), plan) is not plan:
                raise table.mistake("period", f"already has a plan for {plan.name}")
        discounts = [_discount(table) for table in settings.tables("discount")]
        return cls(list(plans.values()), sorted(discounts, key=lambda each: each.first_day or date.min))

    def plans_for(self, period: Period) -> list[Plan]:
        """A plan for this very period wins over one for every period of its kind."""
        fitting = {p.filters: p for name in (period.kind, period.name) for p in self.plans if p.period == name}
        return sorted(fitting.values(), key=lambda plan: (len(plan.filters), plan.name))

    def share_paid(self, day: date) -> Decimal:
        """Of two discounts that cover a day, the one that came into force last applies."""
        covering = [each for each in self.discounts if (each.first_day or day) <= day <= (each.last_day or day)]
        return 1 - covering[-1].percent / 100 if covering else Decimal(1)


def _plan(table: SettingsFile) -> Plan:
    table.allow_only(("period", "usd", "team", "agent", "basis"))
    table.require("period", "usd")
    period, basis = (table.text("period") or "").lower(), table.text("basis") or "list"
    try:
        period = period if period in KINDS[:3] else Period.named(period, date.min).name
    except BurnlineError as error:
        raise table.mistake("period", f"is wrong: {str(error).rstrip('.')}") from None
    if basis not in _BASES:
        raise table.mistake("basis", f'must be "list" or "discounted", not {basis!r}')
    filters = frozenset((key, value) for key in ("team", "agent") if (value := table.text(key)))
    return Plan(period, table.number("usd", 10**10) or Decimal(0), filters, basis == "discounted")


def _discount(table: SettingsFile) -> Discount:
    table.allow_only(("percent", "from", "until"))
    table.require("percent")
    return Discount(table.number("percent", 100) or Decimal(0), *table.days())
