"""The faults that play out inside one thread."""

from collections.abc import Collection

from . import story, wire
from .agent import Agent
from .clock import Process
from .plan import Fault
from .story import ToolCall


def suffer(agent: Agent, faults: Collection[Fault]) -> Process:
    for fault, script in _SCRIPTS.items():
        if fault in faults:
            yield from script(agent)


def _retried_error(agent: Agent) -> Process:
    host = agent.host
    yield from agent.fail("model_overloaded_error", "The model is overloaded.", "retrying")
    host.set_status(agent.thread, "rescheduled")
    host.status = "rescheduling"
    host.emit(None, "session.status_rescheduled")
    yield 8
    host.run(agent.thread)
    yield from agent.work(1)


def _tool_loop(agent: Agent) -> Process:
    for _ in range(7):
        yield from agent.use(story.LOOPING_CALL)


def _slow_confirmation(agent: Agent) -> Process:
    yield from agent.use_with_confirmation(story.GUARDED_CALL, wait=agent.rng.uniform(1_000, 1_200))


def _custom_tool(agent: Agent) -> Process:
    result = "CI finished: 6 of 8 shards failed. The logs are in ci-logs/."
    yield from agent.use_custom(ToolCall(wire.CUSTOM_TOOL, {"branch": "upgrade-orm"}, result, seconds=45))


def _context_growth(agent: Agent) -> Process:
    for part in range(8):
        yield from agent.use(story.huge_log(agent.rng, part))
    yield from agent.work(2)
    yield from agent.compact()
    yield from agent.work(1)


def _cache_gap(agent: Agent) -> Process:
    yield from agent.say("shop-admin pins the old version. Should I upgrade it too, or vendor it?")
    yield from _hear(agent, agent.cache_seconds + agent.rng.uniform(300, 420), "Upgrade it too.")


def _interrupt(agent: Agent) -> Process:
    yield from agent.work(1)
    agent.emit("user.interrupt")
    yield from _hear(agent, 25, "Stop. Leave the old migration scripts as they are.")


def _hear(agent: Agent, after: float, words: str) -> Process:
    agent.host.idle(agent.thread)
    yield after
    agent.host.run(agent.thread)
    agent.emit("user.message", content=wire.text(words))
    yield from agent.work(1)


_SCRIPTS = {
    Fault.RETRIED_ERROR: _retried_error,
    Fault.TOOL_LOOP: _tool_loop,
    Fault.SLOW_CONFIRMATION: _slow_confirmation,
    Fault.CACHE_GAP: _cache_gap,
    Fault.CUSTOM_TOOL: _custom_tool,
    Fault.CONTEXT_GROWTH: _context_growth,
    Fault.INTERRUPT: _interrupt,
}
