"""The TOML settings file. Prices are read apart from plans and discounts, so a mistake in a plan stops no load.

Building pydantic's models is slow, so a command imports this module only to parse a file.
"""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, tzinfo
from pathlib import Path

from burnline.errors import BurnlineError
from burnline.model import run_log
from burnline.model.period import Period
from burnline.model.zones import zone_named
from burnline.settings.file import mistake, read_sections, read_table, read_tables
from burnline.settings.tables import (
    CONDITIONS,
    AlertRule,
    Discount,
    Plan,
    Price,
    Retention,
    SignIn,
    Subscription,
    Times,
)

_ANY_TENANT = re.compile(r"https://(login|sts)\.[^/]+/(common|organizations)(/v2\.0)?$", re.IGNORECASE)  # Entra's


def read_alerts(path: Path, findings: Collection[str]) -> list[AlertRule]:
    rules = read_tables(path, "alert", AlertRule)
    for n, rule in enumerate(rules):
        if len(given := [key for key in CONDITIONS if getattr(rule, key) is not None]) != 1:
            has = f"has {' and '.join(given)}" if given else "has no condition"
            raise mistake(path, ("alert", n), f"{has}, and needs exactly one of {', '.join(CONDITIONS)}")
        if any(each.name == rule.name for each in rules[:n]):
            raise mistake(path, ("alert", n, "name"), "is that of an earlier alert")
        if rule.finding and rule.finding not in findings:
            raise mistake(path, ("alert", n, "finding"), f"must be one of {', '.join(findings)}")
        if rule.plan and not any(
            rule.covers(plan.agent, dict(plan.filters)) for plan in ReviewSettings.read(path).plans
        ):
            raise mistake(path, ("alert", n, "plan"), "has no [[plan]] to watch, with its agent and team")
    return rules


@dataclass(frozen=True)
class ReviewSettings:
    plans: list[Plan]
    discounts: list[Discount]  # of two that cover some spend, the later in this list applies

    @classmethod
    def read(cls, path: Path) -> "ReviewSettings":
        plans = read_tables(path, "plan", Plan)
        for n, plan in enumerate(plans):
            if any((each.period, each.filters) == (plan.period, plan.filters) for each in plans[:n]):
                raise mistake(path, ("plan", n, "period"), f"already has a plan for {plan.name}")
        discounts = read_tables(path, "discount", Discount)
        return cls(plans, sorted(discounts, key=lambda each: (len(each.limits), each.first_day or date.min)))

    def plans_for(self, period: Period) -> list[Plan]:
        """A plan for this very period wins over one for every period of its kind."""
        fitting = {p.filters: p for name in (period.kind, period.name) for p in self.plans if p.period == name}
        return sorted(fitting.values(), key=lambda plan: (len(plan.filters), plan.name))


def read_zone(path: Path) -> tzinfo | None:
    times = read_table(path, "times", Times)
    try:
        return zone_named(times.zone) if times else None
    except BurnlineError:
        raise mistake(path, ("times", "zone"), "must be a time zone, such as Europe/Berlin or UTC") from None


def read_sign_in(path: Path) -> SignIn | None:
    sign_in = read_table(path, "sign_in", SignIn)
    if sign_in and not sign_in.tenants and _ANY_TENANT.match(sign_in.issuer):
        cause = "is missing. That issuer signs in every organisation's accounts, so list your tenants' ids"
        raise mistake(path, ("sign_in", "tenants"), cause)
    return sign_in


def read_retention(path: Path) -> Retention | None:
    return read_table(path, "retention", Retention)


def read_prices(path: Path) -> list[Price]:
    return read_tables(path, "price", Price)


def read_subscriptions(path: Path) -> list[Subscription]:
    subscriptions = read_tables(path, "subscription", Subscription)
    for n, each in enumerate(subscriptions):
        if not (each.user or each.agent or each.tags):
            raise mistake(path, ("subscription", n), "needs a user, an agent or tags, to say whose spend it covers")
    return subscriptions


Names = dict[str, list[str]]  # the user's own, by ours


def read_run_log(path: Path) -> tuple[Names, Names]:
    """For fields, and for events."""

    def names(place: tuple[str, ...], table: object, known: tuple[str, ...]) -> Names:
        if not isinstance(table, dict):
            raise mistake(path, place, f"must be written as [{'.'.join(place)}], with one pair of brackets")
        found = {ours: theirs if isinstance(theirs, list) else [theirs] for ours, theirs in table.items()}
        for ours, theirs in found.items():
            if ours not in known:
                cause = f"is not a setting. Burnline's name goes first, and is one of {', '.join(known)}"
                raise mistake(path, (*place, ours), cause)
            if ours != "events" and not all(
                isinstance(each, str) and each.isprintable() and each.strip() for each in theirs
            ):
                raise mistake(
                    path, (*place, ours), 'must be your own name in quotes, such as "job.id", or a list of them'
                )
        return {ours: [each.strip() for each in theirs] for ours, theirs in found.items() if ours != "events"}

    given = read_sections(path).get("run_log", {})
    fields = names(("run_log",), given, (*run_log.FIELDS, "events"))
    return fields, names(("run_log", "events"), given.get("events", {}), run_log.EVENTS)


def digests(path: Path) -> dict[str, str]:
    """Of the prices with the subscriptions, and of a run log's names. Nothing else changes them."""
    prices = [*read_prices(path), *read_subscriptions(path)]
    parts = {"overrides": prices, "names": [each for each in enumerate(read_run_log(path)) if each[1]]}
    return {key: hashlib.sha256(repr(part).encode()).hexdigest() if part else "" for key, part in parts.items()}
