"""OTLP over gRPC, and what both protocols say when nothing can be stored."""

import socket
import threading
from contextlib import contextmanager

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.grpc.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult

from burnline.access.tokens import Role, Tokens, add_token
from burnline.errors import BurnlineError
from burnline.store.schema import prepare
from ingest.ingester import Ingester
from ingest.sources import otlp
from ingest.sources.inbox import Inbox
from ingest.sources.limits import MAX_REQUEST_BYTES
from ingest.sources.receiver import Receiver
from ingest.writer import Writer
from tests.support.events import MILLION, SONNET
from tests.support.receiving import A_TRACE, post, receiving

TRACES, METRICS = "trace.v1.TraceService", "metrics.v1.MetricsService"
Code = grpc.StatusCode


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")


def a_span():
    usage = {"gen_ai.usage.input_tokens": MILLION, "gen_ai.usage.output_tokens": 0}
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": SONNET} | usage
    span = TracerProvider().get_tracer("test").start_span("chat", attributes=attributes)
    span.end()
    return span


def call(address, body=None, service=TRACES, token=None, timeout=10, **options):
    """The status's code, its message and its trailers."""
    body = encode_spans([a_span()]).SerializeToString() if body is None else body
    with grpc.insecure_channel(address.removeprefix("http://")) as channel:
        export = channel.unary_unary(f"/opentelemetry.proto.collector.{service}/Export")
        done = export.future(body, timeout, [("authorization", f"Bearer {token}")] if token else (), **options)
        return done.code(), done.details(), dict(done.trailing_metadata())


@contextmanager
def running(target, stop):
    thread = threading.Thread(target=target)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_the_official_exporters_reach_the_http_port_and_what_was_acknowledged_survives_a_kill(store):
    with receiving(store) as (address, process):
        exporter = OTLPSpanExporter(address, compression=grpc.Compression.Gzip)
        assert [exporter.export([span]) for span in [a_span()] * 2] == [SpanExportResult.SUCCESS] * 2
        provider = LoggerProvider()
        provider.add_log_record_processor(SimpleLogRecordProcessor(OTLPLogExporter(address)))
        values = {"session.id": "by-logs", "model": SONNET, "input_tokens": 2 * MILLION, "output_tokens": 0}
        provider.get_logger("test").emit(body="claude_code.api_request", attributes=values)
        assert call(address, b"", METRICS)[0] == Code.OK
        process.kill()
        provider.shutdown()
        exporter.shutdown()
    assert store.value("SELECT list(cost_usd ORDER BY cost_usd) FROM traces") == [3, 6]


def test_tokens_and_limits_are_those_of_http_and_a_taken_port_stops_nothing(store):
    prepare(store.store)
    sender, viewer = (add_token(store.store, role.name, role, {}) for role in (Role.send, Role.view))
    ingester, said = Ingester(store.store, print), []
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        receiver = Receiver(ingester.inbox, 0, Tokens(store.store), taken.getsockname()[1], said.append)
        with running(lambda: ingester.run([receiver.run]), ingester.stop):
            codes = [call(receiver.address, token=token)[0] for token in (None, "bl_wrong", viewer, sender)]
            assert codes == [Code.UNAUTHENTICATED, Code.UNAUTHENTICATED, Code.PERMISSION_DENIED, Code.OK]
            assert call(receiver.address, b"\xff\xff\xff", token=sender)[0] == Code.INVALID_ARGUMENT
            packed = {"token": sender, "compression": grpc.Compression.Gzip}
            code, _, trailers = call(receiver.address, bytes(MAX_REQUEST_BYTES + 1), **packed)
            assert (code, trailers) == (Code.RESOURCE_EXHAUSTED, {})
            assert post(receiver.address, json=A_TRACE, headers={"Authorization": f"Bearer {sender}"}).is_success
    assert len(said) == 1 and "already in use" in said[0] and receiver.address in said[0]
    assert store.value("SELECT detail FROM sources WHERE state = 'failed'") == said[0]
    assert store.value("SELECT sum(cost_usd) FROM traces") == 6
    assert store.value("SELECT sum(count) FROM skipped") == 2


def test_the_pause_that_is_asked_for_fits_in_what_is_left_of_the_deadline(store, monkeypatch):
    monkeypatch.setattr(otlp, "DEADLINE_SECONDS", 1)
    receiver, stop = Receiver(Inbox(), 0, Tokens(store.store)), threading.Event()
    with running(lambda: receiver.run(stop), stop):
        code, _, trailers = call(receiver.address)
        answer = post(receiver.address, json=A_TRACE)
    info = RetryInfo.FromString(trailers["google.rpc.retryinfo-bin"])
    assert code == Code.UNAVAILABLE and info.retry_delay.ToMilliseconds() < 300  # 700 were spent waiting
    assert Status.FromString(trailers["grpc-status-details-bin"]).details[0].value == info.SerializeToString()
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "0")


def test_a_full_disk_is_named_and_no_pause_is(store, monkeypatch):
    def fail(*_):
        raise BurnlineError(f"The store {store.path} cannot be written, because the disk is full.")

    ingester, stop = Ingester(store.store, print), threading.Event()
    receiver = Receiver(ingester.inbox, 0, Tokens(store.store))
    monkeypatch.setattr(Writer, "commit", fail)

    def ingest():
        with pytest.raises(BurnlineError):
            ingester.run([lambda stop: stop.wait()])

    with running(lambda: receiver.run(stop), stop), running(ingest, ingester.stop):
        answer, by_grpc = post(receiver.address, json=A_TRACE), call(receiver.address)
    said = "Burnline has stopped storing. The store cannot be written, because the disk is full."
    assert (answer.status_code, answer.json()["message"], answer.headers.get("retry-after")) == (503, said, None)
    assert by_grpc == (Code.UNAVAILABLE, said, {})
