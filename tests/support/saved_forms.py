"""Writes a simulated session into a folder in each form that people save. Each returns the path to load."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sample_traces.simulator import SimulatedSession, json_lines

Form = Callable[[SimulatedSession, Path], Path]


def _write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def _indented(*values: Any) -> str:
    return "".join(json.dumps(value, indent=2) + "\n" for value in values)


def recording(sim: SimulatedSession, folder: Path) -> Path:
    return _write(folder / "recording.jsonl", json_lines(sim.recording()))


def cookbook_export(sim: SimulatedSession, folder: Path) -> Path:
    """Holds every feed but no thread objects, so no thread's usage total and no inline agent's model."""
    names = {event["session_thread_id"]: event["agent_name"] for event in sim.feeds[None] if "agent_name" in event}
    threads = [
        {
            "id": thread["id"],
            "parent_thread_id": thread["parent_thread_id"],
            "agent_name": names[thread["id"]],
            "events": sim.feeds[thread["id"] if thread["parent_thread_id"] else None],
        }
        for thread in sim.threads
    ]
    export = {
        "log_format": "managed_agents_export",
        "session": sim.session,
        "agent": sim.session["agent"],
        "threads": threads,
    }
    return _write(folder / "export.json", _indented(export))


def thread_folder(sim: SimulatedSession, folder: Path) -> Path:
    root = folder / "threads"
    _write(root / "session.json", _indented(sim.session))
    _write(root / "threads.json", _indented({"data": sim.threads, "next_page": None}))
    for feed, events in sim.feeds.items():
        _write(root / f"{feed or sim.threads[0]['id']}.jsonl", json_lines(events))
    return root


def console_download(sim: SimulatedSession, folder: Path) -> Path:
    return _write(folder / f"session-events-{sim.session['id']}.json", _indented(sim.feeds[None]))


def event_lines(sim: SimulatedSession, folder: Path) -> Path:
    return _write(folder / "events.jsonl", json_lines(sim.feeds[None]))


def concatenated_objects(sim: SimulatedSession, folder: Path) -> Path:
    return _write(folder / "events.json", _indented(*sim.feeds[None]))


def page_envelopes(sim: SimulatedSession, folder: Path, size: int = 25) -> Path:
    events = sim.feeds[None]
    pages = [
        {
            "data": events[at : at + size],
            "next_page": f"page_{at + size}" if at + size < len(events) else None,
        }
        for at in range(0, len(events), size)
    ]
    return _write(folder / "pages.json", _indented(*pages))


def raw_sse(sim: SimulatedSession, folder: Path) -> Path:
    frames = [f"event: message\ndata: {json.dumps(event)}\n\n" for event in sim.feeds[None]]
    frames.insert(len(frames) // 2, 'event: ping\ndata: {"type": "ping"}\n\n')
    return _write(folder / "stream.sse", ": connected\n\n" + "".join(frames))


# Forms with the session object and every feed.
WHOLE_FORMS: dict[str, Form] = {form.__name__: form for form in (recording, cookbook_export, thread_folder)}

# Forms with the session feed alone. Only the Console download has the session's id, in its name.
SESSION_FEED_FORMS: dict[str, Form] = {
    form.__name__: form for form in (console_download, event_lines, concatenated_objects, page_envelopes, raw_sse)
}
