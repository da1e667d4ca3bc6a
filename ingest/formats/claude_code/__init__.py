"""What Claude Code and the Agent SDK write: transcripts with their side files, and stream-json."""

from burnline.sql import run_script, sql_beside
from ingest.formats.base import Format, Home, Links, Shape
from ingest.formats.claude_code.describe import describe
from ingest.formats.claude_code.fields import record
from ingest.formats.claude_code.reader import read_session
from ingest.formats.claude_code.related import other_totals, relate_sessions

_STEPS = ("lines", "unnamed", "copies", "calls", "details", "forks")

FORMAT = Format(
    name="claude_code",
    keys=("type", "sessionId", "session_id", "uuid", "agentType", "runId", "fromProgress"),
    macros=lambda _: sql_beside(__file__, "macros.sql"),
    match_sql=sql_beside(__file__, "match.sql"),
    events_sql=sql_beside(__file__, "events.sql"),
    calls_sql="".join(sql_beside(__file__, f"{name}.sql") for name in _STEPS),
    links=Links(
        relate=relate_sessions,
        find_merges=lambda db: run_script(db, sql_beside(__file__, "teams.sql")),
        other_events=other_totals,
    ),
    time_keys=("began_at", "timestamp", "startTime", "workflowProgress", "startedAt"),
    read=read_session,
    describe=describe,
    shapes=(Shape("a Claude Code line", ("type", "sessionId", "uuid", "message"), "its type is none of a session's"),),
    fields=record,
    home=Home("Claude Code", "CLAUDE_CONFIG_DIR", ".claude", ("projects",)),
    workplace_keys=("cwd", "gitBranch"),
)
