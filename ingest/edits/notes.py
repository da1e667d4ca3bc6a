"""Notes on a trace or an event. They survive a rebuild, and follow a trace that is merged."""

from uuid import uuid4

from burnline.sql import insert_rows, utc_now
from burnline.store.database import Store


def add_note(store: Store, trace_id: str, event_id: str | None, text: str, author: str | None = None) -> None:
    note = {"note_id": uuid4().hex, "trace_id": trace_id, "event_id": event_id, "written_at": utc_now(), "text": text}
    with store.write() as db:
        insert_rows(db, "_notes", [note | {"author": author}])


def delete_note(store: Store, note_id: str, only_of: str | None = None) -> None:
    with store.write() as db:
        db.execute("DELETE FROM _notes WHERE note_id = $1 AND ($2 IS NULL OR author = $2)", [note_id, only_of])
