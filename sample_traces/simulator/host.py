"""The platform's side of a session: feeds, statuses, the meter and the budget."""

from dataclasses import dataclass, field
from decimal import Decimal
from random import Random
from typing import Any

from . import wire
from .clock import Clock, Process, Signal
from .plan import SessionPlan
from .rates import RUNNING_HOUR_USD, SEARCH_USD, Charge, Tokens, price
from .wire import Json


@dataclass
class Meter:
    tokens: Tokens = field(default_factory=Tokens)
    searches: int = 0
    usd: Decimal = Decimal(0)  # tokens and searches; running time is priced apart
    active_micros: int = 0
    running_since: int | None = None

    def seconds(self, now: int) -> Decimal:
        """Running time, to the millisecond, as it is reported and billed."""
        open_micros = 0 if self.running_since is None else now - self.running_since
        return Decimal((self.active_micros + open_micros) // 1000) / 1000

    def stop(self, now: int) -> None:
        if self.running_since is not None:
            self.active_micros += now - self.running_since
            self.running_since = None


@dataclass
class Thread:
    id: str
    name: str
    model: str
    agent: Json
    parent_id: str | None
    run_id: str | None
    created_at: str
    created_micros: int
    updated_at: str = ""
    updated_micros: int = 0
    status: str = "idle"
    meter: Meter = field(default_factory=Meter)

    @property
    def feed(self) -> str | None:
        return self.id if self.parent_id else None


class Host:
    def __init__(self, plan: SessionPlan, seed: int) -> None:
        self.plan = plan
        self.rng = Random(seed)
        # Ids also depend on the plan, so that two plans run with one seed can share a store.
        self._ids = Random(f"{seed} {_fingerprint(plan)}")
        self.clock = Clock(plan.start)
        self.session_id = self.new_id("sesn")
        self.feeds: dict[str | None, list[Json]] = {None: []}
        self.threads: list[Thread] = []
        self.meter = Meter()
        self.grader = Meter()
        self.status = "idle"
        self.cap = plan.caps_cents[0] if plan.caps_cents else None
        self.open_run: str | None = None
        self.awaited: list[str] = []  # tool uses that the client has yet to answer
        self.cache_rewrites = 0
        self._running = 0
        self.charges: list[Charge] = []
        self._cap_raised: Signal | None = None  # set while any thread waits at the cap
        self.primary = self.add_thread(plan.agent_name, plan.model, wire.primary_agent(plan))

    def new_id(self, prefix: str) -> str:
        return wire.new_id(prefix, self._ids)

    def emit(self, feed: str | None, kind: str, **fields: Any) -> Json:
        event = {"id": self.new_id("sevt"), "type": kind, "processed_at": self.clock.stamp(), **fields}
        self.feeds[feed].append(event)
        return event

    def add_thread(self, name: str, model: str, agent: Json, run_id: str | None = None) -> Thread:
        parent_id = self.threads[0].id if self.threads else None
        created = self.clock.stamp()
        thread = Thread(self.new_id("sthr"), name, model, agent, parent_id, run_id, created, self.clock.micros)
        self.threads.append(thread)
        if parent_id:
            self.feeds[thread.id] = []
            run = {"workflow_run_id": run_id} if run_id else {}
            self.emit(None, "session.thread_created", session_thread_id=thread.id, agent_name=name, **run)
        return thread

    def run(self, thread: Thread) -> None:
        if self.status != "running":
            self.status = "running"
            self.emit(None, "session.status_running")
        self.set_status(thread, "running")

    def idle(self, thread: Thread, reason: str = "end_turn", **details: Any) -> None:
        self.set_status(thread, "idle", stop_reason={"type": reason, **details})

    def set_status(self, thread: Thread, status: str, **fields: Any) -> None:
        kind = f"session.thread_status_{status}"
        event = self.emit(thread.feed, kind, session_thread_id=thread.id, agent_name=thread.name, **fields)
        if thread.feed:
            self.feeds[None].append(dict(event))
        now = self.clock.micros
        if status == "running" and thread.status != "running":
            thread.meter.running_since = now
            self._running += 1
            if self._running == 1:
                self.meter.running_since = now
        elif status != "running" and thread.status == "running":
            thread.meter.stop(now)
            self._running -= 1
            if not self._running:
                self.meter.stop(now)
                self.clock.spawn(self._settle())
        thread.status, thread.updated_at, thread.updated_micros = status, event["processed_at"], now

    def charge(self, meter: Meter, model: str, tokens: Tokens, searches: int = 0) -> None:
        usd = price(model, tokens, self.clock.now) + SEARCH_USD * searches
        self.charges.append(Charge(self.clock.now, model, tokens, searches, usd - SEARCH_USD * searches))
        for target in (meter, self.meter):
            target.tokens += tokens
            target.searches += searches
            target.usd += usd

    def runtime_usd(self) -> Decimal:
        return self.meter.seconds(self.clock.micros) * RUNNING_HOUR_USD / 3600

    def cost(self) -> Decimal:
        return self.meter.usd + self.runtime_usd()

    def usage(self) -> Json:
        meter = self.meter
        return wire.usage(meter.tokens, meter.searches, meter.seconds(self.clock.micros), self.cost())

    def check_budget(self, thread: Thread) -> Process:
        """Comes before each request, so requests in flight overshoot the cap."""
        while self.cap is not None and self.cost() * 100 >= self.cap:
            self._cap_raised = self._cap_raised or Signal()
            self.idle(thread, "budget_reached")
            yield self._cap_raised
            self.run(thread)

    def _settle(self) -> Process:
        # One thread handing over to the next must not idle the session.
        yield 0.05
        if self._running or self.status != "running":
            return
        self.status = "idle"
        reason: Json = {"type": "end_turn"}
        if self.awaited:  # a pending answer masks a budget pause
            reason = {"type": "requires_action", "event_ids": list(self.awaited)}
        elif self._cap_raised:
            reason = {"type": "budget_reached"}
            if self.open_run:
                self.emit(None, "workflow_run.status_idle", workflow_run_id=self.open_run)
        cap = {} if self.cap is None else {"budget": wire.budget(self.cap)}
        self.emit(None, "session.usage", usage=self.usage(), **cap)
        self.emit(None, "session.status_idle", stop_reason=reason)
        if reason["type"] == "budget_reached":
            yield from self._raise_cap()

    def _raise_cap(self) -> Process:
        higher = [cap for cap in self.plan.caps_cents if cap > self.cost() * 100]
        if not higher or self._cap_raised is None:
            return
        yield self.rng.uniform(150, 240)
        self.cap = higher[0]
        self.emit(None, "session.updated", budget=wire.budget(self.cap))
        if self.open_run:
            self.emit(None, "workflow_run.status_running", workflow_run_id=self.open_run)
        raised, self._cap_raised = self._cap_raised, None
        self.clock.fire(raised)


def _fingerprint(plan: SessionPlan) -> str:
    # A set's repr changes from one process to the next.
    return repr({**vars(plan), "faults": sorted(plan.faults)})
