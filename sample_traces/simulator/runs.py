"""An orchestrator's run.jsonl and run-state.json."""

import heapq
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from .rates import Tokens, price
from .run_plan import Item, RunPlan
from .wire import Json

_ANGLES = ("benefit-first", "technical", "brief")


@dataclass(frozen=True)
class ItemTruth:
    status: str
    stop: str | None
    gate_rounds: int  # rewrites that were checked
    checks: tuple[bool, ...]


@dataclass(frozen=True)
class RunTruth:
    calls: int
    tokens: Tokens
    cost_usd: Decimal | None  # None when the log names no model
    node_tokens: dict[str, int]
    items: dict[str, ItemTruth]
    exit_code: int


@dataclass(frozen=True)
class SimulatedRun:
    lines: list[Json]
    state: Json
    truth: RunTruth


def simulate_run(plan: RunPlan, seed: int = 0) -> SimulatedRun:
    return _Run(plan, seed).play()


def iso_millis(at: datetime) -> str:
    return at.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _Run:
    def __init__(self, plan: RunPlan, seed: int) -> None:
        self.plan, self.rng = plan, Random(seed)
        self.ms = 0
        self.lines: list[Json] = []
        self.nodes: dict[str, Json] = {}
        self.tickets: dict[str, Json] = {}
        self.checks: dict[str, list[bool]] = {item.id: [] for item in plan.items}
        self.spent: dict[str, list[tuple[int, Tokens]]] = {}
        self.state: Json = {}
        self.node, self.node_started = "", 0

    def play(self) -> SimulatedRun:
        self._classify()
        self._draft()
        self._assemble()
        if self.plan.ending == "stop_before_review":
            return self._result(2)
        if not self._review():
            return self._result(3)
        self._start("publish")
        self._end()
        return self._result(int(any(t["status"] == "needs_human" for t in self.tickets.values())))

    def _classify(self) -> None:
        self._start("classify")
        self.ms += self.rng.randint(1_500, 3_000)
        self._spend(1)
        for item in self.plan.items:
            if item.raw_label:
                self._log("clamped", ticket=item.id, raw=item.raw_label, category=item.category)
            self._log("routed", ticket=item.id, category=item.category)
        self._end()

    def _draft(self) -> None:
        self._start("draft")
        free_at = [self.ms] * self.plan.pool_size
        finishes = []
        for item in self.plan.items:
            took = 0 if item.drafted_by == "template" else self.rng.randint(5_000, 14_000)
            finishes.append((free_at[0] + took, item))
            heapq.heapreplace(free_at, free_at[0] + took)
        for at, item in sorted(finishes, key=lambda finish: finish[0]):
            self.ms = at
            self.tickets[item.id] = {
                "category": item.category,
                "handler": self._first_draft(item),
                "file": f"notes/{item.id}.md",
                "one_line": f"Synthetic release note for {item.id} ({item.category})",
                "gate_rounds": 0,
                "gate_reports": [],
                "stop": None,
                "status": "drafted",
            }
        self._end()

    def _first_draft(self, item: Item) -> str:
        """Logs the draft and returns its handler."""
        if item.drafted_by == "template":
            self._log("template_done", ticket=item.id)
            return "template"
        if item.drafted_by == "worker":
            self._log("worker_done", ticket=item.id, round=1, **self._spend(2))
            return f"worker:{item.category}"
        for angle in _ANGLES:
            chars = self.rng.randint(150, 380)
            self._log("vote_candidate", ticket=item.id, angle=angle, chars=chars, **self._spend(1))
        winner = self.rng.choice(_ANGLES)
        self._log("vote_pick", ticket=item.id, winner=winner, detail="fewest style warnings")
        return f"vote:{winner}"

    def _assemble(self) -> None:
        self._start("assemble")
        for item in self.plan.items:
            file = self.tickets[item.id]["file"]
            self._log("collected", ticket=item.id, file=file, chars=self.rng.randint(120, 400))
        self._end()

    def _review(self) -> bool:
        """False if the run crashed."""
        self._start("proofread")
        items = self.plan.items
        for index, item in enumerate(items):
            doomed = self.plan.ending == "crash_in_review" and index >= len(items) // 2
            if (doomed and item is items[-1]) or not self._judge(item, doomed):
                return False
            self._save()
        self._end()
        return True

    def _judge(self, item: Item, crash_on_rewrite: bool) -> bool:
        reports: list[str] = []
        while True:
            check = len(reports)
            report = item.reports[check] if check < len(item.reports) else ""
            self.ms += self.rng.randint(2, 30)
            self._log("gate", ticket=item.id, round=check, **{"pass": not report}, report=report)
            self.checks[item.id].append(not report)
            reports += [report] if report else []
            if stop := self._stop(item, check, reports) if report else "gate_pass":
                status = "needs_human" if report else "pass"
                self.tickets[item.id].update(gate_rounds=check, gate_reports=reports, stop=stop, status=status)
                return True
            if crash_on_rewrite:
                return False
            self.ms += self.rng.randint(3_000, 8_000)
            self._log("worker_done", ticket=item.id, round=check + 2, **self._spend(1))

    def _stop(self, item: Item, check: int, reports: list[str]) -> str | None:
        if check >= self.plan.max_rewrites:
            return "max_rounds"
        if check and reports[-1] == reports[-2]:
            return "no_progress"
        return "no_rewriter" if item.drafted_by == "template" else None

    def _spend(self, calls: int) -> Json:
        tokens = Tokens(self.rng.randint(1_800, 4_200) * calls, self.rng.randint(200, 600) * calls)
        self.spent[self.node].append((calls, tokens))
        return self._figures(calls, tokens)

    def _figures(self, calls: int, tokens: Tokens) -> Json:
        figures: Json = {"calls": calls, "tokens": tokens.total}
        if self.plan.model and calls:
            figures |= {
                "model": self.plan.model,
                "input_tokens": tokens.input,
                "output_tokens": tokens.output,
            }
        return figures

    def _now(self) -> str:
        return iso_millis(self.plan.start + timedelta(milliseconds=self.ms))

    def _log(self, event: str, **fields: Any) -> None:
        self.lines.append({"ts": self._now(), "run_id": self.plan.run_id, "node": self.node, "event": event, **fields})

    def _start(self, node: str) -> None:
        self.node, self.node_started = node, self.ms
        self.spent[node] = []
        self._log("node_start")

    def _end(self) -> None:
        self.ms += self.rng.randint(1, 9)
        spent, ms = self.spent[self.node], self.ms - self.node_started
        calls, tokens = sum(calls for calls, _ in spent), sum((tokens for _, tokens in spent), Tokens())
        self._log("node_end", ms=ms, **self._figures(calls, tokens))
        self.nodes[self.node] = {"ms": ms, "calls": calls, "tokens": tokens.total, "status": "ok"}
        self._save()

    def _save(self) -> None:
        # A copy, because after a crash the file is behind the log.
        self.state = {
            "version": 1,
            "run_id": self.plan.run_id,
            "started_at": iso_millis(self.plan.start),
            "updated_at": self._now(),
            "nodes": deepcopy(self.nodes),
            "tickets": deepcopy(dict(sorted(self.tickets.items()))),
        }

    def _result(self, exit_code: int) -> SimulatedRun:
        plan = self.plan
        spent = [entry for entries in self.spent.values() for entry in entries]
        usd = None
        if plan.model:
            usd = sum((price(plan.model, tokens, plan.start) for _, tokens in spent), Decimal(0))
        truth = RunTruth(
            calls=sum(calls for calls, _ in spent),
            tokens=sum((tokens for _, tokens in spent), Tokens()),
            cost_usd=usd,
            node_tokens={node: sum(t.total for _, t in entries) for node, entries in self.spent.items()},
            items={
                item: ItemTruth(t["status"], t["stop"], t["gate_rounds"], tuple(self.checks[item]))
                for item, t in sorted(self.tickets.items())
            },
            exit_code=exit_code,
        )
        return SimulatedRun(self.lines, self.state, truth)
