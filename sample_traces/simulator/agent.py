"""One thread's loop of model requests and tool calls, with its context and its prompt cache."""

from collections.abc import Generator
from typing import Any

from . import story, wire
from .clock import Process, Signal
from .host import Host, Thread
from .rates import Tokens
from .story import ToolCall
from .wire import Json

_CONTEXT_LIMIT = 400_000


class Agent:
    def __init__(self, host: Host, thread: Thread, package: str | None = None) -> None:
        self.host, self.thread, self.package = host, thread, package
        self.rng = host.rng
        self.long_cache = host.plan.cache_1h and thread.parent_id is None
        self.context = self.size(5_000, 7_000) if thread.parent_id else self.size(11_000, 14_000)
        self._cached = 0
        self._cached_at = 0

    @property
    def cache_seconds(self) -> int:
        return 3600 if self.long_cache else 300

    def size(self, low: int, high: int) -> int:
        return max(1, round(self.rng.randint(low, high) * self.host.plan.scale))

    def emit(self, kind: str, **fields: Any) -> Json:
        return self.host.emit(self.thread.feed, kind, **fields)

    def work(self, calls: int) -> Process:
        for _ in range(calls):
            yield from self.use(story.tool_call(self.rng, self.host.plan.output_lines, self.package))

    def say(self, words: str) -> Process:
        yield from self.request("agent.message", content=wire.text(words))

    def request(self, kind: str, **fields: Any) -> Generator[float | Signal, None, Json]:
        """One model request. Returns the event that it ends in."""
        yield self.rng.uniform(0.08, 0.2)
        if self.context > _CONTEXT_LIMIT * max(1, self.host.plan.scale):
            yield from self.compact()
        yield from self.host.check_budget(self.thread)
        start = self.emit("span.model_request_start")
        tokens = self._next_tokens()
        yield self.rng.uniform(0.8, 2.5) + tokens.output / 110 + tokens.cache_write / 25_000
        if self.rng.random() < 0.2:
            self.emit("agent.thinking")
        if kind != "agent.message" and self.rng.random() < 0.15:
            self.emit("agent.message", content=wire.text(self.rng.choice(story.REMARKS)))
        event = self.emit(kind, **fields)
        self.end_span(start, tokens)
        return event

    def end_span(self, start: Json, tokens: Tokens, is_error: bool = False) -> None:
        usage = wire.span_usage(tokens)
        self.emit("span.model_request_end", model_request_start_id=start["id"], is_error=is_error, model_usage=usage)
        self.host.charge(self.thread.meter, self.thread.model, tokens)

    def use(self, call: ToolCall) -> Process:
        use = yield from self.request("agent.tool_use", name=call.name, input=call.input, evaluated_permission="allow")
        yield from self._run_tool(use, call)

    def use_with_confirmation(self, call: ToolCall, wait: float) -> Process:
        use = yield from self.request("agent.tool_use", name=call.name, input=call.input, evaluated_permission="ask")
        yield from self._await_client(use, wait, "user.tool_confirmation", tool_use_id=use["id"], result="allow")
        yield from self._run_tool(use, call)

    def use_custom(self, call: ToolCall) -> Process:
        use = yield from self.request("agent.custom_tool_use", name=call.name, input=call.input)
        answer = {"custom_tool_use_id": use["id"], "content": wire.text(call.result), "is_error": False}
        yield from self._await_client(use, call.seconds, "user.custom_tool_result", **answer)

    def fail(self, error: str, message: str, retry_status: str) -> Process:
        """A request that fails. It has a span, with no tokens."""
        yield from self.host.check_budget(self.thread)
        start = self.emit("span.model_request_start")
        yield self.rng.uniform(1, 4)
        self.end_span(start, Tokens(), is_error=True)
        self.emit("session.error", error={"type": error, "message": message, "retry_status": {"type": retry_status}})

    def compact(self) -> Process:
        yield self.rng.uniform(15, 30)
        self.emit("agent.thread_context_compacted")
        # Only the system prompt and the tools survive in the cache; the summary is new.
        self._cached = min(self._cached, self.size(8_000, 9_000))
        self.context = self._cached + self.size(6_000, 8_000)

    def _next_tokens(self) -> Tokens:
        now = self.host.clock.micros
        expired = now - self._cached_at > self.cache_seconds * 1_000_000
        read = 0 if expired or self.host.plan.cache == "never_read" else self._cached
        if self._cached and not read:
            self.host.cache_rewrites += 1
        write = self.context - read
        tokens = Tokens(
            input=self.rng.randint(3, 12),
            output=self.size(120, 620),
            cache_write_5m=0 if self.long_cache else write,
            cache_write_1h=write if self.long_cache else 0,
            cache_read=read,
        )
        self._cached, self._cached_at = self.context, now
        self.context += tokens.input + tokens.output
        return tokens

    def _run_tool(self, use: Json, call: ToolCall) -> Process:
        yield call.seconds
        content = wire.text(call.result)
        self.emit("agent.tool_result", tool_use_id=use["id"], content=content, is_error=call.is_error)
        self.context += call.tokens or self.size(150, 1_100)
        if call.name == "web_search":
            self.host.charge(self.thread.meter, self.thread.model, Tokens(), searches=1)

    def _await_client(self, use: Json, wait: float, kind: str, **answer: Any) -> Process:
        host, thread = self.host, self.thread
        if thread.feed:
            host.feeds[None].append(use | {"session_thread_id": thread.id})
        host.awaited.append(use["id"])
        host.idle(thread, "requires_action", event_ids=[use["id"]])
        yield wait
        host.awaited.remove(use["id"])
        if thread.feed:  # the answer shows on both feeds, under different ids
            host.emit(None, kind, session_thread_id=thread.id, **answer)
        self.emit(kind, **answer)
        host.run(thread)
