"""Workflow runs and their phases, rebuilt from events."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

from burnline.model.repairs import Repair
from burnline.model.trace import ROOT, Activity, Event, Mark, Node, Status, Trace
from ingest.formats.managed_agents.statuses import error_label
from ingest.formats.managed_agents.threads import Threads
from ingest.formats.values import mapping, mappings, text

_ENDINGS: dict[str | None, Status] = {"completed": "completed", "error": "failed"}

# Each time a phase ran: when it started, when it ended, and its node.
_Window = tuple[datetime, datetime, Node]


def read_workflows(trace: Trace, threads: Threads, events: list[Event], activity: Mapping[str, Activity]) -> None:
    windows: defaultdict[str, list[_Window]] = defaultdict(list)
    cut_at: dict[str, datetime] = {}  # when each run that did not complete was brought to its end
    for event in events:
        if not event.type.startswith("workflow_run."):
            continue
        if event.type == "workflow_run.error":
            trace.marks.append(Mark(event.node_key, "error", event.at, event.at, event.seq, error_label(event)))
        if event.node_key != ROOT:  # a refused start has no run
            run = _run(trace, threads, event.node_key)
            _apply(trace, run, event, windows[event.node_key])
            if event.at and (event.type == "workflow_run.error" or run.status in ("failed", "stopped")):
                cut_at.setdefault(run.node_id, event.at)

    for thread_id, run_id in threads.run_of.items():
        thread = threads.nodes.get(thread_id)
        if thread is None or thread is threads.primary or run_id in threads.nodes:
            continue
        run, idle_at = _run(trace, threads, run_id), threads.progress[thread_id].idle_at
        thread.parent_id = run.node_id
        # A thread that its run's end cut short goes idle like any other.
        was_cut = run.status in ("failed", "stopped") and idle_at and idle_at >= cut_at.get(run_id, datetime.max)
        if (thread.status == "open" and run.status == "completed") or (thread.status == "completed" and was_cut):
            thread.status = "stopped"
        began = activity[thread_id].first_at if thread_id in activity else thread.started_at
        during = [window for window in windows[run_id] if began and window[0] <= began <= window[1]]
        if during:
            thread.parent_id = during[-1][2].node_id
            thread.repairs[Repair.phase_guessed] = ""


def _run(trace: Trace, threads: Threads, run_id: str) -> Node:
    return trace.add(Node(run_id, threads.primary.node_id, "workflow_run", "workflow run", "open"))


def _apply(trace: Trace, run: Node, event: Event, windows: list[_Window]) -> None:
    match event.type.removeprefix("workflow_run."):
        case "created":
            run.name = text(event.data.get("name")) or run.name
            trace.workflow = trace.workflow or run.name
            for declared in mappings(event.data.get("phases")):
                phase = _phase(trace, run, declared.get("id"))
                phase.name = text(declared.get("name")) or phase.name
        case "status_running":
            run.status = "open"
        case "status_idle":
            run.status = "paused"
        case "status_ended":
            run.status = _ENDINGS.get(text(mapping(event.data, "result").get("type")), "stopped")
            for _, _, phase in windows:
                if phase.status == "open":
                    phase.status, phase.ended_at = "stopped", event.at
                    phase.repairs[Repair.closed_with_run] = ""
                phase.status = phase.status or run.status
        case "phase_started":
            for _, _, earlier in windows:  # the run went on, which is the only sign that they went well
                earlier.status = earlier.status or "completed"
            phase = _phase(trace, run, event.data.get("workflow_run_phase_id"))
            phase.status, phase.started_at, phase.ended_at = "open", phase.started_at or event.at, None
            windows.append((event.at or datetime.max, datetime.max, phase))
        case "phase_ended":
            phase = _phase(trace, run, event.data.get("workflow_run_phase_id"))
            phase.status, phase.ended_at = None, event.at  # it says nothing of success
            for index, (began, ended, owner) in enumerate(windows):
                if owner is phase and ended == datetime.max:
                    windows[index] = (began, event.at or ended, phase)


def _phase(trace: Trace, run: Node, phase_id: object) -> Node:
    return trace.add(Node(f"{run.node_id}/{text(phase_id)}", run.node_id, "phase", "undeclared phase"))
