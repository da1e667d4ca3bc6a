"""Within a commit: keeping each sender to its own traces, and storing what it says about them."""

from collections import defaultdict

from burnline.sql import Connection, fetch_rows, insert_rows, utc_now
from ingest.formats.base import Link
from ingest.records.scripts import run, script
from ingest.sources.piece import Labels, Piece, Sender

_TRACES = "trace_id IN (SELECT unnest(?::VARCHAR[]))"


def claim_traces(db: Connection, pieces: list[Piece]) -> dict[str, list[str]]:
    """A trace belongs to whoever brought it first. Drops the records of the others, and returns their ids by source."""
    refused = defaultdict(list)
    if any(piece.sender for piece in pieces):
        run(db, "senders.claim")
        for source, trace_id in sorted(set(db.execute(script("senders.refuse")).fetchall())):
            refused[source].append(trace_id)
    return refused


def keep_labels(db: Connection, pieces: list[Piece]) -> list[Link]:
    """Returns the ids that a sender has found to name one trace."""
    senders = {piece.sender.name: piece.sender for piece in pieces if piece.sender}
    if not senders:
        return []
    _note_contacts(db, list(senders.values()))
    told = {(p.sender.name, key): each for p in pieces if p.sender for key, each in (p.labels or {}).items()}
    query = f"FROM _sent WHERE trace_id IN (SELECT trace_id FROM new_keys) OR {_TRACES}"
    changed, labelled = [], dict[str, Labels]()
    for row in fetch_rows(db, query, [[trace_id for _, trace_id in told]]):
        if sender := senders.get(row["sender"]):
            labels = told.get((sender.name, row["trace_id"]))
            stamps = sender.stamps | row["stamps"]  # someone who changes teams does not take past spend along
            labelled |= {row["trace_id"]: labels} if labels else {}
            if (new := row | {"stamps": stamps, "tags": labels.tags if labels else row["tags"]}) != row:
                changed.append(new)
    if trace_ids := [row["trace_id"] for row in changed]:
        db.execute(f"DELETE FROM _sent WHERE {_TRACES}", [trace_ids])
        insert_rows(db, "_sent", changed)
        db.execute("INSERT INTO _queue SELECT unnest(?::VARCHAR[]), NULL, NULL, 1", [trace_ids])
    _keep_the_rest(db, labelled)
    return [(alias, trace_id) for trace_id, labels in labelled.items() for alias in labels.aliases]


def _note_contacts(db: Connection, senders: list[Sender]) -> None:
    db.execute("DELETE FROM _contacts WHERE sender IN ?", [[each.name for each in senders]])
    insert_rows(db, "_contacts", ({"sender": s.name, "seen_at": utc_now(), "version": s.version} for s in senders))


def _keep_the_rest(db: Connection, labelled: dict[str, Labels]) -> None:
    if labelled:
        run(db, "tables.labels")
        insert_rows(db, "new_labels", (vars(labels) | {"trace_id": key} for key, labels in labelled.items()))
        run(db, "senders.labels")
