"""Loading other coding agents' sessions, for each megabyte, beside Claude Code's transcripts."""

import json
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from random import Random

from benchmarks.measure import Result, run_python
from benchmarks.transcripts import write_sessions
from burnline.sql import fetch_value
from burnline.store.database import Store
from tests.support.coding_agents import AGENTS, PER_CALL
from tests.support.command import BURNLINE

_BYTES, _RUNS, _CALLS = 50_000_000, 2, 100


def run(folder: Path) -> Iterator[Result]:
    write_sessions(folder / "claude_code", _BYTES)
    run_python(BURNLINE, "load", folder / "claude_code", "--db", folder / "claude_code.duckdb")
    with Store.at(folder / "claude_code.duckdb").read() as db:
        call_bytes = _BYTES // fetch_value(db, "SELECT sum(calls) FROM traces")
    calls = {agent.__name__: _write(folder / agent.__name__, agent, call_bytes) for agent in AGENTS}
    seconds = {name: list[float]() for name in ("claude_code", *calls)}
    for _ in range(_RUNS):
        for name, own in seconds.items():
            (store := folder / f"{name}.duckdb").unlink(missing_ok=True)
            megabytes = sum(each.stat().st_size for each in (folder / name).rglob("*.json*")) / 1e6
            own.append(run_python(BURNLINE, "load", folder / name, "--db", store).seconds / megabytes * _BYTES / 1e6)
    for name, made in calls.items():
        with Store.at(folder / f"{name}.duckdb").read() as db:
            if db.execute("SELECT sum(total_tokens) FROM traces").fetchone() != (made * sum(PER_CALL.values()),):
                raise SystemExit(f"The tokens of {name} are not those that were written.")
        yield Result(
            f"{_BYTES // 10**6} MB of {name}", min(seconds[name]), "s", min(seconds["claude_code"]), target=1.25
        )


def _write(folder: Path, agent: Callable[..., list[object]], call_bytes: int) -> int:
    """Its tools' results are as long as gives it as many calls to a megabyte as the transcripts have."""
    folder.mkdir()
    size, random = 0, Random(0)
    for number in count(1):
        first, *rest = "".join(
            f"{json.dumps(each)}\n" for each in agent(f"s{number}", _CALLS, "Test it", "RESULT")
        ).split("RESULT")
        words = max(call_bytes * _CALLS - len(first) - sum(map(len, rest)), 0) // len(rest) // 7
        text = first + "".join(random.randbytes(3 * words).hex(" ", 3) + each for each in rest)
        if (size := size + (folder / f"{number}.jsonl").write_text(text)) >= _BYTES:
            break
    return number * _CALLS
