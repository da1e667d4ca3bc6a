"""Between the model's `Usage` and its columns in SQL."""

from ingest.model import Usage, Work
from ingest.sql import Row

_CLASSES = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_COUNTS = (*_CLASSES, "cache_write_1h_tokens", "web_searches")


def usage_in(row: Row) -> Usage:
    return Usage(**{name: int(row.get(name) or 0) for name in _COUNTS})


def fields_of(record: object) -> Row:
    """Like dataclasses.asdict, without its deep copy."""
    return {name: getattr(record, name) for name in record.__slots__}  # type: ignore[attr-defined]


def work_row(trace_id: str, work: Work) -> Row:
    row = {**fields_of(work), "trace_id": trace_id}
    usage, served = row.pop("usage"), row.pop("served")
    if served:
        row |= {"model": served.model, "speed": served.speed, "geo": served.geo}
    if usage is None:
        row["is_final"] = work.is_error  # a failed call costs nothing; any other costs something unknown
    elif usage.bare_tokens:
        row["bare_tokens"] = usage.total_tokens
    else:
        row |= {name: getattr(usage, name) for name in _COUNTS}
    return row
