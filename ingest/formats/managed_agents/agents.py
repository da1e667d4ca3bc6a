"""Which model serves each thread, from the agent definitions in a recording."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from burnline.model.trace import Served
from ingest.formats.values import mapping, text

ADVISOR_NAME = "anthropic.advisor"


def served_by(agent: dict[str, Any], since: datetime = datetime.min) -> Served | None:
    """An agent's model is an object, and an advisor's a plain string."""
    settings = mapping(agent, "model")
    model = text(settings.get("id")) or text(agent.get("model"))
    speed, geo = text(settings.get("speed")), text(settings.get("inference_geo"))
    return Served(model, speed, geo, since=since) if model else None


@dataclass
class Roster:
    """Everyone that the session's agent can delegate to, for threads whose own object is missing."""

    own: Served | None = None
    advisor: Served | None = None
    by_name: dict[str, Served] = field(default_factory=dict)
    others_are_inline: bool = False

    @classmethod
    def of(cls, agent: dict[str, Any]) -> "Roster":
        multiagent = mapping(agent, "multiagent")
        roster = cls(served_by(agent), served_by(mapping(multiagent, "advisor")))
        roster.others_are_inline = multiagent.get("type") not in (None, "coordinator")
        for member in _members(multiagent):
            served, name = served_by(member), text(member.get("name"))
            if member.get("type") == "advisor":
                roster.advisor = served
            elif name and served:
                roster.by_name[name] = served
            elif member.get("type") == "agent":
                roster.others_are_inline = False  # only a reference, so any name might be its name
        if roster.own and (own_name := text(agent.get("name"))):
            roster.by_name.setdefault(own_name, roster.own)
        return roster

    def serving(self, name: str) -> Served | None:
        if name == ADVISOR_NAME:
            return self.advisor
        return self.by_name.get(name) or (self.own if self.others_are_inline else None)


def _members(group: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The two `multiagent` types keep their lists of agents at different depths."""
    for holder in (group, *(value for value in group.values() if isinstance(value, dict))):
        for value in holder.values():
            if isinstance(value, list):
                yield from (member for member in value if isinstance(member, dict))
