"""Facts, and the words for a trace's state and its kinds of spend."""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Literal

from burnline.model.trace import QUIET_AFTER
from burnline.present.phrases import rough_duration
from burnline.present.tables import Link
from burnline.sql import Row, utc_now

Tone = Literal["good", "warning", "bad", "neutral"]

CATEGORY_NAMES = {
    "agent": "Agents",
    "advisor": "Advisor",
    "grader": "Grader",
    "web_search": "Web searches",
    "runtime": "Running time",
    "unattributed": "Unattributed",
}


@dataclass(frozen=True)
class Fact:
    label: str
    value: str
    detail: str = ""
    tone: Tone = "neutral"
    share: float | None = None  # drawn as a meter
    usd: Decimal | None = None  # shown in full on hover
    link: Link | None = None  # where its detail leads


def activity(trace: Row) -> str | None:
    """Whether a trace with no recorded end is still being written."""
    is_open = trace["status"] == "open" and trace["last_event_at"]
    return live_or_quiet(utc_now() - trace["last_event_at"] if is_open else None)


def live_or_quiet(silence: timedelta | None) -> str | None:
    if silence is None:
        return None
    return "live" if silence < QUIET_AFTER else f"quiet for {rough_duration(silence)}"


def in_words(term: str) -> str:
    return term.replace("_", " ")
