"""Gemini CLI's sessions: a log of changes to a list of messages, or in older versions that list as one document."""

from burnline.sql import sql_beside
from ingest.formats.base import Format, Home, Links
from ingest.formats.coding_agents import copied_calls_sql
from ingest.formats.gemini_cli.reader import read_session
from ingest.formats.gemini_cli.records import FIELDS, describe, split
from ingest.formats.headers import named_by_headers

FORMAT = Format(
    name="gemini_cli",
    keys=("type", "id", "timestamp", "sessionId", "session_id", "projectHash", "startTime", "kind"),
    match_sql=sql_beside(__file__, "match.sql"),
    events_sql=sql_beside(__file__, "events.sql"),
    calls_sql=copied_calls_sql("gemini_cli"),
    links=Links(name_traces=named_by_headers("gemini_cli")),
    split=split,
    time_keys=("tools", "ended_at"),
    read=read_session,
    describe=describe,
    fields=FIELDS,
    home=Home("Gemini CLI", "GEMINI_CLI_HOME", "", (".gemini/tmp",)),
)
