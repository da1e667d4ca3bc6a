"""Why a recording is incomplete: the codes, and the words for each."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto

from burnline.present.phrases import listing, plural


class GapCode(StrEnum):
    open_call = auto()
    unended_step = auto()
    no_root_span = auto()
    no_feed = auto()
    totals_only = auto()
    missing_calls = auto()
    missing_tokens = auto()
    no_transcript = auto()
    no_usage = auto()
    unread_lines = auto()
    unclear_lines = auto()
    unclear_total = auto()
    not_derived = auto()


# In a trace that is still being written, these are only work under way.
UNDER_WAY = frozenset({GapCode.open_call, GapCode.unended_step, GapCode.no_root_span})

_WAIT = "If the work is over, it crashed or the recording stops early. Load the rest, if there is any."
_PULL = "Load every thread's feed, as `burnline pull` fetches them."
_PROBLEMS = "The Sources page and the `problems` view show the lines. Mend them and load the file again."
# The noun that is counted, the sentence, and what to do.
_WORDS = {
    GapCode.open_call: ("model call", "{count} started and never ended.", _WAIT),
    GapCode.unended_step: ("step", "{names} never ended, so its totals are missing.", _WAIT),
    GapCode.no_root_span: ("", "The root span is missing. It is written last, so a crash loses it.", _WAIT),
    GapCode.no_feed: ("thread", "No feed with calls for {count}: {names}.", _PULL),
    GapCode.totals_only: ("thread", "Only a usage total, and no calls, for {count}: {names}.", _PULL),
    GapCode.missing_calls: ("", "Some calls of {names} are missing; its usage total stands in for them.", _PULL),
    GapCode.missing_tokens: ("token", "The platform counts {count} that are in no recorded call.", _PULL),
    GapCode.no_transcript: (
        "agent",
        "No transcript with calls for {count}: {names}.",
        "Load the session's file together with the folder of the same name beside it.",
    ),
    GapCode.no_usage: ("", "No line says how many tokens were used.", "Log each call's model and usage."),
    GapCode.unread_lines: ("place", "Its files hold unreadable text, in {count}.", _PROBLEMS),
    GapCode.unclear_lines: ("line", "The tokens on {count} may or may not be counted already.", _PROBLEMS),
    GapCode.unclear_total: (
        "",
        "It is not clear which calls a reported total covers, so the lower reading is used.",
        "Load every file of this session, and of any session that it was forked from.",
    ),
    GapCode.not_derived: ("", "Burnline could not read this trace: {names}.", "A later version tries again."),
}


@dataclass(frozen=True, slots=True)
class Gap:
    code: GapCode
    names: tuple[str, ...] = ()
    count: int | None = None  # else that of its names
    until: datetime | None = datetime.max  # a platform's total from then on holds what is missing

    @property
    def sentence(self) -> str:
        noun, sentence, _ = _WORDS[self.code]
        count = plural(len(self.names) if self.count is None else self.count, noun)
        return sentence.format(count=count, names=listing(list(self.names)))

    @property
    def advice(self) -> str:
        return _WORDS[self.code][2]
