"""Labels that the user gives traces, to break spend down by. They survive a rebuild."""

from burnline.errors import BurnlineError
from burnline.sql import Connection, insert_rows


def parse_pairs(pairs: list[str]) -> list[tuple[str, str]]:
    parsed = [(key.strip(), value.strip()) for key, _, value in (pair.partition("=") for pair in pairs)]
    for pair, (key, value) in zip(pairs, parsed, strict=True):
        if not (key and value):
            raise BurnlineError(f"{pair} is not of the form KEY=VALUE, such as team=search.")
    return parsed


def record_tags(db: Connection, trace_ids: list[str], tags: dict[str, str]) -> None:
    chosen = "SELECT unnest($1::VARCHAR[]) AS trace_id"
    db.execute(f"DELETE FROM _tags WHERE trace_id IN ({chosen}) AND list_contains($2, key)", [trace_ids, list(tags)])
    db.execute(f"INSERT INTO _queue SELECT trace_id, NULL, NULL, 1 FROM ({chosen})", [trace_ids])
    rows = ({"trace_id": trace_id, "key": key, "value": value} for trace_id in trace_ids for key, value in tags.items())
    insert_rows(db, "_tags", rows)
