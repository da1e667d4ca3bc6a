"""The primary's child threads: subagents, advisor consultations and workflow runs."""

from collections.abc import Iterator

from . import story, wire
from .agent import Agent
from .clock import Process
from .faults import suffer
from .plan import Advisor, Fault, Phase, Subagent, Workflow
from .rates import Tokens
from .story import ToolCall

SUBAGENT_FAULTS = frozenset({Fault.TOOL_LOOP, Fault.SLOW_CONFIRMATION})


def delegate(lead: Agent, subagents: tuple[Subagent, ...]) -> Process:
    host = lead.host
    yield from lead.say(f"Splitting the groundwork between {', '.join(sub.name for sub in subagents)}.")
    running = []
    for index, sub in enumerate(subagents):
        faults = {Fault.TOOL_LOOP} if index == 0 else set()
        if index == len(subagents) - 1:
            faults.add(Fault.SLOW_CONFIRMATION)
        running.append(host.clock.spawn(_subagent(lead, sub, host.plan.faults & faults)))
    host.idle(lead.thread)
    yield from running
    host.run(lead.thread)


def _subagent(lead: Agent, sub: Subagent, faults: frozenset[Fault]) -> Process:
    host = lead.host
    thread = host.add_thread(sub.name, sub.model or host.plan.model, wire.child_agent(sub.name, sub.model, host.plan))
    agent = Agent(host, thread)
    task = wire.text(sub.task)
    lead.emit("agent.thread_message_sent", to_session_thread_id=thread.id, to_agent_name=sub.name, content=task)
    host.run(thread)
    agent.emit("agent.thread_message_received", from_session_thread_id=lead.thread.id, content=task)
    yield from agent.work(sub.calls - 1)
    yield from suffer(agent, faults)
    report = wire.text(story.summary(host.rng))
    yield from agent.request("agent.thread_message_sent", to_session_thread_id=lead.thread.id, content=report)
    lead.emit(
        "agent.thread_message_received",
        from_session_thread_id=thread.id,
        from_agent_name=sub.name,
        content=report,
    )
    lead.context += lead.size(500, 1_200)
    host.idle(thread)


def consult(lead: Agent, advisor: Advisor, number: int) -> Process:
    host = lead.host
    yield from host.check_budget(lead.thread)
    thread = host.add_thread(wire.ADVISOR_NAME, advisor.model, {"type": "advisor", "model": advisor.model})
    agent = Agent(host, thread)
    host.run(thread)
    # A consultation is a new thread that reads the caller's whole context, uncached.
    tokens = Tokens(input=lead.context, output=lead.size(500, 1_100))
    has_span = advisor.spans == "always" or (advisor.spans == "mixed" and number % 2 == 0)
    start = agent.emit("span.model_request_start") if has_span else None
    yield 3 + tokens.output / 70
    if start:
        agent.end_span(start, tokens)
    else:
        host.charge(thread.meter, advisor.model, tokens)
    redacted = advisor.redact_every and (number + 1) % advisor.redact_every == 0
    advice = [{"type": "redacted"}] if redacted else wire.text(story.ADVICE[number % len(story.ADVICE)])
    lead.emit(
        "agent.thread_message_received",
        from_session_thread_id=thread.id,
        from_agent_name=thread.name,
        content=advice,
    )
    lead.context += tokens.output
    host.idle(thread)
    host.set_status(thread, "terminated")


def run_workflow(lead: Agent, workflow: Workflow) -> Process:
    host = lead.host
    yield from lead.say(f"The packages are independent, so I am starting the {workflow.name} workflow.")
    run_id = host.open_run = host.new_id("wrun")
    declared = [{"id": host.new_id("wrph"), "name": phase.name} for phase in workflow.phases]
    lead.emit("workflow_run.created", workflow_run_id=run_id, name=workflow.name, phases=declared)
    lead.emit("workflow_run.status_running", workflow_run_id=run_id)
    host.idle(lead.thread)
    for phase, entry in zip(workflow.phases, declared, strict=True):
        ids = {"workflow_run_id": run_id, "workflow_run_phase_id": entry["id"]}
        started = lead.emit("workflow_run.phase_started", **ids)
        jobs = _jobs(lead, workflow, phase)
        yield from [host.clock.spawn(_drain(jobs)) for _ in range(min(workflow.concurrency, phase.threads))]
        lead.emit("workflow_run.phase_ended", phase_started_id=started["id"], **ids)
    lead.emit("workflow_run.status_ended", workflow_run_id=run_id, result={"type": "completed"})
    host.open_run = None
    lead.context += lead.size(1_000, 2_000)
    host.run(lead.thread)


def _jobs(lead: Agent, workflow: Workflow, phase: Phase) -> Iterator[Process]:
    faults = lead.host.plan.faults
    widest = max(workflow.phases, key=lambda candidate: candidate.threads)
    for index in range(phase.threads):
        slow = Fault.STRAGGLER in faults and phase is widest and index == phase.threads // 2
        fails = Fault.FAILED_THREAD in faults and phase is workflow.phases[-1] and index == 0
        yield _run_thread(lead, phase, story.PACKAGES[index % len(story.PACKAGES)], slow, fails)


def _drain(jobs: Iterator[Process]) -> Process:
    for job in jobs:
        yield from job


def _run_thread(lead: Agent, phase: Phase, package: str, slow: bool, fails: bool) -> Process:
    host = lead.host
    name = wire.phase_agent_name(phase.name) if phase.model else f"{phase.name.lower()}-{package}"
    definition = wire.child_agent(name, phase.model, host.plan)
    thread = host.add_thread(name, phase.model or host.plan.model, definition, host.open_run)
    agent = Agent(host, thread, package)
    host.run(thread)
    task = wire.text(f"{phase.name} shop/{package}.")
    agent.emit("agent.thread_message_received", from_session_thread_id=lead.thread.id, content=task)
    yield from agent.work(phase.calls - 1)
    for shard in range(1, 4) if slow else ():
        command = {"command": f"pytest tests/{package}/integration --shard {shard}"}
        yield from agent.use(ToolCall("bash", command, f"Shard {shard} passed.", host.rng.uniform(170, 230)))
    if fails:
        yield from agent.fail("model_request_failed_error", "The request failed on every attempt.", "exhausted")
        host.idle(thread, "retries_exhausted")
    else:
        yield from agent.say(story.summary(host.rng, package))
        host.idle(thread)
    host.set_status(thread, "terminated")
