"""The rules that make findings, each with all that the rest of the program knows of it."""

from typing import NamedTuple


class Rule(NamedTuple):
    name: str
    module: str  # in ingest/derive/findings. Its function of this name makes the findings, with their words
    version: int  # raise it with any change to what the rule finds or says, and stores are diagnosed again
    is_about_context: bool = False


# Where two rules would count the same dollar, the earlier one gets it.
_IN_ORDER = (
    Rule("cache_rewrite", "rewrites", 3, is_about_context=True),
    Rule("cold_start", "cold_start", 1, is_about_context=True),
    Rule("tool_loop", "loops", 2),
    Rule("errors", "errors", 2),
    Rule("gate_stuck", "gates", 2),
    Rule("context_growth", "context", 1, is_about_context=True),
    Rule("advisor_heavy", "spending", 1),
    Rule("budget_reached", "spending", 2),
    Rule("routing_clamped", "gates", 1),
    Rule("straggler", "waiting", 1),
    Rule("long_wait", "waiting", 2),
    Rule("incomplete", "spending", 2),
)
RULES = {rule.name: rule for rule in _IN_ORDER}
