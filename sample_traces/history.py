"""Two months of synthetic sessions from several teams, with one planted cause for a rise in cost.

At the start of the second month, search-indexer goes to version 2, which never reads its cache.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from random import Random

from .simulator import (
    Advisor,
    Billed,
    Fault,
    Outcome,
    SessionPlan,
    SimulatedSession,
    Subagent,
    bill_for,
    simulate_session,
)

_ENOUGH_DAYS_TO_SHOW = 10
_CHANGED_AGENT = "search-indexer"
_RESULTS = (
    ("satisfied",),
    ("satisfied",),
    ("needs_revision", "satisfied"),
    ("needs_revision", "needs_revision", "satisfied"),
    ("needs_revision", "needs_revision", "max_iterations_reached"),
)
_AGENTS = {
    "search": SessionPlan(agent_name=_CHANGED_AGENT, model="claude-opus-5-5", calls=7, web_searches=2),
    "payments": SessionPlan(agent_name="refund-auditor", model="claude-opus-5", advisor=Advisor("claude-fable-5-1", 1)),
    "platform": SessionPlan(
        agent_name="upgrade-lead", agent_version=3, subagents=(Subagent("scout", "claude-haiku-4-5", 3),)
    ),
    "support": SessionPlan(agent_name="ticket-triager", model="claude-sonnet-5"),
}

DISCOUNT_PERCENT = 12
SETTINGS = f"""\
# Synthetic plans, for the demo store.
[[plan]]
period = "month"
usd = 220

[[plan]]
period = "month"
team = "search"
usd = 80

[[plan]]
period = "month"
team = "payments"
usd = 75

[[discount]]
percent = {DISCOUNT_PERCENT}
"""


def last_day_shown(today: date) -> date:
    """Early in a month there is too little of it to review, so the two before it stand in."""
    return today if today.day >= _ENOUGH_DAYS_TO_SHOW else today.replace(day=1) - timedelta(days=1)


def first_day_shown(today: date) -> date:
    return (last_day_shown(today).replace(day=1) - timedelta(days=1)).replace(day=1)


def bill(recorded: list[SimulatedSession], now: datetime) -> list[Billed]:
    """Up to yesterday. It also has a session of every ninth day that nobody recorded, and some use outside sessions."""
    days = sorted({each.truth.charges[0].at.date() for each in recorded})
    missed = (
        simulate_session(_varied(_AGENTS["payments"], "payments", day, Random(str(day))), day.toordinal())
        for day in days[4::9]
    )
    outside = [Billed(day, "claude-haiku-4-5", "tokens", None, Decimal(20 + day.day) / 100) for day in days]
    return [line for line in (*bill_for([*recorded, *missed]), *outside) if line.day < now.date()]


def history(now: datetime) -> Iterator[SimulatedSession]:
    """Each session up to `now`."""
    day, last = first_day_shown(now.date()), last_day_shown(now.date())
    second_month = last.replace(day=1)
    while day <= last:
        for team, usual in _AGENTS.items():
            # The same day of both months gets the same work, so that only the planted change shows.
            random = Random(f"{team} {day.day}")
            plan = _varied(usual, team, day, random)
            if usual.agent_name == _CHANGED_AGENT and day >= second_month:
                plan = replace(plan, agent_version=2, cache="never_read")
            if random.random() < 0.8 and plan.start + timedelta(hours=1) < now:
                yield simulate_session(plan, Random(f"{team} {day}").getrandbits(32))
        day += timedelta(days=1)


def _varied(usual: SessionPlan, team: str, day: date, random: Random) -> SessionPlan:
    return replace(
        usual,
        start=datetime.combine(day, time(), UTC) + timedelta(minutes=random.randrange(24 * 60)),
        title=f"{usual.agent_name}, {day} (synthetic)",
        metadata={"synthetic": "history", "team": team},
        turns=1,
        scale=random.uniform(2, 6),
        output_lines=1,
        outcome=Outcome(random.choice(_RESULTS), revision_calls=2),
        faults=frozenset({Fault.TOOL_LOOP} if random.random() < 0.1 else ()),
    )
