"""The body of an OTLP/HTTP request, and that of its answer."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from google.protobuf.json_format import ParseDict
from google.protobuf.message import DecodeError
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from ingest.formats.otlp import protobuf, records
from ingest.formats.otlp.records import Record
from ingest.sources.limits import MAX_NESTING, TOO_DEEP, is_too_deep

SIGNALS = ("traces", "logs", "metrics")
_GROUPS = {"traces": "resourceSpans", "logs": "resourceLogs", "metrics": "resourceMetrics"}
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


class UndecodableError(Exception):
    pass


class TooLargeError(Exception):
    pass


@dataclass
class Decoded:
    text: str  # a record on each line
    rejected: int
    counts: Counter[str]  # of the others, by trace


def decode(signal: str, body: bytes, is_json: bool, most: int) -> Decoded:
    """Each record gets a copy of its resource, so `most` bounds their text too."""
    lines, size, rejected, counts = [], 0, 0, Counter[str]()
    try:
        for record in _from_json(signal, body) if is_json else _from_protobuf(signal, body):
            if signal == "logs" and records.is_foreign(record):
                continue
            if not record["belongsTo"]:
                rejected += 1
                continue
            counts[record["belongsTo"]] += 1
            lines.append(line := _ENCODER.encode(record))
            if is_json and line.count("{") + line.count("[") > MAX_NESTING and is_too_deep(record):
                raise RecursionError
            if (size := size + len(line)) > most:
                raise TooLargeError
    except RecursionError:
        raise UndecodableError(f"The body is {TOO_DEEP}.") from None
    except (ValueError, DecodeError) as error:
        raise UndecodableError(f"The body is not OTLP in {'JSON' if is_json else 'protobuf'}: {error}") from None
    # A lone surrogate, as left by a string cut in half, has no UTF-8 form.
    return Decoded("\n".join([*lines, ""]).encode(errors="replace").decode(), rejected, counts)


def _from_json(signal: str, body: bytes) -> Iterable[Record]:
    document = json.loads(body or b"{}")
    groups = document.get(_GROUPS[signal]) or [] if isinstance(document, dict) else None
    if not isinstance(groups, list) or not all(isinstance(each, dict) for each in groups):
        raise ValueError(f"it must be an object with a list of {_GROUPS[signal]}")
    return {"traces": records.spans_in, "logs": records.logs_in}.get(signal, lambda _: ())(document)


def _from_protobuf(signal: str, body: bytes) -> Iterable[Record]:
    if signal == "metrics":
        ExportMetricsServiceRequest.FromString(body)
        return ()
    return protobuf.spans_in(body) if signal == "traces" else protobuf.logs_in(body)


def success(signal: str, rejected: int, of_others: int, is_json: bool) -> bytes:
    count, message = "rejectedSpans", "A span needs a traceId and a spanId."
    if signal == "logs":
        count, message = "rejectedLogRecords", "An event needs a session.id, or the traceId of its span."
    if of_others:
        rejected, message = (
            rejected + of_others,
            f"{message if rejected else ''} The trace is another sender's.".strip(),
        )
    answer: dict[str, Any] = {"partialSuccess": {count: str(rejected), "errorMessage": message}} if rejected else {}
    if is_json:
        return json.dumps(answer).encode()
    kind = ExportLogsServiceResponse if signal == "logs" else ExportTraceServiceResponse
    return bytes(ParseDict(answer, kind()).SerializeToString())


def failure(message: str, is_json: bool) -> bytes:
    """A google.rpc.Status."""
    return json.dumps({"message": message}).encode() if is_json else bytes(Status(message=message).SerializeToString())
