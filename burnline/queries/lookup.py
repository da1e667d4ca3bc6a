"""Finding a trace by what people call it."""

from burnline.errors import BurnlineError
from burnline.sql import Connection


def find_trace(db: Connection, name: str) -> str:
    """The trace with this id, former id, thread id or title, or the only one of this agent or start of an id."""
    name = name.encode(errors="replace").decode()
    matches = db.execute(
        """
        WITH candidates AS (
            SELECT trace_id, 1 AS rank FROM _traces WHERE trace_id = $name
            UNION ALL SELECT trace_id, 2 FROM _aliases SEMI JOIN _traces USING (trace_id) WHERE alias = $name
            UNION ALL SELECT trace_id, 3 FROM _traces WHERE $name IN (title, label) OR starts_with(trace_id, $name)
            UNION ALL SELECT trace_id, 4 FROM _traces WHERE agent = $name
        )
        SELECT DISTINCT trace_id FROM candidates WHERE rank = (SELECT min(rank) FROM candidates) ORDER BY 1
        """,
        {"name": name},
    ).fetchall()
    if not matches and db.execute("SELECT 1 FROM _expired_traces WHERE trace_id = ?", [name]).fetchall():
        raise BurnlineError(f"{name} has passed the retention period. Only its spend is kept, in the review.")
    if not matches:
        raise BurnlineError(f"No trace is called {name}. `burnline list` shows the ones in the store.")
    if len(matches) > 1:
        raise BurnlineError(f"{name} fits {len(matches)} traces, such as {matches[0][0]} and {matches[1][0]}.")
    return str(matches[0][0])
