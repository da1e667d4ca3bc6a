"""200 MB of simulated Claude Code transcripts, beside DuckDB merely keeping their lines. It needs npm."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import count
from pathlib import Path

from benchmarks.measure import Result, run_python
from burnline.store.database import Store
from sample_traces.simulator import Tokens, TranscriptPlan, simulate_transcripts
from tests.support.command import BURNLINE

_BYTES = 200_000_000
_CCUSAGE = "ccusage@20.0.24"
_RUNS = 3
_KEEPING = """
import sys, duckdb
with duckdb.connect() as db:
    db.execute(f"ATTACH '{sys.argv[2]}' AS plain (STORAGE_VERSION 'v1.4.0')")
    db.execute("CREATE TABLE plain.lines (session VARCHAR, line VARCHAR USING COMPRESSION zstd)")
    db.execute("INSERT INTO plain.lines SELECT json ->> 'sessionId', json FROM read_ndjson_objects(?)", [sys.argv[1]])
"""


def run(folder: Path) -> Iterator[Result]:
    claude, store, truth = folder / "claude", folder / "store.duckdb", write_sessions(folder / "claude" / "projects")
    subprocess.run(["npm", "install", "--silent", "--prefix", folder / "npm", _CCUSAGE], check=True)
    scans, loads, keeping, plain = [], [], [], folder / "plain.duckdb"
    for _ in range(_RUNS):
        scans.append(_scan(folder, claude))
        store.unlink(missing_ok=True)
        plain.unlink(missing_ok=True)
        keeping.append(run_python("-c", _KEEPING, claude / "projects/**/*.jsonl", plain).seconds)
        loads.append(run_python(BURNLINE, "load", claude / "projects", "--db", store).seconds)
    again = min(run_python(BURNLINE, "load", claude / "projects", "--db", store).seconds for _ in range(_RUNS))

    with Store.at(store).read() as db:
        query = "SELECT sum(COLUMNS('^(input|output|cache_read|cache_write)_tokens$')) FROM traces"
        (ours,) = db.execute(query).fetchall()
    scan, theirs = min(scans)
    if not ours == theirs == (truth.input, truth.output, truth.cache_read, truth.cache_write):
        raise SystemExit(f"Token totals differ: ours {ours}, ccusage's {theirs}, the simulator's {truth}.")
    yield Result("200 MB of transcripts: first load", min(loads), "s", min(keeping), target=2)
    yield Result("  the unchanged folder again, beside ccusage", again, "s", scan, target=1)


def write_sessions(projects: Path, most_bytes: int = _BYTES) -> Tokens:
    size, tokens, usual = 0, Tokens(), TranscriptPlan()
    for seed in count():
        plan = TranscriptPlan(usual.start + timedelta(hours=seed * 3), calls=25, output_lines=40)
        made = simulate_transcripts(plan, seed)
        size, tokens = size + made.write(projects / f"-synthetic-shop-{seed % 8}"), tokens + made.tokens
        if size >= most_bytes:
            break
    return tokens


def _scan(folder: Path, claude: Path) -> tuple[float, tuple[int, ...]]:
    """With a home of its own, so that it finds nothing but the simulated folder."""
    (folder / "home").mkdir(exist_ok=True)
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder / "home"), "CLAUDE_CONFIG_DIR": str(claude)}
    command = [folder / "npm" / "node_modules" / ".bin" / "ccusage", "daily", "--offline", "--json"]
    began = time.perf_counter()
    output = subprocess.run(command, env=environment, cwd=folder / "home", capture_output=True, check=True).stdout
    seconds, totals = time.perf_counter() - began, json.loads(output)["totals"]
    return seconds, tuple(totals[f"{key}Tokens"] for key in ("input", "output", "cacheRead", "cacheCreation"))
