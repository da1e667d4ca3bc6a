"""Claude Managed Agents: session and thread objects, and the events of their feeds."""

from burnline.sql import sql_beside
from ingest.formats.base import Format, Shape
from ingest.formats.managed_agents import identity
from ingest.formats.managed_agents.cookbook import split_export
from ingest.formats.managed_agents.describe import REDACTION, describe
from ingest.formats.managed_agents.reader import read_session

FORMAT = Format(
    name="managed_agents",
    keys=("type", "id", "processed_at", "session_id", "session_thread_id"),
    claim_sql=sql_beside(__file__, "claim.sql"),
    events_sql=sql_beside(__file__, "events.sql"),
    calls_sql=sql_beside(__file__, "calls.sql"),
    time_keys=("created_at", "updated_at"),
    read=read_session,
    describe=describe,
    redaction=REDACTION,
    shapes=(Shape("a Managed Agents event", ("type", "id", "processed_at"), "its type is none of a session's"),),
    split=split_export,
    own_line=identity.recording_line,
    name_traces=identity.name_traces,
    link_neighbours=identity.link_by_folder,
)
