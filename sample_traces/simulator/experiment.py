"""Many runs of one version of a workflow, as run logs. Its story is a support desk that answers tickets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from math import log, sqrt
from random import Random
from typing import Any, NamedTuple

from .rates import Tokens, price
from .runs import iso_millis
from .wire import Json

# Each step's usual tokens in and out, and its milliseconds, for one ticket.
STEPS = {
    "route": (900, 80, 900),
    "research": (5000, 500, 5000),
    "draft": (3000, 700, 6000),
    "review": (2000, 150, 1500),
}
TOOLS = ("lookup_order", "search_notes")
OBJECTIONS = ("missing_ticket_id", "too_long", "filler_words")
_MOST_REWRITES = 2


@dataclass(frozen=True)
class Version:
    name: str = "v1"
    start: datetime = datetime(2026, 11, 2, 9, 0, tzinfo=UTC)
    model: str | None = "claude-sonnet-4-6"
    spread: float = 0.25  # of a run's cost and of its time, as a share of the mean
    tickets: tuple[str, ...] = ("T-1",)
    tokens: Mapping[str, float] = field(default_factory=dict)  # factors, by step
    time: Mapping[str, float] = field(default_factory=dict)
    tool_failures: Mapping[str, float] = field(default_factory=dict)  # chances, by tool
    objections: Mapping[str, float] = field(default_factory=dict)  # chances in each check
    labels: Json = field(default_factory=dict)  # more fields for a run's first line


class Played(NamedTuple):
    lines: list[Json]
    cost_usd: Decimal
    duration_ms: int
    has_passed: bool


def simulate_version(version: Version, runs: int, seed: int = 0) -> Iterator[Played]:
    """One run every hour."""
    for number in range(runs):
        name = f"synthetic-{version.name}-{seed}-{number}"
        yield _Run(version, name, version.start + timedelta(hours=number)).play()


class _Run:
    def __init__(self, version: Version, run_id: str, start: datetime) -> None:
        self.version, self.run_id, self.start, self.random = version, run_id, start, Random(run_id)
        self.size, self.pace = self._factor(version.spread), self._factor(version.spread)
        self.lines: list[Json] = []
        self.ms, self.usd = 0, Decimal(0)

    def play(self) -> Played:
        self._log("run_start", workflow="support-desk", version=self.version.name, **self.version.labels)
        verdicts = []
        for step in STEPS:
            self._log("node_start", node=step)
            for ticket in self.version.tickets:
                self._call(step, ticket)
                for tool in TOOLS if step == "research" else ():
                    self._use(step, tool)
                verdicts += [self._review(step, ticket)] if step == "review" else []
            self._log("node_end", node=step)
        self._log("run_end", verdict="passed" if all(verdicts) else "needs_human")
        return Played(self.lines, self.usd, self.ms, all(verdicts))

    def _review(self, step: str, ticket: str) -> bool:
        for number in range(_MOST_REWRITES + 1):
            raised = [name for name, chance in self.version.objections.items() if self.random.random() < chance]
            self._log("gate", node=step, item=ticket, round=number, report=" | ".join(raised), **{"pass": not raised})
            if not raised:
                return True
            if number < _MOST_REWRITES:
                self._call(step, ticket)
        return False

    def _call(self, step: str, ticket: str) -> None:
        fresh, out, ms = STEPS[step]
        size = self.size * self._factor(0.05) * self.version.tokens.get(step, 1)
        tokens, model = Tokens(round(fresh * size), round(out * size)), self.version.model
        self.ms += (took := round(ms * self.pace * self._factor(0.05) * self.version.time.get(step, 1)))
        self.usd += price(model, tokens, self.start) if model else 0
        usage = {"input_tokens": tokens.input, "output_tokens": tokens.output}
        self._log("model_call", node=step, item=ticket, model=model, usage=usage, ms=took)

    def _use(self, step: str, tool: str) -> None:
        self.ms += (took := round(200 * self.pace * self._factor(0.3)))
        has_failed = self.random.random() < self.version.tool_failures.get(tool, 0)
        self._log(
            "tool_call", node=step, tool=tool, ms=took, **{"error": "TimeoutError: no answer"} if has_failed else {}
        )

    def _factor(self, spread: float) -> float:
        """Log-normal, with a mean of 1."""
        variance = log(1 + spread**2)
        return self.random.lognormvariate(-variance / 2, sqrt(variance))

    def _log(self, event: str, **fields: Any) -> None:
        at = iso_millis(self.start + timedelta(milliseconds=self.ms))
        self.lines.append({"ts": at, "run_id": self.run_id, "event": event, **fields})
