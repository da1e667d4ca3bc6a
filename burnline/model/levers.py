"""The changes that recorded runs can be replayed under. docs/savings.md says what each assumes."""

from dataclasses import dataclass, fields, replace
from typing import Literal

Cache = Literal["5m", "1h", "1h_main"]
RESULT_TOKENS = 5000  # the default limit on a tool's results


@dataclass(frozen=True)
class Levers:
    """With none set, a replay gives the recorded cost."""

    cache: Cache | None = None
    cache_on: bool = False
    stable_prefix: bool = False
    warm_cache: bool = False
    opening_cut: float | None = None  # in percent
    compact_at: int | None = None  # tokens
    tool: str | None = None
    tool_tokens: int = RESULT_TOKENS
    rewrites: int | None = None  # the most that an item may have
    cap: float | None = None  # dollars for a run
    agent_on: str | None = None
    advisor_on: str | None = None

    @property
    def chosen(self) -> list[str]:
        names = (each.name for each in fields(self) if getattr(self, each.name) is not each.default)
        return [name for name in names if name != "tool_tokens"]

    @property
    def is_estimate(self) -> bool:
        """Only a cache's lifetime leaves the model's input as it was, and needs no guess at what a prompt holds."""
        return bool(set(self.chosen) - {"cache"})

    def alone(self, name: str) -> "Levers":
        return replace(Levers(tool_tokens=self.tool_tokens), **{name: getattr(self, name)})


# Each lever of the view `savings` at its default setting. A limit on one tool is `tool_limit:NAME`.
DEFAULTS = {
    "cache_5m": Levers(cache="5m"),
    "cache_1h": Levers(cache="1h"),
    "cache_1h_main": Levers(cache="1h_main"),
    "cache_on": Levers(cache_on=True),
    "stable_prefix": Levers(stable_prefix=True),
    "warm_cache": Levers(warm_cache=True),
    "smaller_opening": Levers(opening_cut=25),
    "compact": Levers(compact_at=100_000),
    "one_rewrite": Levers(rewrites=1),
}
TOOL_LIMIT = "tool_limit"


def levers_named(name: str) -> Levers | None:
    """None for one that only a newer publisher knows."""
    kind, _, tool = name.partition(":")
    return Levers(tool=tool) if kind == TOOL_LIMIT else DEFAULTS.get(name)
