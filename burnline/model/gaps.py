"""Why a recording is incomplete. present/wording.py has the words."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto


class GapCode(StrEnum):
    open_call = auto()
    unended_step = auto()
    no_root_span = auto()
    unmatched_telemetry = auto()
    no_feed = auto()
    totals_only = auto()
    missing_calls = auto()
    missing_tokens = auto()
    no_transcript = auto()
    only_progress = auto()
    reply_without_call = auto()
    unreported_searches = auto()
    unreported_time = auto()
    no_usage = auto()
    unread_lines = auto()
    unclear_lines = auto()
    unclear_total = auto()
    unread_counts = auto()
    lost_parent = auto()
    no_calls = auto()
    exported_short = auto()
    not_derived = auto()
    removed_part = auto()
    skipped_records = auto()
    no_agent_file = auto()
    unrecorded_summary = auto()
    no_session_total = auto()


# In a trace that is still being written, these are only work under way.
UNDER_WAY = frozenset(
    {
        GapCode.open_call,
        GapCode.unended_step,
        GapCode.no_root_span,
        GapCode.unreported_searches,
        GapCode.unreported_time,
        GapCode.no_session_total,
    }
)


@dataclass(frozen=True, slots=True)
class Gap:
    code: GapCode
    names: tuple[str, ...] = ()
    count: int | None = None  # else that of its names
    until: datetime | None = datetime.max  # a platform's total from then on holds what is missing
