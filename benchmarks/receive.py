"""Spans sent to `burnline receive` as protobuf, until all are queryable, against merely decoding them."""

import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from benchmarks.measure import MIB, Result
from ingest.formats.otlp.requests import decode
from tests.support.command import BURNLINE
from tests.support.stores import TestStore

_TRACES_A_REQUEST, _TURNS, _REQUESTS, _SENDERS = 8, 21, 400, 32
_SPANS = _REQUESTS * _TRACES_A_REQUEST * (1 + 3 * _TURNS)  # 512 to a request, as the SDKs batch them
_START = 1_794_301_200 * 10**9


def _span(trace: int, number: int, parent: int, values: dict[str, str | int]) -> Span:
    attributes = [
        KeyValue(key=key, value=AnyValue(int_value=value) if isinstance(value, int) else AnyValue(string_value=value))
        for key, value in values.items()
    ]
    start = _START + (trace + number) * 10**9
    return Span(
        trace_id=trace.to_bytes(16),
        span_id=(trace * 100 + number).to_bytes(8),
        parent_span_id=(trace * 100 + parent).to_bytes(8) if parent else b"",
        name="synthetic",
        start_time_unix_nano=start,
        end_time_unix_nano=start + (10**9 // 2 if parent else 70 * 10**9),
        attributes=attributes,
    )


def _trace(trace: int) -> Iterator[Span]:
    """An agent, and for each of its turns a model call, that call's HTTP request and a tool call."""
    for turn in range(_TURNS):
        call = 2 + 3 * turn
        usage = {"gen_ai.usage.input_tokens": 2000 + turn, "gen_ai.usage.output_tokens": 100}
        model = {"gen_ai.request.model": "claude-sonnet-4-6", "gen_ai.provider.name": "anthropic"}
        yield _span(trace, call + 1, call, {"http.request.method": "POST", "http.response.status_code": 200})
        yield _span(trace, call, 1, {"gen_ai.operation.name": "chat", **model, **usage})
        yield _span(trace, call + 2, 1, {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "read"})
    yield _span(trace, 1, 0, {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "synthetic"})


def bodies(count: int = _REQUESTS) -> list[bytes]:
    made = []
    for first in range(1, count * _TRACES_A_REQUEST, _TRACES_A_REQUEST):
        spans = [span for trace in range(first, first + _TRACES_A_REQUEST) for span in _trace(trace)]
        made.append(ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": spans}]}]).SerializeToString())
    return made


def run(folder: Path) -> Iterator[Result]:
    store, requests = TestStore(folder), bodies()
    began = time.perf_counter()
    for body in requests:
        decode("traces", body, False, 64 * MIB)
    decoding = time.perf_counter() - began

    command = [BURNLINE, "receive", "--port", "0", "--db", store.path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as receiver:
        try:
            seconds = _send(f"{receiver.stderr.readline().split()[-1]}/v1/traces", requests)
            calls = store.value("SELECT sum(calls) FROM traces")
            status = Path(f"/proc/{receiver.pid}/status")
            peak = int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024 if status.exists() else 0
        finally:
            receiver.terminate()
    if calls != _REQUESTS * _TRACES_A_REQUEST * _TURNS:
        raise SystemExit(f"Only {calls} calls were stored.")
    yield Result(f"{_SPANS:,} spans, sent to queryable", seconds, "s", decoding, target=6)
    yield Result("  peak memory", peak, "MiB", target=1024)


def _send(url: str, requests: list[bytes]) -> float:
    with httpx.Client(trust_env=False, timeout=60) as client, ThreadPoolExecutor(_SENDERS) as senders:

        def send(body: bytes) -> None:
            while (
                answer := client.post(url, content=body, headers={"Content-Type": "application/x-protobuf"})
            ).status_code in (429, 503):
                time.sleep(int(answer.headers["retry-after"]))
            answer.raise_for_status()

        began = time.perf_counter()
        list(senders.map(send, requests))
        return time.perf_counter() - began
