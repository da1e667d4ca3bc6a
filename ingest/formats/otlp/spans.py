"""A span as the readers see it, and how spans nest."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from burnline.model.content import NAME
from burnline.model.failures import failure
from burnline.model.repairs import Repair
from burnline.model.trace import COMMIT_TAG, Event, Mark, MarkKind, Served, Spend, ToolCall, Trace, Usage
from burnline.present.quotes import error_words
from ingest.formats.otlp.tiers import tier_costing
from ingest.formats.values import parsed, text

_TAGS = {
    "service.name": "service",
    "deployment.environment.name": "environment",
    "deployment.environment": "environment",
    "vcs.ref.head.revision": COMMIT_TAG,
}


class Span:
    """`facts` is the event's detail, as events.sql gives it."""

    __slots__ = ("ended_at", "event", "facts", "key", "parent", "role", "seq", "started_at", "usage")

    def __init__(self, event: Event) -> None:
        self.event, self.facts, self.seq, self.key = event, event.data, event.seq, event.node_key
        self.role: str | None = event.data.get("role")
        self.parent: Span | None = None
        self.started_at: datetime | None = event.at
        self.ended_at = event.at and event.at + timedelta(milliseconds=max(event.data.get("ms", 0), 0))
        # Instrumentations write zeros for a stream whose usage they did not see.
        self.usage: Usage | None = event.usage if event.usage and event.usage.total_tokens else None

    @property
    def error(self) -> str | None:
        if "error" not in self.facts:
            return None
        is_platforms = self.facts["title"] == "claude_code.api_error"
        return error_words(self.facts["error"] or "error", self.facts.get("error_type"), is_platforms)

    @property
    def failure(self) -> tuple[str | None, str | None]:
        return failure(self.facts.get("error_type"), self.facts.get("error"))

    @property
    def sureness(self) -> int:
        """2 if its usage is the provider's or its client's own, and 1 if it states a total or its reasoning."""
        return int(self.facts.get("sureness", 0))

    @property
    def is_orphan(self) -> bool:
        return self.parent is None and "parent" in self.facts and "is_entry" not in self.facts

    def above(self) -> Iterator["Span"]:
        span = self.parent
        while span:
            yield span
            span = span.parent

    def overlaps(self, other: "Span") -> bool:
        if not (self.started_at and self.ended_at and other.started_at and other.ended_at):
            return True
        return self.started_at <= other.ended_at and other.started_at <= self.ended_at


def linked(events: list[Event]) -> list[Span]:
    """Parents come before their children. A cycle is cut where it closes."""
    by_id = {event.event_id: Span(event) for event in events}
    ordered: dict[Span, None] = {}
    for span in by_id.values():
        path: dict[Span, None] = {}
        while span not in ordered:
            path[span] = None
            parent = by_id.get(span.facts.get("parent", ""))
            if parent is None or parent in path:
                break
            span.parent = parent
            span = parent
        ordered.update(dict.fromkeys(reversed(path)))
    return list(ordered)


def nearest(spans: list[Span], fits: Callable[[Span], object]) -> dict[Span | None, Span | None]:
    """For each span, the nearest one at or above it that fits."""
    found: dict[Span | None, Span | None] = {None: None}
    for span in spans:
        found[span] = span if fits(span) else found[span.parent]
    return found


def surest(spans: list[Span]) -> Span:
    """Of the spans of one call, the one that knows most about its usage, and else the first."""

    def knowledge(span: Span) -> tuple[int, ...]:
        if not (usage := span.usage):
            return ()
        return (
            usage.cache_read_tokens + usage.cache_write_tokens,
            span.sureness,
            "is_cache_unseen" in span.facts,  # the other knows no more, and this one is read more cheaply
            -len(usage.unknown),
        )

    return max(spans, key=knowledge)


def outranked(spans: list[Span], best: Span) -> set[int]:
    """The seqs of a call's other spans whose doubts its surest span settles."""
    others = (span for span in spans if span is not best)
    return {span.seq for span in others if best.sureness == 2 or "is_cache_unseen" in span.facts}


def model_call(span: Span, node_id: str, facts: dict[str, Any] | None = None) -> Spend:
    facts, metered = facts or span.facts, span.event.metered
    speed, tier = (metered.served.speed, metered.served.service_tier) if metered else (None, None)
    usage = span.usage
    if usage and span.started_at and facts.get("model") and (usd := span.facts.get("estimate")):
        tier = tier or tier_costing(usd, usage, facts["model"], facts.get("provider"), span.started_at.date())
    if usage and "is_cache_unseen" in span.facts:  # the cheapest reading
        usage = replace(usage, input_tokens=0, cache_read_tokens=usage.input_tokens + usage.cache_read_tokens)
    error_type, error_message = span.failure if span.error else (None, None)
    return Spend(
        node_id,
        usage,
        span.ended_at,
        span.seq,
        is_call=not (span.usage and span.usage.bare_tokens),
        calls=1,
        served=Served(facts.get("model"), speed, None, tier, facts.get("provider")),
        started_at=span.started_at,
        duration_ms=span.facts.get("ms") or None,
        is_error=span.error is not None,
        error_type=error_type,
        error_message=error_message,
        note=Repair.input_without_cache if "is_uncached" in facts else None,
    )


def tool_call(span: Span, node_id: str) -> ToolCall:
    facts = span.facts
    name = facts.get("tool") or (facts["title"].rpartition(" ")[2] if NAME.fits(facts["title"]) else facts["title"])
    digests = facts.get("given"), facts.get("returned")
    call = ToolCall(node_id, name, span.seq, span.started_at, span.ended_at, span.seq, "error" in facts, *digests)
    call.result_size = facts.get("size")
    if call.is_error:
        call.error_type, call.error_message = span.failure
    return call


def mark_errors(trace: Trace, spans: list[Span]) -> None:
    """A call that failed was retried if its node's next call began at all."""
    errors = {span.seq: error for span in spans if (error := span.error)}
    following: dict[str, Spend] = {}
    for work in sorted(trace.spend, key=lambda each: each.started_at or datetime.max, reverse=True):
        if work.is_error and work.seq in errors:
            again = following.get(work.node_id)
            until = max(filter(None, (work.spent_at, again.started_at if again else None)), default=None)
            kind: MarkKind = "retry" if again else "error"
            trace.marks.append(Mark(work.node_id, kind, work.spent_at, until, work.seq, errors[work.seq]))
        following[work.node_id] = work


def is_tag(key: str) -> bool:
    """A resource's attributes with no namespace are the user's own, such as `team`."""
    return "." not in key or key in _TAGS


def read_tags(trace: Trace, spans: list[Span]) -> dict[str, Any]:
    """Returns the first resource."""
    resource = parsed(next((span.facts["resource"] for span in spans if "resource" in span.facts), "{}"))
    for key, value in resource.items():
        if is_tag(key) and (word := text(value)) and not word.startswith("unknown_service"):
            trace.metadata[_TAGS.get(key, key)] = word
    if user := next((span.facts["user"] for span in spans if "user" in span.facts), resource.get("user.email")):
        trace.metadata["user"] = str(user)
    trace.agent_version = text(resource.get("service.version"))
    return resource
