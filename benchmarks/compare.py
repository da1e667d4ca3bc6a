"""A thousand runs against a thousand, beside the review's queries on the same store."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, timedelta
from pathlib import Path
from statistics import median

from benchmarks.measure import Result, run_python
from benchmarks.review import review_seconds
from burnline.queries.across.runs.comparison import compare
from burnline.queries.across.runs.groups import fetch_group
from burnline.queries.across.runs.selection import selection_named
from burnline.store.database import Store
from sample_traces.simulator import json_lines
from sample_traces.simulator.experiment import Version, simulate_version
from tests.support.command import BURNLINE

_RUNS, _BURSTS = 1000, 10


def run(folder: Path) -> Iterator[Result]:
    before = Version(tickets=("T-1", "T-2", "T-3"), objections={"too_long": 0.2}, tool_failures={"lookup_order": 0.03})
    after = replace(before, name="v2", start=before.start + timedelta(days=10), tokens={"route": 1.5})
    store, logs = Store.at(folder / "runs.duckdb"), folder / "runs.jsonl"
    played = (
        each for own in (before, after) for n in range(_BURSTS) for each in simulate_version(own, _RUNS // _BURSTS, n)
    )
    logs.write_text("".join(json_lines(each.lines) for each in played))
    run_python(BURNLINE, "load", logs, "--db", store.path)

    def once() -> float:
        began = time.perf_counter()
        with store.read() as db:
            a, b = (fetch_group(db, selection_named(db, f"version={name}", UTC)) for name in ("v1", "v2"))
        found = compare(a, b)
        if (len(a.runs), len(b.runs), found.causes[0].name) != (_RUNS, _RUNS, "route"):
            raise SystemExit(f"The planted cause was not found: {found.causes[:1]}")
        return time.perf_counter() - began

    yield Result(
        "compare 1,000 runs with 1,000", median(once() for _ in range(5)), "s", review_seconds(store), target=2
    )
