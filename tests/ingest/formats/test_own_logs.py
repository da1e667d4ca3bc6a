"""Run logs as people write them: by hand, through a logger, or with names of their own."""

import json
import logging
import re
import shutil
import subprocess
import sys
from decimal import Decimal

import jsonschema
import pytest

from burnline.errors import BurnlineError
from burnline.export.recording import recording_lines
from ingest.catch_up import bring_up_to_date
from ingest.formats import FORMATS
from ingest.samples import SAMPLE_FOLDERS
from tests.support.checkout import REPOSITORY, need
from tests.support.events import MILLION, SONNET, line, said, stamp, tokens
from tests.support.stores import TestStore

DOCS = REPOSITORY / "docs"
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (DOCS / "run-logs.md").read_text(), re.DOTALL)
SCHEMA = json.loads((DOCS / "run-log.schema.json").read_text())
WORK = [
    ("node_start", {"node": "draft"}),
    ("model_call", {"node": "draft", "model": SONNET, "input_tokens": MILLION, "output_tokens": 0, "ms": 0.01}),
    ("node_end", {"node": "draft", "ms": 2000}),
]
SUMMARY = "SELECT status, calls, cost_usd, is_lower_bound, started_at IS NOT NULL AS is_timed FROM traces"
CLEAN = {"status": "completed", "calls": 1, "cost_usd": 3, "is_lower_bound": False, "is_timed": True}


@pytest.mark.parametrize(
    ("language", "command"), [("python", [sys.executable, "-"]), ("js", ["node", "--input-type=module"])]
)
def test_the_manuals_writers(store, tmp_path, language, command):
    need(shutil.which(command[0]), "node on PATH")
    writer = next(code for own, code in BLOCKS if own == language)
    subprocess.run(command, input=writer, text=True, cwd=tmp_path, check=True)
    for text in (tmp_path / "run.jsonl").read_text().splitlines():
        jsonschema.validate(json.loads(text), SCHEMA)
    assert store.load(tmp_path / "run.jsonl").problems == []
    assert store.one("SELECT status, cost_usd, budget_usd FROM traces") == {
        "status": "completed",
        "cost_usd": Decimal("0.075"),
        "budget_usd": 5,
    }
    assert store.value("SELECT list((name, depth) ORDER BY position)[2:] FROM nodes") == [
        ("research", 1),
        ("search", 2),
    ]
    assert store.value("SELECT list((name, duration_ms) ORDER BY kind) FROM calls") == [(SONNET, 1800), ("grep", 40)]


def test_the_schema_takes_the_samples_and_refuses_a_mistake():
    for text in (SAMPLE_FOLDERS[1] / "priced/run.jsonl").read_text().splitlines():
        jsonschema.validate(json.loads(text), SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(line(None, "budget") | {"node": "a"}, SCHEMA)


def test_real_python_loggers(store, tmp_path):
    import structlog
    from loguru import logger as loguru
    from pythonjsonlogger.json import JsonFormatter

    standard, handler = logging.Logger("run"), logging.FileHandler(tmp_path / "json-logger.jsonl")
    handler.setFormatter(JsonFormatter("%(asctime)s %(levelname)s %(message)s"))
    standard.addHandler(handler)
    sink = loguru.add(tmp_path / "loguru.jsonl", serialize=True)
    with (tmp_path / "structlog.jsonl").open("w") as file:
        processors = [
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(),
            structlog.processors.JSONRenderer(),
        ]
        structured = structlog.wrap_logger(structlog.PrintLogger(file), processors)
        for each in (standard, loguru, structured):
            each.info("Starting up")
        for event, fields in WORK:
            standard.info(event, extra=fields | {"run_id": "json-logger"})
            loguru.bind(run_id="loguru").info(event, **fields)
            structured.info(event, run_id="structlog", **fields)
    loguru.remove(sink)
    handler.close()
    assert store.load(*tmp_path.glob("*.jsonl")).problem_count == 3
    assert store.rows(SUMMARY) == [CLEAN] * 3


def test_javascript_loggers(store):
    def camel(fields):
        return {re.sub("_(.)", lambda found: found[1].upper(), key): value for key, value in fields.items()}

    shapes = {
        "pino": lambda n, event, fields: {"level": 30, "time": 1789030800000 + n, "msg": event, **camel(fields)},
        "winston": lambda n, event, fields: {"level": "info", "message": event, "timestamp": stamp(n), **fields},
        "object": lambda n, event, fields: {
            "level": "info",
            "message": {"event": event, **fields},
            "timestamp": stamp(n),
        },
        "metadata": lambda n, event, fields: {
            "level": "info",
            "message": event,
            "metadata": fields | {"timestamp": stamp(n)},
        },
    }
    store.load_records(
        shape(n, event, fields | {"run_id": name})
        for name, shape in shapes.items()
        for n, (event, fields) in enumerate(WORK)
    )
    assert store.rows(SUMMARY) == [CLEAN] * 4


def in_own_names(job):
    llm = {"llm": {"name": SONNET, "in": MILLION, "out": 0}}
    events = (("stage_began", {}), ("llm", llm), ("stage_done", {}))
    return [{"when": stamp(n), **job, "what": what, "stage": "draft", **more} for n, (what, more) in enumerate(events)]


def test_the_manuals_mapping_and_a_recording_that_needs_none(store, tmp_path):
    store.store.settings_path.write_text(dict(BLOCKS)["toml"])
    store.load_records([*in_own_names({"job": {"id": "it's"}}), said(1, tokens(5), what="llm", job={"id": "x"})])
    assert store.value("SELECT list(source ORDER BY trace_id) FROM traces") == ["run_log", "claude_code"]
    assert store.one(f"{SUMMARY} WHERE source = 'run_log'") == CLEAN
    with store.store.read() as db:
        (tmp_path / "out.jsonl").write_text("".join(recording_lines(db, "it's", FORMATS, is_redacted=True)))
    other = TestStore(tmp_path / "other")
    other.load(tmp_path / "out.jsonl")
    assert other.one(SUMMARY) == CLEAN


@pytest.mark.parametrize("job", [{"job": {"id": "7"}}, {}])
def test_a_refused_log_gets_a_mapping_that_works(burnline, store, tmp_path, job):
    (tmp_path / "run.jsonl").write_text(
        "".join(json.dumps(each) + "\n" for each in in_own_names(job)).replace("began", "start")
    )
    refused = burnline("load", "--dry-run", tmp_path / "run.jsonl")
    assert (refused.returncode, "it would need ts, run_id" in refused.stderr, store.path.exists()) == (1, True, False)
    store.store.settings_path.write_text(refused.stderr[refused.stderr.index("[run_log]") :])
    store.load(tmp_path / "run.jsonl")
    assert store.one(SUMMARY) == CLEAN


def test_a_mapping_mends_what_loaded_without_times_or_tokens(store):
    used = {"model": SONNET, "tok_in": MILLION, "tok_out": 0}
    records = [
        {"at": stamp(n), "run_id": "r", "event": event, "node": "a", **(used if n == 1 else {})}
        for n, (event, _) in enumerate(WORK)
    ]
    ((sentence, settings),) = store.load_records(records).advice
    assert sentence.startswith("No times or tokens were found in r.")
    store.store.settings_path.write_text(settings)
    bring_up_to_date(store.store)
    assert store.one(SUMMARY) == CLEAN


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('[run_log]\nwhen = "ts"', "run_log.when is not a setting. Burnline's name goes first"),
        ("[run_log]\nts = 5", "run_log.ts must be your own name in quotes"),
        ('[[run_log]]\nts = "when"', "with one pair of brackets"),
    ],
)
def test_a_mistake_in_a_mapping_is_named(store, settings, words):
    store.store.settings_path.write_text(settings)
    with pytest.raises(BurnlineError, match=words):
        store.load_records([line("a", "node_start")])


def test_verdicts_caps_failed_calls_and_a_parents_total(store):
    def run(verdict):
        usage = {"model": SONNET, "output_tokens": 0}
        return [
            line(node, kind, n, verdict, **fields)
            for n, (node, kind, fields) in enumerate(
                [
                    (None, "budget", {"usd": 8}),
                    ("outer", "node_start", {}),
                    ("inner", "node_start", {"parent": "outer"}),
                    ("inner", "model_call", {"model": SONNET, "error": "overloaded", "retrying": True}),
                    ("inner", "model_call", {"input_tokens": MILLION, **usage}),
                    ("inner", "node_end", {"input_tokens": MILLION, **usage}),
                    ("outer", "node_end", {"input_tokens": 3 * MILLION, "calls": 3, **usage}),
                    (None, "run_end", {"verdict": verdict}),
                ]
            )
        ]

    statuses = {
        "passed": "completed",
        "needs_human": "needs_human",
        "failed": "failed",
        "cancelled": "stopped",
        "budget_reached": "paused",
    }
    store.load_records(each for verdict in statuses for each in run(verdict))
    assert (
        dict(store.value("SELECT list((trace_id, status)) FROM traces WHERE cost_usd = 9 AND NOT is_lower_bound"))
        == statuses
    )
    assert store.value("SELECT list(own_usd ORDER BY position) FROM nodes WHERE trace_id = 'passed'") == [0, 6, 3]
    assert store.value("SELECT usd FROM findings WHERE rule = 'budget_reached'") == 1
