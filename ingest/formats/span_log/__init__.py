"""The span dialect of run logs: a line per span, written when the span ends."""

from ingest.formats.base import Format
from ingest.formats.redaction import Redaction
from ingest.formats.span_log.reader import describe, read_spans
from ingest.sql import sql_beside

FORMAT = Format(
    name="span_log",
    keys=("trace_id", "span_id"),
    claim_sql="CASE WHEN k.trace_id <> '' AND k.span_id <> '' THEN claim(k.trace_id, record_id := k.span_id) END",
    events_sql=sql_beside(__file__, "events.sql"),
    read=read_spans,
    describe=describe,
    redaction=Redaction(kept=frozenset({"kind"}), payloads=frozenset({"tool_input", "tool_result"})),
)
