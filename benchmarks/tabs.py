"""Ten tabs that open a page at once, against one.

Each tab is a websocket that asks for the page as a browser does, and waits for its script to finish. Ten real tabs
would draw on the server's cores, and the figure would be Chromium's. The target takes one tab to keep one core busy.
"""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

from benchmarks.measure import Result
from benchmarks.pages import TRACES
from burnline.store.database import Store
from ingest.load.paths import load_paths
from sample_traces.simulator import json_lines, simulate_session
from tests.support.browser import serving

_TABS = 10
_ROUNDS = 5
_PAGES = ("overview", "nodes", "budget")


def run(folder: Path, trace: str = "5,000 calls") -> Iterator[Result]:
    store, path = Store.at(folder / "store.duckdb"), folder / "trace.jsonl"
    path.write_text(json_lines(simulate_session(TRACES[trace][0], 1).recording()))
    (trace_id,) = load_paths(store, [path]).trace_ids
    target = max(_TABS / (os.cpu_count() or 1), 1)
    with serving("serve", "--db", store.path) as address:
        for page in _PAGES:
            seconds_to_open(address, page, f"trace={trace_id}", 1)  # the page's imports
            one, ten = (
                median(seconds_to_open(address, page, f"trace={trace_id}", tabs) for _ in range(_ROUNDS))
                for tabs in (1, _TABS)
            )
            yield Result(f"{_TABS} tabs at once: {page}", ten, "s", one, target)


def seconds_to_open(address: str, page: str, query: str, tabs: int = 1) -> float:
    """Until the last tab has its page."""
    request = BackMsg(rerun_script={"page_name": page, "query_string": query}).SerializeToString()
    url = f"{address.replace('http', 'ws')}/_stcore/stream"
    with ExitStack() as stack, ThreadPoolExecutor(tabs) as pool:
        sockets = [stack.enter_context(connect(url, proxy=None, max_size=None, compression=None)) for _ in range(tabs)]
        began = time.perf_counter()
        list(pool.map(open_page, sockets, [request] * tabs))
        return time.perf_counter() - began


def open_page(socket: ClientConnection, request: bytes) -> None:
    socket.send(request)
    while True:
        message = ForwardMsg.FromString(socket.recv(120))
        element = message.delta.new_element
        if message.HasField("page_not_found") or element.HasField("exception") or element.alert.format == Alert.ERROR:
            raise RuntimeError(f"The page failed: {message}")
        if message.HasField("script_finished") and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
            return
