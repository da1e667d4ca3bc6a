"""A trace's records as one file that `load` reads to the same figures."""

import json
import os
from collections.abc import Iterator
from typing import Any

from burnline.model.formats import Formats
from burnline.queries.records import additions, raw_records
from burnline.sql import Connection


def recording_lines(db: Connection, trace_id: str, formats: Formats, is_redacted: bool = False) -> Iterator[str]:
    secret = os.urandom(16)
    if added := additions(db, trace_id):
        yield json.dumps({"format": "burnline", "trace_id": trace_id, "path": "", "record": added}) + "\n"
    for name, feed, record_id, raw, strict in raw_records(db, trace_id):
        if is_redacted:
            raw = json.dumps(formats[name].redaction.applied(_parsed(strict), secret), ensure_ascii=False)
        yield formats[name].recording_line(trace_id, feed, record_id, raw) + "\n"


def _parsed(record: str) -> Any:
    try:  # Python limits an integer's digits, and DuckDB does not
        return json.loads(record, parse_int=lambda digits: int(digits) if len(digits) < 99 else None)
    except json.JSONDecodeError:
        return {}
