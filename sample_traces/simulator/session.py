"""Runs a plan and gathers what the API would return for it, with the figures that a reader should find."""

from dataclasses import dataclass
from decimal import Decimal

from . import wire
from .host import Host, Thread
from .lead import Lead
from .plan import SessionPlan
from .rates import SEARCH_USD, Charge, Tokens
from .wire import Json


@dataclass(frozen=True)
class SessionTruth:
    events: int  # distinct ids
    model_calls: int  # spans on any feed, failed ones included
    tool_calls: int
    tokens: Tokens  # all of session.usage: the threads and the grader
    span_tokens: Tokens  # lacks the grader, and consultations that have only a total
    grader_tokens: Tokens  # whether reported or not
    cost_usd: Decimal  # sum(thread_usd) + grader_usd + runtime_usd
    advisor_usd: Decimal
    grader_usd: Decimal
    runtime_usd: Decimal
    runtime_seconds: Decimal
    web_searches: int
    search_usd: Decimal
    thread_usd: dict[str, Decimal]  # tokens and searches, without the grader
    thread_tokens: dict[str, Tokens]
    cache_rewrites: int  # requests that wrote a context which had been cached before
    budget_stops: int
    gate_results: tuple[str, ...]
    charges: tuple[Charge, ...]


@dataclass(frozen=True)
class SimulatedSession:
    session: Json
    threads: list[Json]  # the primary comes first
    feeds: dict[str | None, list[Json]]  # None is the session feed
    truth: SessionTruth

    def recording(self) -> list[Json]:
        lines: list[Json] = [
            {"session_id": self.session["id"], "thread_id": feed, "event": event}
            for feed, events in self.feeds.items()
            for event in events
        ]
        # Every stamp has six decimals, so text order is time order.
        lines.sort(key=lambda line: line["event"]["processed_at"])
        return [self.session, *self.threads, *lines]


def simulate_session(plan: SessionPlan, seed: int = 0) -> SimulatedSession:
    host = Host(plan, seed)
    lead = Lead(host)
    host.clock.spawn(lead.script())
    host.clock.run()
    threads = [_thread_object(host, thread) for thread in host.threads]
    return SimulatedSession(_session_object(host, lead), threads, host.feeds, _truth(host))


def _session_object(host: Host, lead: Lead) -> Json:
    plan, now = host.plan, host.clock.micros
    return {
        "type": "session",
        "id": host.session_id,
        "title": plan.title,
        "status": host.status,
        "agent": host.primary.agent | {"multiagent": wire.multiagent(plan)},
        "async_tools": {"type": "disabled"},
        "budget": wire.budget(host.cap),
        "usage": host.usage(),
        "stats": {
            "active_seconds": float(sum(thread.meter.seconds(now) for thread in host.threads)),
            "duration_seconds": round(now / 1e6, 3),
        },
        "outcome_evaluations": [lead.evaluation] if lead.evaluation else [],
        "metadata": dict(plan.metadata),
        "environment_id": "env_synthetic",
        "resources": [],
        "vault_ids": [],
        "created_at": host.primary.created_at,
        "updated_at": host.feeds[None][-1]["processed_at"],
        "archived_at": None,
    }


def _thread_object(host: Host, thread: Thread) -> Json:
    meter = thread.meter
    seconds = meter.seconds(host.clock.micros)
    duration = round((thread.updated_micros - thread.created_micros) / 1e6, 3)
    return {
        "type": "session_thread",
        "id": thread.id,
        "session_id": host.session_id,
        "parent_thread_id": thread.parent_id,
        "workflow_run_id": thread.run_id,
        "agent": thread.agent,
        "status": thread.status,
        "stats": {"active_seconds": float(seconds), "duration_seconds": duration, "startup_seconds": 0.0},
        "usage": wire.usage(meter.tokens, meter.searches, seconds, meter.usd),
        "created_at": thread.created_at,
        "updated_at": thread.updated_at,
        "archived_at": thread.updated_at if thread.status == "terminated" and thread.parent_id else None,
    }


def _truth(host: Host) -> SessionTruth:
    events = {event["id"]: event for feed in host.feeds.values() for event in feed}

    def of(*kinds: str) -> list[Json]:
        return [event for event in events.values() if event["type"] in kinds]

    advisors = [thread for thread in host.threads if thread.name == wire.ADVISOR_NAME]
    spanned = [
        thread
        for thread in host.threads
        if any(event["type"] == "span.model_request_end" for event in host.feeds[thread.feed])
    ]
    return SessionTruth(
        events=len(events),
        model_calls=len(of("span.model_request_end")),
        tool_calls=len(of("agent.tool_use", "agent.custom_tool_use")),
        tokens=host.meter.tokens,
        span_tokens=sum((thread.meter.tokens for thread in spanned), Tokens()),
        grader_tokens=host.grader.tokens,
        cost_usd=host.cost(),
        advisor_usd=sum((thread.meter.usd for thread in advisors), Decimal(0)),
        grader_usd=host.grader.usd,
        runtime_usd=host.runtime_usd(),
        runtime_seconds=host.meter.seconds(host.clock.micros),
        web_searches=host.meter.searches,
        search_usd=SEARCH_USD * host.meter.searches,
        thread_usd={thread.id: thread.meter.usd for thread in host.threads},
        thread_tokens={thread.id: thread.meter.tokens for thread in host.threads},
        charges=tuple(host.charges),
        cache_rewrites=host.cache_rewrites,
        budget_stops=sum(e["stop_reason"]["type"] == "budget_reached" for e in of("session.status_idle")),
        gate_results=tuple(event["result"] for event in of("span.outcome_evaluation_end")),
    )
