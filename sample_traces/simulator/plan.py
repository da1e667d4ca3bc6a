"""What a simulated session should contain."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Literal


class Fault(StrEnum):
    """Something that goes wrong, or waits, once. It hits the primary thread unless noted."""

    TOOL_LOOP = "tool_loop"  # the first subagent, if there is one
    CACHE_GAP = "cache_gap"
    CONTEXT_GROWTH = "context_growth"
    RETRIED_ERROR = "retried_error"
    FAILED_THREAD = "failed_thread"  # a thread in the workflow's last phase
    STRAGGLER = "straggler"  # a thread in the workflow's widest phase
    SLOW_CONFIRMATION = "slow_confirmation"  # the last subagent, if there is one
    CUSTOM_TOOL = "custom_tool"
    INTERRUPT = "interrupt"
    TERMINAL_ERROR = "terminal_error"  # ends the session before any grading


@dataclass(frozen=True)
class Subagent:
    name: str
    model: str | None = None  # None makes it inline, so it runs on the session's model
    calls: int = 6
    task: str = "Check your part of the upgrade and report what has to change."


@dataclass(frozen=True)
class Advisor:
    model: str = "claude-opus-5-5"
    consultations: int = 2
    # Nobody has published an advisor's own feed, so both readings are on offer.
    # "mixed" gives spans to the first consultation, only a total to the second, and so on.
    spans: Literal["always", "never", "mixed"] = "mixed"
    redact_every: int = 3  # 0 redacts nothing


@dataclass(frozen=True)
class Phase:
    name: str
    threads: int = 3
    calls: int = 3  # per thread; each call makes about four events
    model: str | None = None  # None runs inline agents on the session's model


@dataclass(frozen=True)
class Workflow:
    name: str = "migrate-packages"
    phases: tuple[Phase, ...] = (Phase("Migrate"), Phase("Verify"))
    concurrency: int = 64


@dataclass(frozen=True)
class Outcome:
    """Defined at the start of the last turn, and graded once for each entry of `results`."""

    results: tuple[str, ...] = ("needs_revision", "satisfied")
    usage_reported: bool = True  # False writes zeros; the tokens still count in session.usage
    revision_calls: int = 4
    description: str = "The upgrade is ready to merge."


@dataclass(frozen=True)
class SessionPlan:
    """The defaults give a small, healthy, single-agent session."""

    start: datetime = datetime(2026, 11, 10, 9, 0, tzinfo=UTC)
    title: str = "Synthetic session"
    agent_name: str = "upgrade-lead"
    agent_version: int = 1
    metadata: Mapping[str, str] = field(default_factory=lambda: {"synthetic": "true"})
    model: str = "claude-sonnet-5-5"
    turns: int = 2
    calls: int = 4  # of the primary, per turn; delegation and faults add their own
    scale: float = 1.0  # multiplies context and output sizes
    output_lines: int = 2  # how much text a tool result carries; it has no effect on tokens
    cache: Literal["normal", "never_read"] = "normal"
    cache_1h: bool = False  # the primary writes 1-hour entries; other threads keep to 5 minutes
    web_searches: int = 0
    # None picks "multiagent_20261001" if the session has any child thread.
    multiagent: Literal["coordinator", "multiagent_20261001"] | None = None
    subagents: tuple[Subagent, ...] = ()
    advisor: Advisor | None = None
    workflow: Workflow | None = None
    outcome: Outcome | None = None
    # At a pause the cap is raised to the next one above the spend. With none left, the session stays paused.
    caps_cents: tuple[int, ...] = ()
    faults: frozenset[Fault] = frozenset()

    def __post_init__(self) -> None:
        if self.start.utcoffset() is None:
            raise ValueError("start needs a time zone")
        if self.turns < 1 or self.calls < 1 or self.scale <= 0:
            raise ValueError("turns, calls and scale must be positive")
        if self.faults & {Fault.FAILED_THREAD, Fault.STRAGGLER} and not self.workflow:
            raise ValueError("a failed thread or a straggler needs a workflow")
        inline = any(subagent.model is None for subagent in self.subagents)
        if self.multiagent == "coordinator" and (inline or self.workflow):
            raise ValueError("a coordinator has neither inline agents nor workflows")
        if self.outcome and set(self.outcome.results[:-1]) - {"needs_revision"}:
            raise ValueError("only needs_revision is followed by another round")
