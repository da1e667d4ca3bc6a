"""Two months of synthetic sessions from several teams, with one planted cause for a rise in cost.

At the start of the second month, search-indexer goes to version 2, which never reads its cache.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from random import Random

from .simulator import Advisor, Fault, Outcome, SessionPlan, Subagent, json_lines, simulate_session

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

SETTINGS = """\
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
percent = 12
"""


def last_day_shown(today: date) -> date:
    """Early in a month there is too little of it to review, so the two before it stand in."""
    return today if today.day >= _ENOUGH_DAYS_TO_SHOW else today.replace(day=1) - timedelta(days=1)


def history(now: datetime) -> Iterator[str]:
    """A recording of each session up to `now`."""
    last = last_day_shown(now.date())
    second_month = last.replace(day=1)
    day = (second_month - timedelta(days=1)).replace(day=1)
    while day <= last:
        for team, usual in _AGENTS.items():
            # The same day of both months gets the same work, so that only the planted change shows.
            random = Random(f"{team} {day.day}")
            plan = _varied(usual, team, day, random)
            if usual.agent_name == _CHANGED_AGENT and day >= second_month:
                plan = replace(plan, agent_version=2, cache="never_read")
            if random.random() < 0.8 and plan.start + timedelta(hours=1) < now:
                yield json_lines(simulate_session(plan, Random(f"{team} {day}").getrandbits(32)).recording())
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
