"""Each lever in words: what it is, what its replay assumes, and the setting that pulls it on each platform."""

from collections.abc import Mapping
from dataclasses import asdict
from math import isfinite
from typing import Any

from burnline.model.levers import Levers
from burnline.present.phrases import clip, digits_for, money, plural
from burnline.queries.across.review.savings import Platform
from burnline.replay.prompts import SUMMARY_TOKENS

CACHES = {"5m": "5-minute cache", "1h": "1-hour cache", "1h_main": "1-hour cache for the main thread"}
LIMITS = {"opening_cut": 100, "compact_at": 10**7, "tool_tokens": 10**7, "rewrites": 100, "cap": 10**9}
_CHARACTERS_TO_A_TOKEN = 4

ASSUMES = {
    "cache_on": "each prompt begins with the one before it",
    "stable_prefix": "a cache miss with no pause before it could have been avoided",
    "warm_cache": "first prompts of one size are the same",
    "opening_cut": "the model does the same work without that text",
    "compact_at": f"a summary of {SUMMARY_TOKENS:,} tokens is enough, and nothing has to be read again",
    "tool": "the model does not ask for the rest",
    "rewrites": "the earlier rounds go as they did",
    "cap": "a run that is stopped is not started again",
    "agent_on": "the other model uses the same tokens",
    "advisor_on": "the other advisor uses the same tokens",
}


def title(levers: Levers, name: str) -> str:
    return {
        "cache": f"Use the {CACHES.get(levers.cache or '')}",
        "cache_on": "Turn on prompt caching",
        "stable_prefix": "Keep the start of the prompt unchanged",
        "warm_cache": "Warm the cache before a fan-out",
        "opening_cut": f"Cut the opening prompt by {levers.opening_cut or 0:g}%",
        "compact_at": f"Compact at {levers.compact_at or 0:,} tokens",
        "tool": f"Limit the results of {clip(levers.tool or '', 40)} to {levers.tool_tokens:,} tokens",
        "rewrites": f"Allow at most {plural(levers.rewrites or 0, 'rewrite')}",
        "cap": f"Cap a run at {money(levers.cap or 0, digits=digits_for([levers.cap]))}",
        "agent_on": f"Run agents on {clip(levers.agent_on or '', 60)}",
        "advisor_on": f"Run the advisor on {clip(levers.advisor_on or '', 60)}",
    }[name]


def setting(levers: Levers, name: str, platform: Platform) -> str | None:
    """None where the platform has none."""
    known = {
        "claude_code": _in_claude_code,
        "codex": _in_codex,
        "copilot_cli": _in_copilot_cli,
        "gemini_cli": _in_gemini_cli,
        "managed_agents": _in_managed_agents,
    }
    return known.get(platform, _in_own_code)(levers).get(name)


def _in_codex(levers: Levers) -> dict[str, str | None]:
    return {
        "opening_cut": "Shorten AGENTS.md, and turn off unused servers under mcp_servers in config.toml.",
        "compact_at": f"Set model_auto_compact_token_limit = {levers.compact_at} in config.toml.",
        "agent_on": "Choose the model with /model.",
    }


def _in_copilot_cli(_: Levers) -> dict[str, str | None]:
    return {"agent_on": "Choose the model with /model."}


def _in_gemini_cli(levers: Levers) -> dict[str, str | None]:
    limit = f"Set tools.truncateToolOutputThreshold to {levers.tool_tokens * _CHARACTERS_TO_A_TOKEN} in settings.json."
    return {
        "opening_cut": "Shorten GEMINI.md, and remove unused servers from mcpServers in settings.json.",
        "tool": limit if levers.tool == "run_shell_command" else None,
        "agent_on": "Choose the model with /model.",
    }


def _in_claude_code(levers: Levers) -> dict[str, str | None]:
    tool, tokens = levers.tool or "", levers.tool_tokens
    caches = {
        "5m": 'Set "promptCacheTtl" and "subagentPromptCacheTtl" to "5m" in settings.json.',
        "1h": 'Set "promptCacheTtl" and "subagentPromptCacheTtl" to "1h" in settings.json.',
        "1h_main": 'Set "promptCacheTtl" to "1h" in settings.json.',
    }
    limits = {
        "Bash": f'Set "bashOutputMaxChars" to {tokens * _CHARACTERS_TO_A_TOKEN} in settings.json.',
        "Read": f"Set CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS={tokens}.",
    }
    return {
        "cache": caches.get(levers.cache or ""),
        "cache_on": "Unset DISABLE_PROMPT_CACHING, or check that your gateway passes cache_control on.",
        "warm_cache": "Workflows do this from version 2.1.229, unless CLAUDE_CODE_WORKFLOW_PREFIX_STAGGER_MS is 0.",
        "opening_cut": "See what fills it with /context. Shorten CLAUDE.md, and turn off unused servers in /mcp.",
        "compact_at": f'Set "autoCompactWindow" to {levers.compact_at} in settings.json. The least is 100000.',
        "tool": f"Set MAX_MCP_OUTPUT_TOKENS={tokens}." if tool.startswith("mcp__") else limits.get(tool),
        "agent_on": "Choose it with /model, and with `model:` in each subagent's file.",
        "advisor_on": 'Set "advisorModel" in settings.json.',
    }


def _in_managed_agents(levers: Levers) -> dict[str, str | None]:
    fetches = f"Set max_content_tokens to {levers.tool_tokens} in the agent's web_fetch tool."
    return {
        "stable_prefix": "Leave the agent's system prompt and tools as they are for the whole of a session.",
        "opening_cut": "Shorten the agent's system prompt, and set enabled to false for the tools that it never uses.",
        "tool": fetches if levers.tool == "web_fetch" else None,
        "rewrites": f"Set max_iterations to {(levers.rewrites or 0) + 1} in user.define_outcome.",
        "cap": f'Set the session\'s budget.max_list_cost.amount to "{round((levers.cap or 0) * 100)}" (cents).',
        "agent_on": "Set the agent's model.",
        "advisor_on": "Set the advisor's model, under the agent's multiagent.",
    }


def _in_own_code(levers: Levers) -> dict[str, str | None]:
    where = " of the main agent" if levers.cache == "1h_main" else ""
    return {
        "cache": f'Set ttl to "{(levers.cache or "")[:2]}" in the cache_control of each request{where}.',
        "cache_on": 'Add cache_control={"type": "ephemeral"} to each request.',
        "stable_prefix": "Send the same tools and system prompt on every call, and put what changes after the history.",
        "warm_cache": "Start one worker first, and the others once it has begun to answer.",
        "opening_cut": "Shorten the system prompt, and send only the tools that the agent uses.",
        "compact_at": "Summarise the history at that size. With Claude, context_management's compact edit does so.",
        "tool": "Cut the result in the tool's own code.",
        "rewrites": "Lower the limit on rounds in your orchestrator.",
        "cap": "Stop a run in your orchestrator once it has spent that much.",
        "agent_on": "Change the model in your requests.",
        "advisor_on": "Change the advisor tool's model.",
    }


def as_parameters(levers: Levers) -> dict[str, str | None]:
    """For an address. None is for a lever that is not pulled."""
    plain = asdict(Levers())
    return {
        name: None if value is plain[name] else "1" if value is True else str(value)
        for name, value in asdict(levers).items()
    }


def levers_in(parameters: Mapping[str, str]) -> Levers:
    """What makes no sense is left out."""
    chosen: dict[str, Any] = {}
    for name, usual in asdict(Levers()).items():
        if (text := parameters.get(name)) and name in LIMITS:
            if (number := number_in(text, LIMITS[name])) is not None and (number or name in ("cap", "rewrites")):
                chosen[name] = number if name in ("cap", "opening_cut") else int(number)
        elif text and (name != "cache" or text in CACHES):
            chosen[name] = True if usual is False else text
    return Levers(**chosen)


def number_in(text: str, most: float) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if isfinite(number) and 0 <= number <= most else None
