"""Loading other coding agents' sessions, for each megabyte, beside Claude Code's transcripts."""

import json
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from random import Random

from benchmarks.measure import Result, run_python
from benchmarks.transcripts import write_sessions
from burnline.store.database import Store
from tests.support.coding_agents import AGENTS, PER_CALL
from tests.support.command import BURNLINE

_BYTES, _RUNS, _CALLS = 100_000_000, 2, 100
_RESULT_WORDS = 350  # which gives about as many lines to a megabyte as the transcripts have


def run(folder: Path) -> Iterator[Result]:
    write_sessions(folder / "claude_code", _BYTES)
    calls = {agent.__name__: _write(folder / agent.__name__, agent) for agent in AGENTS}
    seconds = {name: list[float]() for name in ("claude_code", *calls)}
    for _ in range(_RUNS):
        for name, own in seconds.items():
            (store := folder / f"{name}.duckdb").unlink(missing_ok=True)
            megabytes = sum(each.stat().st_size for each in (folder / name).rglob("*.json*")) / 1e6
            own.append(run_python(BURNLINE, "load", folder / name, "--db", store).seconds / megabytes * 100)
    for name, made in calls.items():
        with Store.at(folder / f"{name}.duckdb").read() as db:
            if db.execute("SELECT sum(total_tokens) FROM traces").fetchone() != (made * sum(PER_CALL.values()),):
                raise SystemExit(f"The tokens of {name} are not those that were written.")
        yield Result(f"100 MB of {name}", min(seconds[name]), "s", min(seconds["claude_code"]), target=1.25)


def _write(folder: Path, agent: Callable[..., list[object]]) -> int:
    folder.mkdir()
    size, random = 0, Random(0)
    for number in count(1):
        lines = agent(f"s{number}", _CALLS, "Run the tests", "RESULT")
        text = "".join(
            json.dumps(each).replace("RESULT", random.randbytes(3 * _RESULT_WORDS).hex(" ", 3)) + "\n" for each in lines
        )
        if (size := size + (folder / f"{number}.jsonl").write_text(text)) >= _BYTES:
            break
    return number * _CALLS
