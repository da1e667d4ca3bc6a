"""The primary thread's script: its turns, what it delegates, and the rounds of its outcome."""

from . import children, story, wire
from .agent import Agent
from .clock import Process
from .faults import suffer
from .host import Host
from .plan import Fault, Outcome
from .rates import Tokens
from .wire import Json


class Lead:
    def __init__(self, host: Host) -> None:
        self.host, self.plan = host, host.plan
        self.agent = Agent(host, host.primary)
        self.evaluation: Json | None = None  # the session object's view of the outcome
        self._stretches = 0
        self._consulted = 0

    def script(self) -> Process:
        host, plan, agent = self.host, self.plan, self.agent
        for turn in range(plan.turns):
            last = turn == plan.turns - 1
            yield host.rng.uniform(20, 70) if turn else 0.5
            host.run(host.primary)
            agent.emit("user.message", content=wire.text(story.REQUESTS[turn % len(story.REQUESTS)]))
            if last and plan.outcome:
                self._define(plan.outcome)
            yield from self._stretch(plan.calls - 1)
            if turn == 0:
                yield from self._groundwork()
            if last and Fault.TERMINAL_ERROR in plan.faults:
                yield from self._die()
                return
            yield from agent.say(story.summary(host.rng))
            if last and plan.outcome:
                yield from self._rounds(plan.outcome)
            host.idle(host.primary)

    def _groundwork(self) -> Process:
        plan, agent = self.plan, self.agent
        for number in range(plan.web_searches):
            yield from agent.use(story.web_search(number))
        if plan.subagents:
            yield from children.delegate(agent, plan.subagents)
        if plan.workflow:
            yield from children.run_workflow(agent, plan.workflow)
        yield from suffer(agent, plan.faults - children.SUBAGENT_FAULTS if plan.subagents else plan.faults)

    def _stretch(self, calls: int) -> Process:
        """Work, with this stretch's even share of the consultations in the middle of it."""
        plan = self.plan
        self._stretches += 1
        yield from self.agent.work(calls - calls // 2)
        if plan.advisor:
            stretches = plan.turns + (plan.outcome.results.count("needs_revision") if plan.outcome else 0)
            while self._consulted * stretches < plan.advisor.consultations * self._stretches:
                yield from children.consult(self.agent, plan.advisor, self._consulted)
                self._consulted += 1
        yield from self.agent.work(calls // 2)

    def _die(self) -> Process:
        # As on the platform, no idle and no last snapshot follow a fatal error.
        yield from self.agent.fail("billing_error", "The organization has no credit left.", "terminal")
        self.host.set_status(self.host.primary, "terminated")
        self.host.status = "terminated"
        self.host.emit(None, "session.status_terminated")

    def _define(self, outcome: Outcome) -> None:
        named = {"outcome_id": self.host.new_id("outc"), "description": outcome.description}
        rounds = len(outcome.results)
        limit = rounds if "max_iterations_reached" in outcome.results else max(3, rounds + 1)
        rubric = {"type": "text", "content": story.RUBRIC}
        self.agent.emit("user.define_outcome", rubric=rubric, max_iterations=limit, **named)
        self.evaluation = {"type": "outcome_evaluation", **named, "iteration": 0, "result": "running"}

    def _rounds(self, outcome: Outcome) -> Process:
        for iteration, result in enumerate(outcome.results):
            yield from self._grade(outcome, iteration, result)
            if result == "needs_revision":
                yield from self._stretch(outcome.revision_calls - 1)
                yield from self.agent.say("I have worked through the grader's objections.")
            elif result == "max_iterations_reached":
                yield from self.agent.work(2)
                yield from self.agent.say("The refund tests still fail, and I have no attempts left.")

    def _grade(self, outcome: Outcome, iteration: int, result: str) -> Process:
        host, agent = self.host, self.agent
        assert self.evaluation is not None
        yield from host.check_budget(host.primary)
        ids = {"outcome_id": self.evaluation["outcome_id"], "iteration": iteration}
        start = agent.emit("span.outcome_evaluation_start", **ids)
        yield host.rng.uniform(12, 20)
        agent.emit("span.outcome_evaluation_ongoing", **ids)
        yield host.rng.uniform(8, 20)
        if result == "interrupted":
            agent.emit("user.interrupt")
        tokens = Tokens(
            input=host.rng.randint(20, 60),
            output=agent.size(1_200, 2_400),
            cache_write_5m=agent.size(8_000, 12_000),
            cache_read=agent.size(25_000, 45_000),
        )
        host.charge(host.grader, self.plan.model, tokens)
        verdict = {"result": result, "explanation": story.explanation(iteration, result)}
        end = agent.emit(
            "span.outcome_evaluation_end",
            outcome_evaluation_start_id=start["id"],
            usage=wire.span_usage(tokens if outcome.usage_reported else Tokens()),
            **ids,
            **verdict,
        )
        agent.context += 300
        self.evaluation |= verdict | {"iteration": iteration}
        if result == "needs_revision":
            self.evaluation |= {"iteration": iteration + 1, "result": "running"}
        else:
            self.evaluation["completed_at"] = end["processed_at"]
