"""What a figure that reads "at least" lacks, and about how much."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

from burnline.model.cents import CENT
from burnline.model.gaps import GapCode
from burnline.model.shortfalls import Shortfall
from burnline.present.phrases import plural
from burnline.queries.shortfalls import Lack

_WORDS: dict[str, str] = {
    Shortfall.no_final_output: "Output is under-reported on {calls}",
    Shortfall.no_call_usage: "No usage is recorded for {calls}",
    Shortfall.partial_usage: "A count is missing or in doubt on {calls}",
    Shortfall.unpriced: "No price is known for {calls}",
    Shortfall.lowest_price: "The region or tier is not known, so the lowest price is used for {calls}",
    Shortfall.cache_lifetime: "Cache writes are priced at 5 minutes but may have been for an hour on {calls}",
    Shortfall.unrecorded_node: "A grader or an agent reported no usage",
    GapCode.open_call: "No end is recorded for {calls}",
    GapCode.unmatched_telemetry: "Telemetry that matches no recorded call is left out for {calls}",
    GapCode.unended_step: "A step never ended",
    GapCode.no_root_span: "The root span is missing",
    GapCode.no_feed: "A thread's feed is missing",
    GapCode.totals_only: "A thread has a total but no calls",
    GapCode.missing_calls: "Some of a thread's calls are missing",
    GapCode.missing_tokens: "The platform counts tokens that no call has",
    GapCode.no_transcript: "An agent's transcript is missing",
    GapCode.only_progress: "An agent is known only from progress lines, which lack its last call",
    GapCode.reply_without_call: "An agent replied with no recorded call",
    GapCode.unreported_searches: "No reported total covers some web searches",
    GapCode.unreported_time: "No reported total covers some running time",
    GapCode.no_usage: "No usage is logged",
    GapCode.unread_lines: "Some lines are unreadable",
    GapCode.unclear_lines: "Some tokens may or may not be counted already",
    GapCode.unclear_total: "It is not clear what a reported total covers",
    GapCode.unread_counts: "Some counts cannot be accounted for",
    GapCode.lost_parent: "Some spans never arrived",
    GapCode.no_calls: "An agent's calls have no spans",
    GapCode.exported_short: "The export was incomplete",
    GapCode.not_derived: "The records could not be read",
    GapCode.removed_part: "An earlier part was forgotten or has expired",
    GapCode.skipped_records: "A sender could not deliver some records",
    GapCode.no_agent_file: "An agent's file is missing",
    GapCode.unrecorded_summary: "The call that compacted the context is not recorded",
    GapCode.no_session_total: "The session's total, which alone has its input tokens, is missing",
    "other": "Something is missing from another period, another store or expired records",
}


def what_is_missing(lack: Lack) -> str:
    if words := _WORDS.get(lack.cause):
        return words.format(calls=plural(lack.calls, "call") if lack.calls else "some calls")
    return f"The recording has a gap ({lack.cause.replace('_', ' ')})"


def likely(low: Decimal | None, high: Decimal | None) -> str | None:
    """Rounded outwards to two digits, since an estimate has no more."""
    if low is None or high is None:
        return None
    if high < CENT:
        return "under $0.01"
    step = Decimal(1).scaleb(max(high.adjusted() - 1, -2))
    least, most = low.quantize(step, ROUND_FLOOR), high.quantize(step, ROUND_CEILING)
    digits = 0 if step >= 1 else 2
    return f"${least:,.{digits}f} to ${most:,.{digits}f}" if least else f"up to ${most:,.{digits}f}"


def likely_more(lack: Lack) -> str | None:
    amount = likely(lack.low_usd, lack.high_usd)
    return f"{amount} on {lack.estimated_calls:,} of them" if amount and lack.estimated_calls != lack.calls else amount


def shortfall_sentence(lack: Lack, with_traces: bool = False) -> str:
    traces, amount = f" in {plural(lack.traces, 'trace')}" * with_traces, likely_more(lack)
    return f"{what_is_missing(lack)}{traces}{f', likely {amount}' if amount else ''}."
