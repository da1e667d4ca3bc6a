"""`python -m benchmarks [NAME...]`. Exits 1 if a figure misses its target."""

import argparse
import os
import platform
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks import (
    alerts,
    append,
    clickhouse,
    coding_agents,
    compare,
    live,
    load,
    pages,
    receive,
    replay,
    scale,
    tabs,
    team,
    transcripts,
)
from benchmarks.measure import HEADING, Result

# Each is given an empty folder to work in. They run in this order, since ClickHouse leaves this process large, and
# its size would count in a later load's peak.
BENCHMARKS: dict[str, Callable[[Path], Iterator[Result]]] = {
    "load": load.run,
    "replay": replay.run,
    "coding_agents": coding_agents.run,
    "live": live.run,
    "append": append.run,
    "receive": receive.run,
    "alerts": alerts.run,
    "pages": pages.run,
    "compare": compare.run,
    "scale": scale.run,
    "tabs": tabs.run,
    "team": team.run,
    "clickhouse": clickhouse.run,
    "transcripts": transcripts.run,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Run benchmarks, all by default.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := [name for name in names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {unknown[0]}; choose from {', '.join(BENCHMARKS)}")

    print(
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, DuckDB {duckdb.__version__}"
    )
    print(HEADING, flush=True)
    has_missed = False
    for name in (name for name in BENCHMARKS if name in names):
        with TemporaryDirectory(prefix="burnline-benchmark-") as folder:
            for result in BENCHMARKS[name](Path(folder)):
                print(result.row(), flush=True)
                has_missed |= result.is_missed
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
