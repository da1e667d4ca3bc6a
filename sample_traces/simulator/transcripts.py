"""Claude Code's files for a simulated session: the main transcript, subagents, and a workflow run."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random
from uuid import UUID

from . import story
from .rates import Tokens, price
from .wire import Json, json_lines

_MAIN_MODEL, _AGENT_MODEL, _ADVISOR_MODEL = "claude-opus-4-8", "claude-haiku-4-5", "claude-fable-5"


@dataclass(frozen=True)
class TranscriptPlan:
    start: datetime = datetime(2026, 11, 10, 9, 0, tzinfo=UTC)
    calls: int = 4  # with a tool, in each thread
    output_lines: int = 2
    subagents: int = 2  # the first has a nested one, and the second runs in the background
    workflow_agents: int = 3  # the first fails and is retried
    consultations: int = 1


@dataclass
class SimulatedTranscripts:
    session_id: str
    files: dict[str, list[Json]] = field(default_factory=dict)  # by path within the project's folder
    calls: int = 0
    tool_calls: int = 0
    tokens: Tokens = field(default_factory=Tokens)
    cost_usd: Decimal = Decimal(0)
    advisor_usd: Decimal = Decimal(0)

    def write(self, project: Path) -> int:
        """Returns the number of bytes."""
        size = 0
        for name, records in self.files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            text = json_lines(records) if name.endswith(".jsonl") else json.dumps(records[0], indent=2)
            size += (project / name).write_bytes(text.encode())
        return size


def simulate_transcripts(plan: TranscriptPlan, seed: int = 0) -> SimulatedTranscripts:
    rng = Random(seed)
    made = SimulatedTranscripts(_uuid(rng))
    main = _Thread(made, plan, rng, plan.start, None, f"{made.session_id}.jsonl")
    main.hear(story.REQUESTS[0])
    main.lines.append({"type": "ai-title", "aiTitle": "Synthetic upgrade", "sessionId": made.session_id})
    main.work()
    for _ in range(plan.consultations):
        main.answer([{"type": "text", "text": story.REMARKS[0]}], is_advised=True)
    for number in range(plan.subagents):
        main.delegate(f"Subagent {number}", is_nested=number == 0, is_background=number == 1)
    if plan.workflow_agents:
        _run_workflow(main)
    main.finish()
    return made


def _uuid(rng: Random) -> str:
    return str(UUID(int=rng.getrandbits(128), version=4))


class _Thread:
    def __init__(
        self, made: SimulatedTranscripts, plan: TranscriptPlan, rng: Random, now: datetime, agent: str | None, path: str
    ) -> None:
        self.made, self.plan, self.rng, self.now, self.agent = made, plan, rng, now, agent
        self.lines = made.files.setdefault(path, [])
        self._parent: str | None = None
        self._cached = 0

    def hear(self, content: object, **fields: object) -> None:
        self._line("user", message={"role": "user", "content": content}, **fields)

    def work(self) -> None:
        for _ in range(self.plan.calls):
            call = story.tool_call(self.rng, self.plan.output_lines)
            self.reply(self.use(call.name, call.input), call.result, {"stdout": call.result})

    def finish(self) -> None:
        self.answer([{"type": "text", "text": story.summary(self.rng)}])

    def use(self, name: str, arguments: Json) -> str:
        block = {"type": "tool_use", "id": f"toolu_{self.rng.getrandbits(80):x}", "name": name, "input": arguments}
        self.answer([{"type": "thinking", "thinking": self.rng.choice(story.REMARKS)}, block])
        self.made.tool_calls += 1
        return str(block["id"])

    def reply(self, use_id: str, text: str, structured: Json) -> None:
        self.hear([{"type": "tool_result", "tool_use_id": use_id, "content": text}], toolUseResult=structured)

    def answer(self, blocks: list[Json], is_advised: bool = False) -> None:
        """One call, written as a line for each block. In an agent's file only the last has the final usage."""
        model, written = _AGENT_MODEL if self.agent else _MAIN_MODEL, self.rng.randint(300, 900)
        lifetime = "cache_write_5m" if self.agent else "cache_write_1h"
        tokens = Tokens(
            self.rng.randint(1, 9), self.rng.randint(40, 600), cache_read=self._cached, **{lifetime: written}
        )
        self._cached += written
        self._charge(model, tokens)
        passes = [_usage(tokens) | {"type": "message"}]
        if is_advised:
            advice = Tokens(tokens.prompt, 700)
            self.made.advisor_usd += self._charge(_ADVISOR_MODEL, advice)
            passes.append(_usage(advice) | {"type": "advisor_message", "model": _ADVISOR_MODEL})
            asking = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "advisor", "input": {}}
            told = {"type": "advisor_tool_result", "content": {"type": "advisor_result", "text": story.ADVICE[0]}}
            blocks = [asking, told, *blocks]
        key = f"{self.rng.getrandbits(96):x}"
        for block in blocks:
            usage, stop = _usage(tokens) | {"iterations": passes}, "tool_use" if "name" in blocks[-1] else "end_turn"
            message: Json = {"id": f"msg_{key}", "model": model, "role": "assistant", "content": [block]}
            if self.agent and block is not blocks[-1]:
                message |= {"stop_reason": None, "usage": _usage(tokens) | {"output_tokens": 9}}
            else:
                message |= {"stop_reason": stop, "usage": usage}
            self._line("assistant", message=message, requestId=f"req_{key}")

    def child(self, folder: str, meta: Json) -> "_Thread":
        agent = f"a{self.rng.getrandbits(64):016x}"
        path = f"{self.made.session_id}/{folder}/agent-{agent}"
        self.made.files[f"{path}.meta.json"] = [meta]
        child = _Thread(self.made, self.plan, self.rng, self.now, agent, f"{path}.jsonl")
        child.hear(story.REQUESTS[1])
        return child

    def delegate(self, description: str, is_nested: bool = False, is_background: bool = False) -> None:
        use_id = self.use(
            "Agent", {"description": description, "subagent_type": "Explore", "prompt": story.REQUESTS[1]}
        )
        child = self.child("subagents", {"agentType": "Explore", "description": description, "toolUseId": use_id})
        if is_background:
            self.reply(use_id, "Launched.", {"status": "async_launched", "agentId": child.agent})
        child.work()
        if is_nested:
            child.delegate("Nested agent")
        child.finish()
        self.now = max(self.now, child.now)
        if is_background:
            self.notice(str(child.agent))
        else:
            self.reply(use_id, "Done.", {"status": "completed", "agentId": child.agent, "totalTokens": 999_999})

    def notice(self, task_id: str) -> None:
        tags = f"<task-id>{task_id}</task-id><status>completed</status><subagent_tokens>999999</subagent_tokens>"
        self.hear(f"<task-notification>{tags}</task-notification>")

    def _charge(self, model: str, tokens: Tokens) -> Decimal:
        self.made.calls += 1
        self.made.tokens += tokens
        self.made.cost_usd += price(model, tokens, self.now)
        return price(model, tokens, self.now)

    def _line(self, kind: str, **fields: object) -> None:
        self.now += timedelta(milliseconds=self.rng.randint(200, 3000))
        common = {"cwd": "/synthetic/shop", "version": "2.1.296", "sessionId": self.made.session_id}
        line = {"type": kind, "uuid": _uuid(self.rng), "parentUuid": self._parent, "timestamp": _stamp(self.now)}
        self._parent = str(line["uuid"])
        self.lines.append(
            line | common | {"isSidechain": bool(self.agent)} | ({"agentId": self.agent} if self.agent else {}) | fields
        )


def _run_workflow(main: _Thread) -> None:
    run_id, began, session = f"wf_{main.rng.getrandbits(32):08x}", main.now, main.made.session_id
    launched = {"status": "async_launched", "runId": run_id, "taskId": "w1", "summary": "Migrate each package"}
    main.reply(main.use("Workflow", {"script": "await parallel(packages.map(migrate))"}), "Launched.", launched)
    journal = main.made.files.setdefault(f"{session}/subagents/workflows/{run_id}/journal.jsonl", [])
    progress, ends = [], []
    for attempt, step in enumerate([0, *range(main.plan.workflow_agents)]):
        agent = main.child(f"subagents/workflows/{run_id}", {"agentType": "workflow-subagent"})
        journal.append({"type": "started", "key": f"v2:{step}", "agentId": agent.agent})
        agent.work()
        if attempt:
            agent.finish()
            journal.append({"type": "result", "key": f"v2:{step}", "agentId": agent.agent, "result": "Migrated."})
            entry = {"type": "workflow_agent", "label": f"migrate-{step}", "phaseTitle": "Migrate", "state": "done"}
            progress.append(entry | {"agentId": agent.agent, "tokens": 999_999})
        ends.append(agent.now)
    main.now = max(ends)
    times = {"startTime": int(began.timestamp() * 1000), "timestamp": _stamp(main.now)}
    file = {"runId": run_id, "workflowName": "migrate-packages", "status": "completed", "workflowProgress": progress}
    main.made.files[f"{session}/workflows/{run_id}.json"] = [file | times | {"totalTokens": 999_999}]
    main.notice("w1")


def _usage(tokens: Tokens) -> Json:
    return {
        "input_tokens": tokens.input,
        "output_tokens": tokens.output,
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation_input_tokens": tokens.cache_write,
        "cache_creation": {
            "ephemeral_5m_input_tokens": tokens.cache_write_5m,
            "ephemeral_1h_input_tokens": tokens.cache_write_1h,
        },
    }


def _stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
