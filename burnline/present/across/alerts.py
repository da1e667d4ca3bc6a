"""Alerts in words, and the table of what is running now."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal

from burnline.present.phrases import (
    clip,
    digits_apart,
    digits_for,
    duration,
    exact_money,
    listing,
    money,
    percent,
    plural,
)
from burnline.present.tables import Column, Link, Table, cost_column, event_link
from burnline.present.traces import in_words
from burnline.queries.across.running import Alert, Standing, TraceFinding
from burnline.queries.local.replay import Firing, Replay
from burnline.sql import Row

SEVERAL_OWNERS = "several agents"  # a cause of a notice, as the names of unpriced models are
_MOST_CHARACTERS = 300
_LOOK_ALIKES = str.maketrans({"<": "‹", ">": "›", "@": "＠", "[": "［", "]": "］", "&": "＆", "|": "¦", "\\": "＼"})


def inert(text: str, most: int = _MOST_CHARACTERS) -> str:
    """Each chat service has escapes of its own, so what could ping, link or format is replaced and not escaped."""
    line = clip("".join(each if each.isprintable() else " " for each in text[: most * 4]), most).translate(_LOOK_ALIKES)
    line = re.sub(r"[*`~]|(?<![A-Za-z0-9])_+|_+(?![A-Za-z0-9])|#(?!\d)", "", line)
    return re.sub(r"(?i):(?=//)|(?<=www)\.|:(?=[\w+-]+:)", lambda found: "．" if found[0] == "." else "：", line)


def cause_of(trace: Standing) -> TraceFinding | None:
    """In a trace that is still being written, a gap is only work under way."""
    return next((each for each in trace.findings if each.rule != "incomplete" and each.severity != "info"), None)


def message(name: str, trace: Standing, happened: str, cause: TraceFinding | None) -> str:
    is_known = trace.cost_usd is not None
    spent = (
        f"The run has spent {money(trace.cost_usd, trace.is_lower_bound, digits=digits_for([trace.cost_usd]))}"
        if is_known
        else "None of the run's work has a price"
    )
    window = trace.rate_window if is_known and trace.usd_per_minute else None
    if window and window < timedelta(minutes=1):
        spent += f" in {duration(window.total_seconds() * 1000)}"
    elif window:
        spent += f", {money(trace.usd_per_minute, trace.unpriced_calls > 0)} of it in its last minute"
    if trace.budget_usd is None:
        cap = "It has no cap."
    elif trace.cost_usd is not None and trace.cost_usd >= trace.budget_usd:
        cap = f"It has reached its {money(trace.budget_usd)} cap."
    elif (minutes := trace.minutes_to_cap) is not None and trace.status == "open":
        cap = f"At that rate it reaches its {money(trace.budget_usd)} cap in {duration(float(minutes) * 60_000)}."
    else:
        cap = f"Its cap is {money(trace.budget_usd)}."
    why = f"Likely cause: {in_words(cause.rule)}. {inert(cause.message)}" if cause else "No finding names a cause."
    return f"{inert(name, 80)}: {inert(trace.name, 80)} {happened}. {spent}. {cap} {why}"


def happened(
    condition: str, threshold: object, trace: Standing, measure: Decimal | timedelta | TraceFinding | None
) -> str:
    """What a rule saw. `measure` is the usual cost, the steepest minute, the silence or the finding."""
    limit = threshold if isinstance(threshold, Decimal) else Decimal(0)
    if isinstance(measure, TraceFinding):
        return f"has a finding of {in_words(measure.rule)} ({measure.severity})"
    if isinstance(measure, timedelta):
        return f"is open, and has been silent for {duration(measure.total_seconds() * 1000)}"
    if condition == "usd_per_minute" and measure and measure > trace.usd_per_minute:
        spent = money(measure, digits=digits_apart(measure, limit))
        return f"spent {spent} within a minute, over the limit of {exact_money(limit)} a minute"
    return {
        "usd": f"has passed {exact_money(limit)}",
        "usd_per_minute": f"is spending over {exact_money(limit)} a minute",
        "cap_share": f"has passed {percent(limit)} of its cap",
        "times_usual": f"has passed {limit.normalize():f} times its agent's usual {money(measure)}",
        "status": f"is now {in_words(trace.status)}".replace("is now needs", "now needs a"),
    }[condition]


def notice(name: str, trace: Standing, cause: str) -> str:
    """That a rule cannot judge. It is given once, for the first trace that shows it."""
    if cause == SEVERAL_OWNERS:
        why = (
            "it would fire, but the run has not named its agent yet, and may be another's. It fires once that is known"
        )
    elif cause:
        why = f"{inert(cause, 80)} has no price. Add one to the settings"
    else:
        why = "some calls have no price, since they name no model or have no counts. The run's Budget page says which"
    return f"{inert(name, 80)} cannot judge runs such as {inert(trace.name, 80)}: {why}."


def state_of(alert: Alert) -> str:
    return "notice" if alert.is_undecided else "cleared" if alert.cleared_at else "firing"


def alert_rows(alerts: Sequence[Alert]) -> list[Row]:
    """What alerts.html and alert_history.html show."""
    return [
        each._asdict()
        | {
            "state": state_of(each),
            "link": Link("budget", {"trace": each.trace_id}) if each.trace_id else Link("review"),
        }
        for each in alerts
    ]


def names_by_trace(alerts: Sequence[Alert]) -> dict[str, str]:
    """The rules that have fired on each, where nobody has acknowledged it."""
    names = defaultdict[str, list[str]](list)
    for each in alerts:
        if each.trace_id and not (each.acknowledged_at or each.is_undecided):
            names[each.trace_id].append(each.name)
    return {trace_id: listing(own) for trace_id, own in names.items()}


def evidence(trace: Standing, cause: TraceFinding | None) -> Link:
    return (
        event_link(trace.trace_id, cause.event_id)
        if cause and cause.event_id
        else Link("budget", {"trace": trace.trace_id})
    )


def running_table(traces: list[Standing], fired: list[Alert], now: datetime) -> Table:
    """The hottest first."""
    rows, names = [], names_by_trace(fired)
    for trace in (each.as_of(now) for each in traces):
        cause, minutes = cause_of(trace), trace.minutes_to_cap
        rows.append(
            trace._asdict()
            | {"link": Link("budget", {"trace": trace.trace_id}), "alerts": names.get(trace.trace_id)}
            | {"usd_per_minute": None if trace.cost_usd is None else trace.usd_per_minute}
            | {"to_cap_ms": None if minutes is None else float(minutes) * 60_000}
            | {"finding": cause and in_words(cause.rule).capitalize(), "found": cause}
        )
    columns = (
        Column("name", "Running now", "name"),
        cost_column(),
        Column("usd_per_minute", "Last minute", "usd", at_least="unpriced_calls", unknown="unpriced"),
        Column("budget_usd", "Cap", "usd"),
        Column("to_cap_ms", "Time to the cap", "duration"),
        Column("finding", "Worst finding", "finding", unknown=""),
        Column("alerts", "Alerts", "alert", unknown=""),
    )
    return Table(columns, sorted(rows, key=lambda row: (-(row["usd_per_minute"] or 0), -(row["cost_usd"] or 0))))


def replay_table(firings: Sequence[Firing], is_of_plans: bool) -> Table:
    columns = (
        Column("subject", "Plan" if is_of_plans else "Trace"),
        Column("status", "Ended as", "status"),
        Column("fired_at", "Would have fired", "time"),
        cost_column("before_usd", "Spent by then"),
        cost_column("after_usd", "Spent after"),
    )
    return Table(columns, [each._asdict() for each in firings])


def replay_sentence(name: str, found: Replay, is_of_plans: bool) -> str:
    fired, whole = found.firings, plural(found.judged, "period" if is_of_plans else "trace")
    sentence = f"{name} would have fired on {len(fired):,} of {whole}."
    if fired:
        known = [each.after_usd for each in fired if each.after_usd is not None]
        after = money(sum(known) if known else None, any(each.is_lower_bound for each in fired), "an unknown amount")
        good = "" if is_of_plans else f", and {sum(each.status == 'completed' for each in fired):,} of them completed"
        sentence += f" They spent {after} afterwards{good}."
    return sentence + (
        f" {found.undecided:,} more could not be judged, for calls with no price." if found.undecided else ""
    )
