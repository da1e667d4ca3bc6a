"""GitHub Copilot CLI's events.jsonl. Each call has its output there, and only the session has its input."""

from burnline.sql import sql_beside
from ingest.formats.base import Format, Home, Links
from ingest.formats.coding_agents import copied_calls_sql
from ingest.formats.copilot_cli.reader import read_session
from ingest.formats.copilot_cli.records import describe, record
from ingest.formats.headers import named_by_headers

FORMAT = Format(
    name="copilot_cli",
    keys=("type", "id", "timestamp", "parentId"),
    match_sql="""
        CASE WHEN contains(k.type, '.') OR k.type = 'abort' THEN CASE WHEN k.id <> '' AND k.timestamp IS NOT NULL
            AND (k.parentId IS NOT NULL OR contains(raw, '"parentId"')) AND contains(raw, '"data"')
        THEN match(
            NULL, record_id := k.id, is_sure := regexp_matches(k.type, '^(session|user|assistant|tool)[.]'),
            clue := CASE WHEN k.type = 'session.start' AND (raw ->> '$.data.sessionId') <> ''
                THEN header_clue(raw ->> '$.data.sessionId', NULL, false, NULL) ELSE ''
            END
        ) END END
    """,
    events_sql=sql_beside(__file__, "events.sql"),
    calls_sql=copied_calls_sql("copilot_cli"),
    links=Links(name_traces=named_by_headers("copilot_cli")),
    read=read_session,
    describe=describe,
    fields=record,
    home=Home("Copilot CLI", "COPILOT_HOME", ".copilot", ("session-state",)),
)
