"""The JSON shapes of the Managed Agents API."""

import json
from collections.abc import Iterable
from decimal import Decimal
from random import Random
from typing import Any

from .plan import Fault, SessionPlan
from .rates import Tokens, cents

Json = dict[str, Any]

ADVISOR_NAME = "anthropic.advisor"
CUSTOM_TOOL = "request_ci_run"
ID_ALPHABET = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def json_lines(records: Iterable[Json]) -> str:
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def new_id(prefix: str, rng: Random) -> str:
    return f"{prefix}_01{''.join(rng.choices(ID_ALPHABET, k=22))}"


def text(words: str) -> list[Json]:
    return [{"type": "text", "text": words}]


def budget(cap_cents: int | None) -> Json | None:
    if cap_cents is None:
        return None
    return {"type": "limit", "max_list_cost": {"amount": str(cap_cents), "currency": "USD"}}


def span_usage(tokens: Tokens) -> Json:
    return {
        "input_tokens": tokens.input,
        "output_tokens": tokens.output,
        "cache_creation_input_tokens": tokens.cache_write,
        "cache_read_input_tokens": tokens.cache_read,
    }


def usage(tokens: Tokens, searches: int, seconds: Decimal, usd: Decimal) -> Json:
    return {
        "input_tokens": tokens.input,
        "output_tokens": tokens.output,
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation": {
            "ephemeral_5m_input_tokens": tokens.cache_write_5m,
            "ephemeral_1h_input_tokens": tokens.cache_write_1h,
        },
        "server_tool_use": {"web_search_requests": searches, "web_fetch_requests": 0},
        "active_seconds": float(seconds),
        "list_cost": {"amount": str(cents(usd)), "currency": "USD"},
    }


def inline_agent(name: str, model: str) -> Json:
    allow = {"enabled": True, "permission_policy": {"type": "always_allow"}}
    return {
        "type": "inline",
        "name": name,
        "model": {"id": model, "speed": "standard"},
        "execution_identity": {"type": "service_account"},
        "mcp_servers": [],
        "skills": [],
        "tools": [{"type": "agent_toolset_20260401", "configs": [], "default_config": allow}],
    }


def predefined_agent(name: str, model: str, version: int = 1) -> Json:
    # The id follows from the name, so that sessions of one agent can be grouped.
    identity = {"type": "agent", "id": new_id("agent", Random(name)), "version": version}
    return inline_agent(name, model) | identity


def child_agent(name: str, model: str | None, plan: SessionPlan) -> Json:
    return predefined_agent(name, model) if model else inline_agent(name, plan.model)


def phase_agent_name(phase: str) -> str:
    return f"{phase.lower().replace(' ', '-')}-worker"


def primary_agent(plan: SessionPlan) -> Json:
    agent = predefined_agent(plan.agent_name, plan.model, plan.agent_version)
    if Fault.CUSTOM_TOOL in plan.faults:
        tool = {"type": "custom", "name": CUSTOM_TOOL, "description": "Run CI on a branch."}
        agent["tools"].append(tool | {"input_schema": {"type": "object"}})
    return agent


def multiagent(plan: SessionPlan) -> Json | None:
    if not (plan.multiagent or plan.subagents or plan.advisor or plan.workflow):
        return None
    roster = [predefined_agent(sub.name, sub.model) for sub in plan.subagents if sub.model]
    if plan.multiagent == "coordinator":
        advisors = [{"type": "advisor", "model": plan.advisor.model}] if plan.advisor else []
        return {"type": "coordinator", "agents": roster + advisors}
    phases = plan.workflow.phases if plan.workflow else ()
    workers = [predefined_agent(phase_agent_name(p.name), p.model) for p in phases if p.model]
    on, off = {"type": "enabled", "inline_agents": {"type": "enabled"}}, {"type": "disabled"}
    return {
        "type": "multiagent_20261001",
        "subagents": {**on, "predefined_agents": roster} if plan.subagents else off,
        "workflows": {**on, "predefined_agents": workers} if plan.workflow else off,
        "advisor": {"type": "enabled", "model": plan.advisor.model} if plan.advisor else off,
    }
