"""The trace model. Readers produce it, and nothing after them asks which format it came from.

A stop reason, a mark's label and a gap's names may hold the quotes of present/quotes.py.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

from burnline.model.content import NAME
from burnline.model.gaps import Gap
from burnline.model.repairs import Repair

ROOT = "root"
TITLE_TAG = "title"  # the user's tag of this name renames a trace
COMMIT_TAG = "git_sha"
# A long model call or tool run is silent for a while too.
QUIET_AFTER = timedelta(minutes=3)

# `open` has no recorded end: it is still running, or it crashed. `stopped` ended with no verdict.
Status = Literal["open", "waiting", "paused", "stopped", "completed", "needs_human", "failed"]
NodeKind = Literal["session", "run", "thread", "advisor", "grader", "workflow_run", "phase", "step", "worker"]
Category = Literal["agent", "advisor", "grader", "unattributed"]
EventKind = Literal[
    "object", "message", "reply", "thinking", "model_start", "model_end", "tool_use", "tool_result", "confirmation",
    "status", "gate", "error", "other", "unread",
]  # fmt: skip
MarkKind = Literal[
    "pause", "retry", "error", "interrupt", "compaction", "gate", "work", "handoff", "clamp", "open_call", "user"
]
Exit = Literal["passed", "no_progress", "rounds_spent", "no_rewriter", "rubric_unfit", "interrupted"]

SEVERITIES = ("error", "warning", "info")  # of a finding, the gravest first
TOKEN_CLASSES = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


@dataclass(frozen=True, slots=True)
class Usage:
    """The four token classes do not overlap. 1-hour writes are a part of the cache writes."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int | None = None
    bare_tokens: int = 0  # input and output together, with no split
    web_searches: int = 0
    unknown: tuple[str, ...] = ()  # the counts that were missing or unreadable, and stand here as 0

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def classes(self) -> tuple[int, int, int, int]:
        return self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens

    @property
    def total_tokens(self) -> int:
        return sum(self.classes) + self.bare_tokens

    def plus(self, other: "Usage") -> "Usage":
        return self._combined(other, 1)

    def minus(self, other: "Usage") -> "Usage":
        """What is left of each count, never below zero."""
        return self._combined(other, -1)

    def counts_less_than(self, other: "Usage") -> bool:
        return any(mine < theirs for mine, theirs in zip(self.classes, other.classes, strict=True))

    def _combined(self, other: "Usage", sign: int) -> "Usage":
        def count(name: str) -> int:
            return max(int(getattr(self, name) or 0) + sign * int(getattr(other, name) or 0), 0)

        writes = count("cache_write_tokens")
        return Usage(
            count("input_tokens"),
            count("output_tokens"),
            count("cache_read_tokens"),
            writes,
            min(count("cache_write_1h_tokens"), writes),
            count("bare_tokens"),
            count("web_searches"),
            self.unknown,
        )


@dataclass(frozen=True, slots=True)
class Served:
    """The model that serves a call, or a node's calls from `since` on, and all else that sets their price."""

    model: str | None
    speed: str | None = None
    geo: str | None = None
    service_tier: str | None = None
    provider: str | None = None
    since: datetime = datetime.min


@dataclass(frozen=True, slots=True)
class Metered:
    """A usage object as usage.sql reads it."""

    usage: Usage | None  # None where it counts nothing at all, as opposed to counting zero
    served: Served
    type: str | None = None  # of a pass


@dataclass(slots=True)
class Node:
    node_id: str
    parent_id: str | None
    kind: NodeKind
    name: str
    status: Status | None = None
    served: list[Served] = field(default_factory=list)
    started_at: datetime | None = None
    ended_at: datetime | None = None
    duration_ms: float | None = None
    is_timed: bool = True  # false where the times are only good enough to draw it
    is_unrecorded: bool = False  # it used tokens, and the recording shows none of them
    is_short: bool = False  # it may have used more than the recording shows
    is_guest: bool = False  # it is from a second format that uses the trace's id, so no reported total covers it
    repairs: dict[Repair, str] = field(default_factory=dict)  # each with any detail for its words
    agent: str | None = None  # what it has in common with others of its sort, if that is not its recorded name
    is_unnamed: bool = False  # its name is a default, which says nothing of its work
    number: int | None = None  # among those of its name
    label: str | None = None  # says more than its name, and is content
    stand_in: str | None = None  # what to call it without content, where its name is content whatever its shape
    plain_number: int | None = None  # among those of its plain name

    @property
    def distinct_name(self) -> str:
        return f"{self.name} #{self.number}" if self.number else self.name

    @property
    def has_plain_name(self) -> bool:
        return self.stand_in is None and NAME.fits(self.name)

    @property
    def plain_name(self) -> str:
        """Its name if that is usage, and else a word for what it is."""
        if self.has_plain_name:
            return self.name
        return self.stand_in if self.stand_in and NAME.fits(self.stand_in) else self.kind.replace("_", " ")

    @property
    def plain_distinct_name(self) -> str:
        number = self.number if self.has_plain_name else self.plain_number
        return f"{self.plain_name} #{number}" if number else self.plain_name


@dataclass(slots=True)
class Spend:
    """A model call, or with `is_call` false a total for calls that were not recorded one by one."""

    node_id: str
    usage: Usage | None
    spent_at: datetime | None
    seq: int | None = None
    is_call: bool = False
    calls: int | None = None
    served: Served | None = None
    category: Category | None = None
    started_at: datetime | None = None
    duration_ms: float | None = None
    is_error: bool | None = False  # None where the record does not show that a model answered
    is_final: bool = True
    is_covered: bool = False  # a total further up holds whatever its own counts lack
    refusal: str | None = None  # its category, "none" if it has none, or "unknown"
    context_tokens: int | None = None  # where that is not simply the prompt's tokens
    most_context_tokens: int | None = None  # of the calls that a total stands for
    item: str | None = None
    round: int | None = None
    note: Repair | None = None
    stated_usd: dict[str, str] | None = None  # by the names of the rates, for usage that we have priced before
    error_type: str | None = None
    error_message: str | None = None


@dataclass(slots=True)
class ToolCall:
    node_id: str
    name: str | None
    seq: int
    started_at: datetime | None
    ended_at: datetime | None = None
    result_seq: int | None = None
    is_error: bool | None = None
    input_digest: int | None = None
    result_digest: int | None = None
    waits_for: Literal["person", "client", "thread"] | None = None
    wait_ended_at: datetime | None = None
    result_size: int | None = None  # in characters
    error_type: str | None = None
    error_message: str | None = None


@dataclass(frozen=True, slots=True)
class NodeTotal:
    """A node's cumulative usage. It checks the node's calls and supplies what they lack."""

    node_id: str
    usage: Usage
    as_of: datetime
    spent_at: datetime | None
    adds_tokens: bool = True


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The whole trace's cumulative usage and list cost, as the platform reported them."""

    taken_at: datetime
    seq: int
    usage: Usage | None
    reported_usd: Decimal | None
    running_seconds: Decimal | None = None

    @property
    def dated(self) -> datetime | None:
        """A total in a recording with no times at all is taken at datetime.max, so that it covers everything."""
        return None if self.taken_at == datetime.max else self.taken_at


@dataclass(frozen=True, slots=True)
class Cap:
    set_at: datetime | None
    usd: Decimal | None  # None once the cap is removed


@dataclass(slots=True)
class Mark:
    """A moment or a stretch of time on a node. A stretch that is still open has no end."""

    node_id: str
    kind: MarkKind
    started_at: datetime | None
    ended_at: datetime | None
    seq: int | None
    label: str | None = None
    peer_id: str | None = None
    is_guessed: bool = False  # its start is only the earliest that it could have been


@dataclass(slots=True)
class Item:
    item: str
    title: str | None = None
    category: str | None = None
    handler: str | None = None
    gate_rounds: int = 0
    stop: str | None = None
    status: Literal["pass", "needs_human", "drafted"] = "drafted"
    exit: Exit | None = None
    is_inferred: bool = False
    short_name: str | None = None  # where its id means nothing to people. Unlike its title, it quotes no prompt


@dataclass(slots=True)
class Round:
    """One check. Its cost is the work tagged with its item and round, and all work since `attempt_from`."""

    item: str
    round: int
    passed: bool | None
    report: str | None
    objections: list[str]
    node_id: str
    seq: int
    checked_at: datetime | None
    attempt_from: datetime | None = None
    is_check_unreported: bool = False


@dataclass(slots=True)
class Trace:
    trace_id: str
    title: str | None = None
    stop_reason: str | None = None
    agent: str | None = None
    agent_version: str | None = None
    workflow: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    plain_title: str | None = None  # which holds no content
    nodes: dict[str, Node] = field(default_factory=dict)
    placements: dict[str, str] = field(default_factory=dict)  # an event's node_key -> node_id
    spend: list[Spend] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    totals: list[NodeTotal] = field(default_factory=list)
    snapshots: list[Snapshot] = field(default_factory=list)
    caps: list[Cap] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)
    client_total: Snapshot | None = None  # a client's own estimate, which is compared with ours and never rules
    covered_calls: list[int] = field(default_factory=list)  # the `seq` of calls whose missing counts a total holds
    repeats: set[int] = field(default_factory=set)  # the `seq` of records whose counts others are known to hold
    gaps: list[Gap] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)  # by `seq`: what in a record could not be used
    price_notes: list[str] = field(default_factory=list)
    charges: list[dict[str, Any]] = field(default_factory=list)  # rows of _charges that were worked out before
    is_confirmed: bool = False  # its charges hold the cost of whatever its nodes lack
    is_end_inferred: bool = False  # no record says that it ended, so it may have crashed between two steps
    is_witness: bool = False  # it tells of calls that another format may record more fully under the same id

    @property
    def root(self) -> Node:
        return self.nodes[ROOT]

    def add(self, node: Node) -> Node:
        """The node with this id: the one that is there already, else this one."""
        return self.nodes.setdefault(node.node_id, node)


@dataclass(frozen=True, slots=True)
class Event:
    """A record that a format's SQL has handed to its Python reader."""

    seq: int
    event_id: str
    feed: str | None
    node_key: str
    at: datetime | None
    type: str
    data: dict[str, Any]
    source: str | None = None
    metered: Metered | None = None
    passes: tuple[Metered, ...] = ()  # the parts of its usage, such as an advisor's or each model's

    @property
    def usage(self) -> Usage | None:
        return self.metered.usage if self.metered else None


@dataclass(frozen=True, slots=True)
class Activity:
    """All the events under one node key, those not handed to the reader included."""

    first_at: datetime | None
    last_at: datetime | None
    has_own_feed: bool
    model_calls: int
    answered_at: datetime | None  # when a model call last succeeded
    has_replies: bool  # the model said or did something, whether or not its calls are recorded
    has_unread_lines: bool  # in a file that its events came from
    prompt: str | None  # how the first one starts
    source: str | None  # of that prompt
