"""The words for each gap and repair."""

from burnline.model.gaps import Gap, GapCode
from burnline.model.repairs import Repair
from burnline.model.skipped import Cause
from burnline.present.phrases import listing, plural

_WAIT = "If the work is over, the run crashed or the recording stops early. Load the rest, if there is any."
_PULL = "Load every thread's feed, as `burnline pull` fetches them."
_TOTALS = "For Managed Agents, load the session's object or its `session.usage` events, with `burnline pull`."
_PROBLEMS = "The Sources page and the `problems` view show the lines. Fix them and load the file again."
# The noun that is counted, the sentence, and what to do.
_GAPS = {
    GapCode.open_call: ("model call", "{count} started and never ended.", _WAIT),
    GapCode.unended_step: ("step", "{names} never ended, so its totals are missing.", _WAIT),
    GapCode.no_root_span: ("", "The root span is missing. That span is written last, so a crash loses it.", _WAIT),
    GapCode.unmatched_telemetry: (
        "call",
        "The telemetry has {count} that no recorded call matches, left out so that nothing is counted twice.",
        "Load every file of this session.",
    ),
    GapCode.no_feed: ("thread", "No feed with calls for {count}: {names}.", _PULL),
    GapCode.totals_only: ("thread", "Only a usage total, and no calls, for {count}: {names}.", _PULL),
    GapCode.missing_calls: ("", "Some calls of {names} are missing; its usage total stands in for them.", _PULL),
    GapCode.missing_tokens: ("token", "The platform counts {count} that are in no recorded call.", _PULL),
    GapCode.no_transcript: (
        "agent",
        "No transcript with calls for {count}: {names}.",
        "Load the session's file together with the folder of the same name beside it.",
    ),
    GapCode.only_progress: (
        "agent",
        "The last call of {count} is missing, since only progress lines are loaded: {names}.",
        "Load the session's file together with the folder of the same name beside it.",
    ),
    GapCode.reply_without_call: ("time", "{names} replied {count} with no model call in the recording.", _PULL),
    GapCode.unreported_searches: (
        "time",
        "The session searched the web {count} that no reported total covers.",
        _TOTALS,
    ),
    GapCode.unreported_time: ("second", "The session ran for about {count} that no reported total covers.", _TOTALS),
    GapCode.no_usage: ("", "No line says how many tokens were used.", "Log each call's model and usage."),
    GapCode.unread_lines: ("place", "The trace's files hold unreadable text, in {count}.", _PROBLEMS),
    GapCode.unclear_lines: ("line", "The tokens on {count} may or may not be counted already.", _PROBLEMS),
    GapCode.unclear_total: (
        "",
        "A reported total may or may not cover some calls, so the lower reading is used.",
        "Load every file of this session, and of any session that it was forked from.",
    ),
    GapCode.unread_counts: (
        "record",
        "Burnline cannot account for {names} in {count}, so the cheapest reading is used.",
        "Open the record in the transcript. The manual's page on cost says which counts are read.",
    ),
    GapCode.no_calls: (
        "agent",
        "No span has the usage of {count}: {names}.",
        "Instrument the model's client too, so that each call has a span.",
    ),
    GapCode.lost_parent: (
        "span",
        "The parent of {count} never arrived, so other spans may be missing too.",
        "Look for dropped spans in the exporter's log, and flush it before the program ends.",
    ),
    GapCode.exported_short: (
        "",
        "The trace was already incomplete when it was exported.",
        "See the trace that it was exported from.",
    ),
    GapCode.not_derived: ("", "Burnline could not read this trace: {names}.", "A later version tries again."),
    GapCode.removed_part: (
        "",
        "An earlier part of the trace was forgotten or has expired.",
        "Load the trace's files into this store to have all of it again.",
    ),
    GapCode.skipped_records: ("record", "The sender could not deliver {count}.", "The Sources page says why."),
    GapCode.no_agent_file: (
        "agent",
        "The file of {count} is not loaded: {names}.",
        "Load the whole folder of sessions, since each agent has a file of its own.",
    ),
    GapCode.unrecorded_summary: (
        "compaction",
        "The call that wrote the summary is not recorded for {count}.",
        "Nothing can be done: this program does not record that call's usage.",
    ),
    GapCode.no_session_total: (
        "call",
        "Input tokens are missing for {count}, since they are recorded only when the session is shut down.",
        "Leave the session with /exit, which writes its totals, and load its file again.",
    ),
}

_MEND = "Fix that, and push again."
_SKIPPED = {
    Cause.unreadable_file: ("", "A file or folder that could not be read.", _MEND),
    Cause.partly_read_file: ("place", "{count} where a file is damaged, or a record is over a limit.", _MEND),
    Cause.too_large: ("record", "{count} too large to send.", "Push once without --with-content."),
    Cause.not_understood: (
        "record",
        "{count} that the server did not understand.",
        "Upgrade the server, and push again.",
    ),
    Cause.refused_request: (
        "",
        "All that follows a request which the server or its proxy refused.",
        "Fix what the refusal names, and push again.",
    ),
    Cause.refused_telemetry: (
        "time",
        "OpenTelemetry data that the server refused, {count}.",
        "The exporter's log says why.",
    ),
    Cause.not_in_original: (
        "record",
        "{count} with usage, of a run that someone else sent first.",
        "Have the first sender push the rest of that run.",
    ),
}

_REPAIRS = {
    Repair.orphan: "has no recorded parent; placed under the root",
    Repair.cycle: "is its own ancestor; placed under the root",
    Repair.only_events: "known only from its events",
    Repair.closed_with_run: "never ended; closed with its run",
    Repair.never_ended: "never ended",
    Repair.no_end: "no end is recorded",
    Repair.open_call: "a model call was left open",
    Repair.no_root_span: "its root span is missing; the other spans were adopted",
    Repair.second_format: "it is from another kind of log that uses the same id, and its spend is added",
    Repair.unlinked: "unlinked: no call is known to have started it, so it is placed under the main thread",
    Repair.no_launch: "unlinked: the call that launched it is not loaded",
    Repair.phase_guessed: "its phase is a guess from timing",
    Repair.start_guessed: "its start is not logged, so its bar begins at the earliest it could have",
    Repair.start_from_duration: "a stream stamps few lines, so its start is worked back from its reported duration",
    Repair.run_again: "its step was run again by another agent",
    Repair.attempt: "attempt {} at its step",
    Repair.resumed: "resumed {}",
    Repair.refused: "{}",
    Repair.no_calls: "its calls were not recorded, so its usage is unknown",
    Repair.no_transcript: "no transcript with its calls is loaded, so its usage is unknown",
    Repair.no_agents: "none of its agents' transcripts is loaded",
    Repair.grader_unreported: "grader usage not reported",
    Repair.from_state: "its totals are from run-state.json",
    Repair.from_total: "priced from its usage total",
    Repair.stale_total: "its usage total is stale",
    Repair.only_in_total: "{} in its usage total, but in no recorded call",
    Repair.only_in_client_total: "in the client's total, but in no recorded call",
    Repair.split_from_total: "split into input and output as its step's total is",
    Repair.unknown_pass: "has a pass of an unknown type, which may not be counted",
    Repair.declined: "it declined, and another model was tried",
    Repair.free_refusal: "refused before any output, which is not billed",
    Repair.no_final_usage: "it has no final usage",
    Repair.no_start: "its start was not recorded",
    Repair.no_latency: "its latency was not measured",
    Repair.no_result: "no result was recorded",
    Repair.denied: "denied",
    Repair.input_without_cache: "its input is less than its cache counts, so it is taken to leave them out",
    Repair.by_type: "all subagents of this type, which only spans would tell apart",
    Repair.only_in_telemetry: "known only from telemetry",
    Repair.only_for_session: "recorded only as the session's total, and not for each call",
}


def gap_sentence(gap: Gap) -> str:
    noun, sentence, _ = _GAPS[gap.code]
    count = plural(len(gap.names) if gap.count is None else gap.count, noun)
    return sentence.format(count=count, names=listing(list(gap.names)))


def skipped_sentence(cause: Cause, count: int) -> str:
    noun, sentence, _ = _SKIPPED[cause]
    return sentence.format(count=plural(count, noun))


def skipped_advice(cause: Cause) -> str:
    return _SKIPPED[cause][2]


def gap_advice(gap: Gap) -> str:
    return _GAPS[gap.code][2]


def repair_words(repair: Repair, detail: str = "") -> str:
    return _REPAIRS[repair].format(detail).strip()
