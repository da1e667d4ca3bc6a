"""Tabs, and the sections within each. A section has an address of its own, and a tab opens its first."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from burnline.present.tables import Link

Tabs = dict[str, dict[str, str]]  # by a tab's name, its sections' names by address


class Entry(NamedTuple):
    name: str
    link: Link
    is_current: bool


class Navigation(NamedTuple):
    tabs: list[Entry]
    sections: list[Entry]  # of the open tab, if it has several


def titles(tabs: Tabs) -> dict[str, str]:
    """By address. A tab's first section goes by the tab's name."""
    return {key: name if n else tab for tab, own in tabs.items() for n, (key, name) in enumerate(own.items())}


def navigation(tabs: Tabs, current: str, is_filled: Mapping[str, object], link: Callable[[str], Link]) -> Navigation:
    """A section with nothing to show is left out, though its address still opens it."""
    found = Navigation([], [])
    for tab, sections in tabs.items():
        if shown := [key for key in sections if is_filled.get(key, True) or key == current]:
            found.tabs.append(Entry(tab, link(shown[0]), current in shown))
        if current in shown and (len(shown) > 1 or current != next(iter(sections))):
            found.sections.extend(Entry(sections[key], link(key), key == current) for key in shown)
    return found
