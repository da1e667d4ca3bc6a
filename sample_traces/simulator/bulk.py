"""Large recordings for benchmarks, stamped out of a few dozen simulated sessions."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

from .plan import Advisor, Fault, Outcome, SessionPlan, Subagent
from .rates import Tokens
from .session import SessionTruth, simulate_session
from .wire import ID_ALPHABET, json_lines

# No price changes within these days, so a copy costs what its template does.
_FIRST_DAY, _DAYS = date(2026, 10, 12), 61
_TAG = "@@@@@@@@"
_ID_START = re.compile(rf"\b(sevt|sthr|sesn|outc|wrun|wrph)_01\w{{{len(_TAG)}}}")
_AGENTS = (
    ("upgrade-lead", "claude-opus-5-5"),
    ("bug-fixer", "claude-sonnet-5-5"),
    ("code-reviewer", "claude-sonnet-5"),
    ("test-writer", "claude-haiku-4-5"),
    ("release-manager", "claude-opus-5"),
)
_TEAMS = ("payments", "platform", "growth", "data")


@dataclass
class BulkTotals:
    sessions: int = 0
    lines: int = 0  # with the objects, and the events that are on two feeds
    events: int = 0  # distinct ids
    bytes: int = 0
    model_calls: int = 0
    tool_calls: int = 0
    tokens: Tokens = Tokens()  # noqa: RUF009 (frozen)
    cost_usd: Decimal = Decimal(0)
    advisor_usd: Decimal = Decimal(0)


def write_bulk(path: Path, events: int, seed: int = 0, *, templates: int = 36) -> BulkTotals:
    """Write whole sessions of about 1,000 events until the file holds at least `events`."""
    rng = Random(seed)
    made: list[tuple[str, int, SessionTruth]] = []
    totals = BulkTotals()
    with path.open("wb") as file:
        while totals.events < events:
            index = totals.sessions % templates
            if index == len(made):
                made.append(_template(index, rng))
            text, lines, truth = made[index]
            tag = "".join(rng.choices(ID_ALPHABET, k=len(_TAG)))
            day = _FIRST_DAY + timedelta(days=rng.randrange(_DAYS))
            text = text.replace(_TAG, tag).replace(f"{_FIRST_DAY}T", f"{day}T")
            # Copies with the very same text would compress better than real traces do.
            text = text.replace("shop/", f"{tag[:4].lower()}/").replace("=value", f"={tag[3:]}")
            totals.bytes += file.write(text.encode())
            totals.sessions += 1
            totals.lines += lines
            totals.events += truth.events
            totals.model_calls += truth.model_calls
            totals.tool_calls += truth.tool_calls
            totals.tokens += truth.tokens
            totals.cost_usd += truth.cost_usd
            totals.advisor_usd += truth.advisor_usd
    return totals


def _template(index: int, rng: Random) -> tuple[str, int, SessionTruth]:
    name, model = _AGENTS[index % len(_AGENTS)]
    midnight = datetime(_FIRST_DAY.year, _FIRST_DAY.month, _FIRST_DAY.day, tzinfo=UTC)
    verdict = rng.choice(("satisfied", "satisfied", "max_iterations_reached"))
    plan = SessionPlan(
        # Early enough to end on the same day, which lets one replacement move the date.
        start=midnight + timedelta(seconds=rng.randrange(19 * 3600)),
        title=f"Synthetic {name} job {_TAG}",
        agent_name=name,
        agent_version=rng.randint(1, 3),
        metadata={"synthetic": "true", "team": _TEAMS[index % len(_TEAMS)]},
        model=model,
        turns=4,
        calls=rng.randint(32, 44),
        scale=rng.uniform(0.4, 1.0),
        output_lines=22,
        subagents=(Subagent("code-scout", "claude-haiku-4-5", 32), Subagent("test-runner", None, 32)),
        advisor=Advisor("claude-fable-5-1", spans="always") if index % 3 == 0 else None,
        outcome=Outcome(("needs_revision", verdict)) if index % 2 == 0 else None,
        faults=frozenset({rng.choice((Fault.TOOL_LOOP, Fault.RETRIED_ERROR))} if index % 7 == 3 else ()),
    )
    simulated = simulate_session(plan, rng.getrandbits(32))
    recording = simulated.recording()
    return _ID_START.sub(rf"\1_01{_TAG}", json_lines(recording)), len(recording), simulated.truth
