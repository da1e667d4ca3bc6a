"""A conversation played against a model of Claude's prompt cache, as a run log. It can be played again under a change.

The cache holds prefixes of blocks, and knows nothing of threads or of recorded counts.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any, NamedTuple

from .rates import Tokens, price
from .runs import iso_millis
from .wire import Json

_START = datetime(2026, 11, 10, 9, 0, tzinfo=UTC)
_LEAST_CACHED = {"claude-sonnet-4-6": 1024, "claude-haiku-4-5": 4096, "claude-haiku-5-5": 512}
_CALL_SECONDS, _SUMMARY_TOKENS, _WORKERS = 4, 5000, 4


@dataclass(frozen=True)
class Setup:
    model: str = "claude-sonnet-4-6"
    lifetime: int | None = 300  # seconds, or None with no caching
    workers_lifetime: int | None = None  # if another than the main thread's
    opening: int = 24_000
    pauses: tuple[int, ...] = (3, 3, 3, 10, 40, 200, 500, 1500, 5000)  # seconds, to choose from before each call
    turns: int = 40
    has_clock: bool = False  # the system prompt tells the time, so no two calls share a prefix
    is_warmed: bool = False  # the other workers wait for the first one's first answer
    compact_above: int | None = None
    read_limit: int | None = None  # on the results of the tool `read`


class _Block(NamedTuple):
    name: str
    part: str
    tokens: int


@dataclass
class Played:
    lines: list[Json] = field(default_factory=list)
    usd: Decimal = Decimal(0)
    parts: Counter[str] = field(default_factory=Counter)  # in billionths of a dollar


def play(setup: Setup, seed: int = 0) -> Played:
    return _Run(setup, seed).play()


class _Run:
    def __init__(self, setup: Setup, seed: int) -> None:
        self.setup, self.seed, self.played = setup, seed, Played()
        self.entries: dict[tuple[_Block, ...], tuple[float, float]] = {}  # when each prefix is there, from and until

    def play(self) -> Played:
        setup = self.setup
        now = self._thread("lead", 0, setup.opening, setup.turns, setup.pauses)
        for number in range(_WORKERS):
            began = now + 1 + number / 10 + (_CALL_SECONDS if setup.is_warmed and number else 0)
            self._thread(f"worker-{number}", began, setup.opening // 2, 4, (3,))
        self.played.lines.sort(key=lambda line: line["ts"])
        return self.played

    def _thread(self, node: str, now: float, opening: int, turns: int, pauses: tuple[int, ...]) -> float:
        setup, random, role = self.setup, Random(f"{self.seed} {node}"), node.partition("-")[0]
        blocks = [_Block(role, "opening_prompt", opening)]
        self._log(now, "node_start", node)
        for turn in range(turns):
            if setup.has_clock:
                blocks[0] = _Block(f"{node} {turn}", "opening_prompt", opening)
            if setup.compact_above and sum(each.tokens for each in blocks) > setup.compact_above:
                self._call(node, now, blocks, _SUMMARY_TOKENS, writes=False)
                blocks[1:] = [_Block(f"{node} summary {turn}", "other", _SUMMARY_TOKENS)]
            self._call(node, now, blocks, output := random.randint(100, 900))
            tool, size = random.choice((("read", random.randint(500, 14_000)), ("grep", random.randint(50, 900))))
            size = min(size, setup.read_limit or size) if tool == "read" else size
            blocks += [_Block(f"{node} reply {turn}", "reply", output), _Block(f"{node} {turn}", tool, size)]
            self._log(now + _CALL_SECONDS + 1, "tool_call", node, tool=tool, ms=500)
            now += _CALL_SECONDS + 1 + random.choice(pauses)
        self._log(now, "node_end", node)
        return now

    def _call(self, node: str, now: float, blocks: list[_Block], output: int, writes: bool = True) -> None:
        setup = self.setup
        lifetime = setup.workers_lifetime if setup.workers_lifetime and node != "lead" else setup.lifetime
        prefixes = [tuple(blocks[: length + 1]) for length in range(len(blocks))]
        cacheable = [
            each for each in prefixes if lifetime and sum(b.tokens for b in each) >= _LEAST_CACHED[setup.model]
        ]
        alive = [
            each for each in cacheable if each in self.entries and self.entries[each][0] <= now <= self.entries[each][1]
        ]
        hit = max(alive, key=len, default=())
        for each in cacheable if writes else alive:
            began, until = self.entries.get(each, (0, -1))
            self.entries[each] = began if now <= until else now + _CALL_SECONDS, now + (lifetime or 0)
        rest = "input" if not (cacheable and writes) else "cache_write_1h" if lifetime == 3600 else "cache_write_5m"
        kinds = ["cache_read"] * len(hit) + [rest] * (len(blocks) - len(hit))
        counts = Counter({"output": output})
        for kind, block in zip(kinds, blocks, strict=True):
            counts[kind] += block.tokens
        for kind, block in (*zip(kinds, blocks, strict=True), ("output", _Block("", "output", output))):
            self.played.parts[block.part] += round(price(setup.model, Tokens(**{kind: block.tokens}), _START) * 10**9)
        tokens = Tokens(**counts)
        self.played.usd += price(setup.model, tokens, _START)
        usage = {
            "input_tokens": tokens.input,
            "output_tokens": output,
            "cache_read_input_tokens": tokens.cache_read,
            "cache_creation_input_tokens": tokens.cache_write,
            "cache_creation": {
                "ephemeral_5m_input_tokens": tokens.cache_write_5m,
                "ephemeral_1h_input_tokens": tokens.cache_write_1h,
            },
        }
        self._log(now + _CALL_SECONDS, "model_call", node, model=setup.model, usage=usage, ms=_CALL_SECONDS * 1000)

    def _log(self, seconds: float, event: str, node: str, **fields: Any) -> None:
        line = {"ts": iso_millis(_START + timedelta(seconds=seconds)), "run_id": f"synthetic-cache-{self.seed}"}
        self.played.lines.append(line | {"workflow": "cache-trial", "event": event, "node": node, **fields})
