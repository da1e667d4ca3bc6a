"""What the cost profile and the savings add to a load, and a replay of a person's own choice."""

import time
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path

from benchmarks.load import EVENTS
from benchmarks.measure import Result, run_python
from burnline.model.levers import Levers
from burnline.model.period import Period
from burnline.pricing.book import PriceBook
from burnline.queries.across.review.scope import Scope
from burnline.queries.across.review.trials import recordings, trial
from burnline.store.database import Store
from sample_traces.simulator import write_bulk

_RUNS = 3
_LOAD = """
import sys
from burnline_cli.cli import main
if sys.argv.pop() == "without":
    from unittest.mock import Mock
    sys.modules["ingest.derive.rollup.replays"] = Mock()
main()
"""


def run(folder: Path) -> Iterator[Result]:
    recording, store = folder / "bulk.jsonl", Store.at(folder / "store.duckdb")
    truth, seconds = write_bulk(recording, EVENTS), {"without": list[float](), "with": []}
    for _ in range(_RUNS):
        for choice, own in seconds.items():
            store.path.unlink(missing_ok=True)
            own.append(run_python("-c", _LOAD, "load", recording, "--db", store.path, choice).seconds)
    yield Result("load with the profile and savings", min(seconds["with"]), "s", min(seconds["without"]), target=1.1)

    scope, levers = (
        Scope(Period.around(date(2026, 11, 1), "month"), UTC, datetime(2026, 12, 20)),
        Levers("1h", compact_at=100_000),
    )
    began = time.perf_counter()
    with store.read() as db:
        recorded = recordings(db, scope, None, levers)
    trial(recorded, levers, PriceBook())
    yield Result(
        f"what if, {len(recorded.recorded.calls):,} of {truth.model_calls:,} calls", time.perf_counter() - began, "s"
    )
