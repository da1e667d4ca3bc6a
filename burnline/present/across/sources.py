"""Each file and session that the store reads from, and how it stands."""

import re
from datetime import datetime, timedelta
from pathlib import PureWindowsPath

from burnline.access.tokens import Token
from burnline.model.skipped import Cause
from burnline.present.phrases import rough_duration
from burnline.present.tables import Column, Link, Table
from burnline.present.wording import skipped_advice, skipped_sentence
from burnline.queries.across.senders import SILENT_AFTER, Sender
from burnline.queries.local.sources import Clock, Problem, Skipped, Source


def source_table(sources: list[Source]) -> Table:
    rows = [source._asdict() for source in sources]
    for row in rows:
        folder, _, name = row["source"].removeprefix("api:").rpartition("/")
        row |= {"name": name, "note": row["detail"] or folder, "what": row.pop("kind")}
        row["link"] = Link("sources", {"source": row["source"]})
    columns = (
        Column("name", "Source", "name"),
        Column("what", "Kind"),
        Column("state", "State", "status"),
        Column("last_event_at", "Last event", "time"),
        Column("lag_ms", "Lag", "duration"),
        Column("records", "Records", "count"),
        Column("traces", "Traces", "count"),
        Column("problems", "Problems", "count"),
    )
    return Table(columns, rows, "Nothing has been read yet. Files that are loaded or followed are listed here.")


def clock_sentence(clock: Clock) -> str:
    name = PureWindowsPath(re.sub(r" \(push \w+\)$", "", clock.source)).name
    by = rough_duration(abs(clock.ahead_by) + timedelta(seconds=30))
    side = "ahead of" if clock.ahead_by > timedelta(0) else "behind"
    return (
        f"The times from {name} are about {by} {side} this machine's clock. "
        "Check that sender's clock and time zone. Alerts go by when its records arrive."
    )


def sender_table(senders: list[Sender], now: datetime, title: str = "Sender") -> Table:
    def state(sender: Sender) -> str:
        if sender.revoked_at:
            return "revoked"
        return "sending" if sender.last_contact_at and now - sender.last_contact_at < SILENT_AFTER else "silent"

    rows = [each._asdict() | {"note": _pairs(each.tags), "state": state(each)} for each in senders]
    columns = (
        Column("name", title, "name"),
        Column("state", "State", "status"),
        Column("last_contact_at", "Last contact", "time", unknown="never"),
        Column("version", "Version"),
        Column("traces", "Traces", "count"),
        Column("skipped", "Skipped", "count"),
    )
    return Table(columns, rows)


def skipped_table(skipped: list[Skipped]) -> Table:
    rows = [
        {
            "name": each.sender,
            "note": each.trace_id or (each.file and f"file {each.file}"),
            "state": "dismissed" if each.dismissed_at else "missing",
            "what": skipped_sentence(Cause(each.cause), each.count),
            "advice": None if each.dismissed_at else skipped_advice(Cause(each.cause)),
            "skipped_at": each.skipped_at,
        }
        for each in skipped
    ]
    columns = (
        Column("name", "Sender", "name"),
        Column("state", "State", "status"),
        Column("what", "What"),
        Column("advice", "What to do"),
        Column("skipped_at", "Since", "time"),
    )
    return Table(columns, rows)


def token_table(tokens: list[Token]) -> Table:
    columns = (
        Column("name", "Name", "name"),
        Column("role", "Role"),
        Column("tags", "Tags"),
        Column("created_at", "Made", "time"),
        Column("revoked_at", "Revoked", "time"),
    )
    rows = [token._asdict() | {"tags": _pairs(token.tags) or None} for token in tokens]
    return Table(columns, rows, "There is no token, so the dashboard is open to this machine, and to no other.")


def _pairs(tags: dict[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in tags.items())


def problem_table(problems: list[Problem]) -> Table:
    rows = [each._asdict() | {"name": PureWindowsPath(each.source).name} for each in problems]  # either slash
    columns = (
        Column("name", "Source", "name"),
        Column("line", "Line", "count"),
        Column("message", "Cause"),
        Column("raw", "It began with"),
    )
    return Table(columns, rows, "Every line was understood.")
