"""Codex CLI's rollouts: a file for each thread, whose first line names it."""

from string import Template

from burnline.sql import sql_beside
from ingest.formats.base import Format, Home, Links, Shape
from ingest.formats.codex.describe import describe
from ingest.formats.codex.fields import FAILED, REMOTE, TIMING, record
from ingest.formats.codex.reader import read_rollouts
from ingest.formats.headers import named_by_headers

FORMAT = Format(
    name="codex",
    keys=("type", "id", "timestamp", "record_type"),
    match_sql=sql_beside(__file__, "match.sql"),
    events_sql=Template(sql_beside(__file__, "events.sql")).safe_substitute(
        failed=FAILED, remote=REMOTE, timing=TIMING
    ),
    calls_sql=sql_beside(__file__, "forks.sql"),
    links=Links(name_traces=named_by_headers("codex")),
    read=read_rollouts,
    describe=describe,
    fields=record,
    shapes=(Shape("a Codex rollout's line", ("timestamp", "type", "payload"), "its type is none of a rollout's"),),
    home=Home("Codex", "CODEX_HOME", ".codex", ("sessions", "archived_sessions")),
)
