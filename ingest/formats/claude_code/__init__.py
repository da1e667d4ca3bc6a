"""What Claude Code and the Agent SDK write: transcripts with their side files, and stream-json."""

from ingest.formats.base import Format
from ingest.formats.claude_code.describe import REDACTION, describe
from ingest.formats.claude_code.reader import read_session
from ingest.sql import sql_beside

FORMAT = Format(
    name="claude_code",
    keys=("type", "sessionId", "session_id", "uuid", "agentType", "runId"),
    macros_sql=sql_beside(__file__, "macros.sql"),
    claim_sql=sql_beside(__file__, "claim.sql"),
    landed_sql=sql_beside(__file__, "copies.sql"),
    events_sql=sql_beside(__file__, "events.sql"),
    calls_sql=sql_beside(__file__, "calls.sql"),
    read=read_session,
    describe=describe,
    redaction=REDACTION,
)
