"""Steps and their workers. A step's total includes its workers, so it is booked only for what is left."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import reduce
from typing import Any

from ingest.formats.run_log.lines import DRAFT_EVENTS, book, counts_work, item_of
from ingest.formats.values import count, mapping, milliseconds, text
from ingest.model import ROOT, Event, Mark, Node, Trace, Usage, Work

_FAILED = ("error", "failed", "crashed")


@dataclass
class _Pass:
    """One run of a step, from its node_start to its node_end."""

    started_at: datetime | None
    work: list[Work] = field(default_factory=list)
    other_lines: list[Event] = field(default_factory=list)  # the user's own events that count tokens
    item_seen_at: dict[str | None, datetime | None] = field(default_factory=dict)


class Steps:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._passes: dict[str, _Pass] = {}
        self._ended: set[str] = set()

    def follow(self, event: Event) -> None:
        name = text(event.data.get("node"))
        step = self._step(name) if name else self._trace.root
        self._trace.placements.setdefault(event.node_key, step.node_id)
        if event.type == "node_start" and name:
            self._close_unended(step)
            self._passes[step.node_id] = _Pass(event.at)
            step.status, step.started_at, step.ended_at = "open", step.started_at or event.at, None
        elif event.type == "node_end" and name:
            self._end(step, event)
        else:
            self._inside(step, event)

    def finish(self, state: dict[str, Any], state_at: datetime | None) -> None:
        for name, stated in mapping(state, "nodes").items():
            if not isinstance(stated, dict) or stated.get("status") in ("pending", "running"):
                continue
            step = self._step(name)
            # The state is saved just before node_end is logged, so it can be the only record of that end.
            if step.node_id not in self._ended:
                self._end(step, Event(0, "", None, step.node_id, state_at, "node_end", stated))
                step.notes.append("its totals are from run-state.json")
            if stated.get("status") in _FAILED:
                step.status = "failed"
        for node_id in list(self._passes):
            self._close_unended(self._trace.nodes[node_id])
        self._trace.work = [
            work for work in self._trace.work if work.calls or work.usage is None or work.usage.total_tokens
        ]

    def _step(self, name: str) -> Node:
        return self._trace.add(Node(f"step:{name}", ROOT, "step", name))

    def _inside(self, step: Node, event: Event) -> None:
        is_draft, item = event.type in DRAFT_EVENTS, item_of(event.data)
        current = self._passes.get(step.node_id)
        if current is None:
            # Outside a step, a line of the user's own may be a summary of lines that are already counted.
            is_own_call = "model" in event.data and step.kind == "step" and step.node_id not in self._ended
            if not (is_draft or event.type == "gate" or is_own_call):
                return
            current = self._passes[step.node_id] = _Pass(None)
        owner = self._worker(step, item, event, current) if is_draft else step
        if counts_work(event.data):
            if is_draft or event.type == "gate":
                current.work.append(book(self._trace, owner.node_id, event))
            else:
                current.other_lines.append(event)
        if event.type != "vote_candidate":
            current.item_seen_at[item] = event.at

    def _worker(self, step: Node, item: str | None, event: Event, current: _Pass) -> Node:
        if item is None:
            return step
        worker = self._trace.add(Node(f"{step.node_id}/{item}", step.node_id, "worker", item, "completed"))
        self._trace.placements[event.node_key] = worker.node_id
        measured = milliseconds(event.data.get("ms"))
        if measured is not None and event.at:
            began: datetime | None = event.at - timedelta(milliseconds=measured)
            worker.duration_ms = (worker.duration_ms or 0) + measured
        elif event.type == "template_done":
            began, worker.is_timed = event.at, False
        else:
            began, worker.is_timed = current.item_seen_at.get(item) or current.started_at, False
            worker.notes[:] = ["its start is not logged, so its bar begins at the earliest it could have"]
        worker.started_at, worker.ended_at = worker.started_at or began, event.at
        self._trace.marks.append(
            Mark(worker.node_id, "work", began, event.at, event.seq, event.type, is_guessed=measured is None)
        )
        return worker

    def _end(self, step: Node, event: Event) -> None:
        current = self._passes.pop(step.node_id, None) or _Pass(None)
        self._ended.add(step.node_id)
        has_failed = event.data.get("status") in _FAILED or bool(event.data.get("error"))
        step.status, step.ended_at = "failed" if has_failed else "completed", event.at
        if (measured := milliseconds(event.data.get("ms"))) is not None:
            step.duration_ms = (step.duration_ms or 0) + measured
            if step.started_at is None and event.at:
                step.started_at = event.at - timedelta(milliseconds=measured)
        if not current.work and (count(event.data.get("calls")) or count(event.data.get("tokens"))):
            began = current.started_at or step.started_at
            self._trace.marks.append(Mark(step.node_id, "work", began, event.at, event.seq or None, event.type))
        if not counts_work(event.data):
            self._book_other_lines(step, current)
            return
        total = book(self._trace, step.node_id, event)
        total.item = total.round = None
        if _fits(current, total):
            self._book_other_lines(step, current)
        _keep_the_rest(total, current.work)

    def _close_unended(self, step: Node) -> None:
        if (current := self._passes.pop(step.node_id, None)) is None:
            return
        if not current.work:
            self._book_other_lines(step, current)
        if current.started_at and "it never ended" not in step.notes:
            step.notes.append("it never ended")

    def _book_other_lines(self, step: Node, current: _Pass) -> None:
        current.work += [book(self._trace, step.node_id, line) for line in current.other_lines]


def _fits(current: _Pass, total: Work) -> bool:
    """Whether the user's own lines can be more work, rather than the workers' work told again."""
    scratch = Trace("")
    extra = [book(scratch, "", line) for line in current.other_lines]
    return _in_and_out(_sum([*current.work, *extra])) <= _in_and_out(total.usage or Usage())


def _sum(work: list[Work]) -> Usage:
    return reduce(Usage.plus, (each.usage for each in work if each.usage), Usage())


def _in_and_out(usage: Usage) -> int:
    """What a bare `tokens` field counts."""
    return usage.input_tokens + usage.output_tokens + usage.bare_tokens


def _keep_the_rest(total: Work, parts: list[Work]) -> None:
    if not parts:
        return
    total.is_call = False
    if total.calls is not None:
        total.calls = max(total.calls - sum(part.calls or 0 for part in parts), 0)
    if total.usage is None:
        return
    if total.usage.bare_tokens:
        total.usage = Usage(bare_tokens=max(total.usage.bare_tokens - _in_and_out(_sum(parts)), 0))
        return
    total.usage = total.usage.minus(_sum(parts))
    for part in parts:
        part.served = part.served or total.served
        total.usage = _lend_split(total.usage, part)


def _lend_split(unclaimed: Usage, part: Work) -> Usage:
    """A step's total supplies the input and output split that a worker's line lacks. Returns what is left."""
    available = unclaimed.input_tokens + unclaimed.output_tokens
    if not part.usage or not 0 < part.usage.bare_tokens <= available:
        return unclaimed
    tokens = part.usage.bare_tokens
    fresh = tokens * unclaimed.input_tokens // available
    part.usage = Usage(input_tokens=fresh, output_tokens=tokens - fresh)
    part.note = "split into input and output as its step's total is"
    return unclaimed.minus(part.usage)
