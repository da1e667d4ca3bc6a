"""Notes on a trace or an event. They survive a rebuild, and follow a trace that is merged."""

from uuid import uuid4

from burnline.sql import Row, fetch_rows, insert_rows, utc_now
from burnline.store.database import Store

_IS_STORED = "FROM _traces WHERE trace_id = ?"


def add_note(store: Store, trace_id: str, event_id: str | None, text: str, author: str | None = None) -> None:
    note = {"note_id": uuid4().hex, "trace_id": trace_id, "event_id": event_id, "written_at": utc_now(), "text": text}
    with store.write() as db:
        insert_rows(db, "_notes", [note | {"author": author}])


def delete_note(store: Store, note_id: str, only_of: str | None = None) -> list[Row]:
    """Returns what `restore_notes` takes."""
    with store.write() as db:
        query = "DELETE FROM _notes WHERE note_id = $1 AND ($2 IS NULL OR author = $2) RETURNING *"
        return fetch_rows(db, query, [note_id, only_of])


def restore_notes(store: Store, notes: list[Row]) -> None:
    """Unless their trace has been forgotten meanwhile."""
    with store.write() as db:
        insert_rows(db, "_notes", [each for each in notes if db.execute(_IS_STORED, [each["trace_id"]]).fetchall()])
