"""Running asynchronous work on a reader's thread."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any


def run_until(stop: threading.Event, work: Coroutine[Any, Any, None]) -> None:
    async def watch() -> None:
        task = asyncio.create_task(work)
        while not (task.done() or stop.is_set()):
            await asyncio.wait([task], timeout=0.2)
        if task.done():
            task.result()

    asyncio.run(watch())  # cancels whatever is left
