"""What to do about a period's spend: the replayed levers that are worth pulling, and how to check them."""

from decimal import Decimal
from typing import NamedTuple

from burnline.model.period import DAY, Period
from burnline.present.across.review import levers as words
from burnline.present.across.review.tabs import Place
from burnline.present.phrases import clip, percent, plural
from burnline.present.tables import Column, Link, Table
from burnline.queries.across.review.savings import Saving
from burnline.queries.across.review.scope import NOT_SET, WITHIN_A_RUN

MOST_ACTIONS = 3
# An action has to be worth a person's time: a dollar, and either a fiftieth of its agent's cost or a hundred dollars.
_LEAST_USD, _LEAST_SHARE, _ENOUGH_USD = Decimal(1), Decimal("0.02"), Decimal(100)
_DAYS_TO_CHECK = 28
NO_ACTION = "No change that Burnline can replay would have saved enough to be worth making."


class Action(NamedTuple):
    title: str
    owner: str
    usd: Decimal
    is_estimate: bool
    basis: str
    setting: str
    links: list[tuple[str, Link]]


def actions(savings: list[Saving], place: Place) -> list[Action]:
    """One cache lifetime for an agent at most, and nothing that would have lost a result."""
    best: dict[tuple[str, str], Action] = {}
    for each in savings:
        (name,) = each.levers.chosen
        is_worth_it = each.usd >= min(max(_LEAST_USD, _LEAST_SHARE * each.owner.usd), _ENOUGH_USD)
        if is_worth_it and not each.lost_passes and (setting := words.setting(each.levers, name, each.owner.platform)):
            best.setdefault((each.owner.name, name + (each.levers.tool or "")), _action(each, name, setting, place))
    return list(best.values())[:MOST_ACTIONS]


def _action(saving: Saving, name: str, setting: str, place: Place) -> Action:
    costlier = f", net of {saving.costlier:,} that would cost more" if saving.costlier else ""
    basis = f"{percent(saving.usd / saving.owner.usd)} of its cost, in {plural(saving.cheaper, 'run')}{costlier}."
    basis += f" Assumes that {words.ASSUMES[name]}." if name in words.ASSUMES else ""
    links = [
        ("See the replay", replay_link(saving, place)),
        ("Check later whether it worked", _check_link(saving, place)),
    ]
    return Action(
        words.title(saving.levers, name), _owner(saving), saving.usd, saving.levers.is_estimate, basis, setting, links
    )


def _owner(saving: Saving) -> str:
    return "runs with no agent" if saving.owner.name == NOT_SET else clip(saving.owner.name, 40)


def replay_link(saving: Saving, place: Place) -> Link:
    return place.link("what_if", runs_of=saving.owner.name, **words.as_parameters(saving.levers))


def _check_link(saving: Saving, place: Place) -> Link:
    """This period's runs against those of the coming weeks."""
    scope = place.scope
    filters = [each for each in scope.only(saving.owner.key, saving.owner.name).filters if each[0] not in WITHIN_A_RUN]
    before = Period("custom", scope.period.first, scope.today) if scope.is_under_way else scope.period
    after = Period("custom", scope.today + DAY, scope.today + _DAYS_TO_CHECK * DAY)
    return Link(
        "comparison", {"a": before.name, "b": after.name, "filter": ["=".join(each) for each in sorted(filters)]}
    )


def actions_note(has_actions: bool, has_unpriced: bool) -> str:
    note = (
        "Each change is replayed alone on this period's runs, so the savings do not add up."
        if has_actions
        else NO_ACTION
    )
    return note + " Calls with no price are left out." * has_unpriced


def saving_table(savings: list[Saving], place: Place) -> Table:
    rows = [
        {
            "name": words.title(each.levers, name := each.levers.chosen[0]),
            "note": words.setting(each.levers, name, each.owner.platform) or "This platform has no setting for it.",
            "owner": _owner(each),
            "basis": "estimate" if each.levers.is_estimate else "replay",
            "is_estimate": each.levers.is_estimate,
            "lost": f"loses {plural(each.lost_passes, 'pass', 'passes')}" if each.lost_passes else "",
            "cheaper": each.cheaper,
            "costlier": each.costlier,
            "usd": each.usd,
            "link": replay_link(each, place),
        }
        for each in savings
    ]
    columns = (
        Column("name", "One change at a time", "name"),
        Column("owner", "In"),
        Column("basis", "Basis", detail="lost"),
        Column("cheaper", "Runs cheaper", "count"),
        Column("costlier", "Runs costlier", "count"),
        Column("usd", "Net saving", "usd"),
    )
    return Table(columns, rows, "No change would have changed the cost of these runs by a cent.")
