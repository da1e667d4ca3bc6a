"""Writing a sample to a file at the pace at which it happened, as if it were happening now."""

import json
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .catalogue import OVER_BUDGET, SEED
from .simulator import simulate_session

# Nobody wants to sit through the sample's long waits for a person.
_LONGEST_WAIT_SECONDS = 6


def replay(path: Path, speed: float, stop: threading.Event) -> None:
    simulated = simulate_session(OVER_BUDGET, SEED + 1)  # the sample's twin, with ids of its own
    lines = [line for line in simulated.recording() if "event" in line]
    now = datetime.now(UTC)
    # The objects as they were at the start: who is who, but nothing of how it went.
    unspent = {"status": "running", "usage": None, "outcome_evaluations": None, "created_at": None, "updated_at": None}
    first_cap = next(line["event"]["budget"] for line in lines if line["event"].get("budget"))
    session = simulated.session | unspent | {"budget": first_cap, "updated_at": now.isoformat()}
    session |= {"title": "Dependency upgrade, replayed (synthetic)"}
    threads = {thread["id"]: thread for thread in simulated.threads}
    unmet = set(threads)
    previous = datetime.fromisoformat(lines[0]["event"]["processed_at"])
    with path.open("a", encoding="utf-8", buffering=1) as file:
        print(json.dumps(session), file=file)
        for line in lines:
            event = line["event"]
            at = datetime.fromisoformat(event["processed_at"])
            now += min((at - previous) / speed, timedelta(seconds=_LONGEST_WAIT_SECONDS))
            previous = at
            if stop.wait(max((now - datetime.now(UTC)).total_seconds(), 0)):
                return
            thread_id = event.get("session_thread_id")
            if thread_id in unmet:
                unmet.remove(thread_id)
                print(json.dumps(threads[thread_id] | unspent), file=file)
            if event["type"] == "session.thread_status_terminated":
                print(json.dumps(threads[thread_id] | {"created_at": None, "updated_at": now.isoformat()}), file=file)
            print(json.dumps(line | {"event": event | {"processed_at": now.isoformat()}}), file=file)
