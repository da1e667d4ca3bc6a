"""Forty senders push a month each, all at once, while five viewers browse.

Forty real laptops would not share the server's cores. So one month goes through `push --dry-run`, and each sender posts
those batches with ids of its own. A viewer is a websocket, as in `tabs`. Idle is the same viewers on the filled store.
"""

import gzip
import json
import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import httpx
from streamlit.proto.BackMsg_pb2 import BackMsg
from websockets.sync.client import ClientConnection, connect

from benchmarks.measure import Result, peak_mib
from benchmarks.tabs import open_page
from burnline.access.tokens import Role
from sample_traces.simulator import TranscriptPlan, simulate_transcripts
from tests.support.stores import TestStore
from tests.support.team import Team

_SENDERS, _VIEWERS, _SESSIONS = 40, 5, 40
_READING_SECONDS = 3
_IDS = re.compile(r"msg_|req_|(?<=-)[0-9a-f]{3}(?=[0-9a-f]{9}\b)")


def run(folder: Path) -> Iterator[Result]:
    team, start = Team(TestStore(folder)), TranscriptPlan().start.replace(day=1)
    month = [
        simulate_transcripts(TranscriptPlan(start + timedelta(hours=17 * seed), calls=20), seed)
        for seed in range(_SESSIONS)
    ]
    for session in month:
        session.write(folder / "projects")
    for number in range(_SENDERS):
        team.add(f"sender-{number}", Role.send)
    with team.serving():
        text = team.push("laptop-1", folder / "projects", "--dry-run").stdout
        batches = [each for each in re.split(r'(?m)^(?=\{"stream")', text) if each]
        bodies = [[_as_sender(batch, number) for batch in batches] for number in range(_SENDERS)]
        _send(team, 0, bodies[0][:1])  # so that the pages have a trace
        pages = {"": "", "review": "period=2026-11&tz=UTC", "overview": f"trace={_first_trace(team)}"}
        _browse(team, pages, lambda: time.sleep(10))  # their imports
        began = time.perf_counter()
        busy = _browse(
            team, pages, lambda: list(ThreadPoolExecutor(_SENDERS).map(_send, cycle([team]), range(_SENDERS), bodies))
        )
        seconds = time.perf_counter() - began
        idle = _browse(team, pages, lambda: time.sleep(40))
        peak = peak_mib(f"serve --db {team.store.path}")
    stored = tuple(team.store.one("SELECT count(*), sum(total_tokens), sum(cost_usd) FROM traces").values())
    truth = (len(month), sum(each.tokens.total for each in month), sum(each.cost_usd for each in month))
    if stored != tuple(_SENDERS * each for each in truth):
        raise SystemExit(f"Totals differ: the server has {stored}, and one sender's are {truth}.")
    records = team.store.value("SELECT count(*) FROM _records")
    yield Result(f"{_SENDERS} senders push {records:,} records", seconds, "s")
    for page in pages:
        yield Result(f"  meanwhile: {page or 'traces'}", median(busy[page]), "s", median(idle[page]), target=2)
    yield Result("  the server's peak memory", peak, "MiB", target=2048)


def _as_sender(batch: str, number: int) -> bytes:
    own = _IDS.sub(lambda found: f"{found[0]}{number}_" if found[0].endswith("_") else f"{number:03x}", batch)
    return gzip.compress(own.encode(), 1)


def _first_trace(team: Team) -> str:
    return team.store.value("SELECT min(trace_id) FROM traces")


def _send(team: Team, number: int, bodies: list[bytes]) -> None:
    headers = {"Authorization": f"Bearer {team.tokens[f'sender-{number}']}", "Content-Encoding": "gzip"}
    with httpx.Client(headers=headers, timeout=90, trust_env=False) as client:
        for body in bodies:
            while (answer := client.post(f"{team.address}/v1/push", content=body)).status_code in (429, 503):
                time.sleep(2)
            if answer.status_code not in (200, 409) or answer.json()["refused"]:
                raise SystemExit(f"A push failed: {json.dumps(answer.json())}")


def _read_for(socket: ClientConnection, seconds: float) -> None:
    """The server draws a page again when its data changes, which must not be taken for the next page."""
    until = time.monotonic() + seconds
    with suppress(TimeoutError):
        while (left := until - time.monotonic()) > 0:
            socket.recv(left)


def _browse(team: Team, pages: dict[str, str], meanwhile: Callable[[], object]) -> dict[str, list[float]]:
    seconds, stop = defaultdict(list), threading.Event()
    url, headers = f"ws{team.address[4:]}/_stcore/stream", {"Authorization": f"Bearer {team.tokens['viewer']}"}

    def view(number: int) -> None:
        time.sleep(number * _READING_SECONDS / _VIEWERS)
        with connect(
            url, additional_headers=headers, proxy=None, max_size=None, max_queue=None, compression=None
        ) as socket:
            for page, query in islice(cycle(pages.items()), number, None):
                began = time.perf_counter()
                open_page(socket, BackMsg(rerun_script={"page_name": page, "query_string": query}).SerializeToString())
                seconds[page].append(time.perf_counter() - began)
                _read_for(socket, _READING_SECONDS)
                if stop.is_set():
                    return

    with ThreadPoolExecutor(_VIEWERS) as pool:
        viewing = pool.map(view, range(_VIEWERS))
        try:
            meanwhile()
        finally:
            stop.set()
        list(viewing)
    return seconds
