"""Retries, errors that were not retried, and failed threads that a completed run hides."""

from collections.abc import Iterator

from burnline.model.trace import ROOT, Mark, Node, Trace
from burnline.present.phrases import duration, listing, plural
from burnline.present.quotes import called, clip_quotes
from burnline.sql import Row
from ingest.derive.findings.base import Batch, Evidence, Finding, Share, marks_of, times

RETRIES_TO_WARN = 3
_LAST_ANSWERS = """
    SELECT trace_id, node_id, max(spent_at) AS answered_at FROM priced_usage
    WHERE total_tokens > 0 AND is_error IS NOT true GROUP BY ALL
"""


def errors(batch: Batch) -> Iterator[Finding]:
    failed = {
        key: [n for n in trace.nodes.values() if _is_hidden_failure(trace, n)] for key, trace in batch.traces.items()
    }
    node_ids = [node.node_id for nodes in failed.values() for node in nodes]
    query = "SELECT call_id, trace_id, node_id, usd FROM priced_usage WHERE node_id IN (SELECT unnest(?))"
    calls = batch.by_trace(query, [node_ids]) if node_ids else {}
    has_retries = any(marks_of(trace, "retry") for trace in batch.traces.values())
    answers = batch.by_trace(_LAST_ANSWERS) if has_retries else {}
    for trace in batch.traces.values():
        hidden = failed[trace.trace_id]
        hidden_ids = {node.node_id for node in hidden}
        marks = marks_of(trace, "error")
        if hidden:
            share = batch.count_once(call for call in calls.get(trace.trace_id, []) if call["node_id"] in hidden_ids)
            yield _failed_threads(batch, trace, hidden, share, [mark for mark in marks if mark.node_id in hidden_ids])
        if (own := [mark for mark in marks if mark.node_id not in hidden_ids]) or trace.root.status == "failed":
            yield _errors(batch, trace, own)
        if retries := marks_of(trace, "retry"):
            yield _retries(trace, retries, answers.get(trace.trace_id, []))


def _is_hidden_failure(trace: Trace, node: Node) -> bool:
    if node.kind != "thread" or node.status != "failed":
        return False
    parent = trace.nodes[node.parent_id or ROOT]
    run = trace.nodes[parent.parent_id or ROOT] if parent.kind == "phase" else parent
    return run.kind == "workflow_run" and run.status == "completed"


def _causes(marks: list[Mark]) -> str:
    return listing([clip_quotes(mark.label or "error", 160) for mark in marks], 2)


def _failed_threads(batch: Batch, trace: Trace, nodes: list[Node], share: Share, marks: list[Mark]) -> Finding:
    return Finding(
        trace.trace_id,
        "warning",
        f"{plural(len(nodes), 'thread')} failed inside a workflow run that says it completed: "
        + listing([*map(called, nodes)])
        + (f" ({_causes(marks)})." if marks else ".")
        + (f" The failed work cost {share}." if share.usd is not None else ""),
        "The status “completed” only means that the program finished. Check that a retry did the work.",
        nodes[0].node_id,
        [Evidence(batch.name(trace.trace_id, mark.node_id), mark.seq) for mark in marks],
        share.usd,
        is_waste=True,
    )


def _errors(batch: Batch, trace: Trace, marks: list[Mark]) -> Finding:
    has_failed = trace.root.status == "failed"
    if not has_failed:
        message = f"{plural(len(marks), 'error')} that no retry fixed: {_causes(marks)}."
    elif marks:
        earlier = f" {plural(len(marks) - 1, 'error')} came before it." if len(marks) > 1 else ""
        message = (
            f"The run ended on a terminal error after {duration(trace.root.duration_ms)}: "
            f"{_causes(marks[-1:])}.{earlier}"
        )
    else:
        reason = clip_quotes(trace.stop_reason or "", 300).rstrip(".")
        message = f"The run failed after {duration(trace.root.duration_ms)}. {reason}."
    return Finding(
        trace.trace_id,
        "error" if has_failed else "warning",
        message,
        "Read the error and the events just before it. Fix the cause before trying again.",
        marks[-1].node_id if marks else ROOT,
        [Evidence(batch.name(trace.trace_id, mark.node_id), mark.seq) for mark in reversed(marks)],
    )


def _retries(trace: Trace, marks: list[Mark], answers: list[Row]) -> Finding:
    answered = {row["node_id"]: row["answered_at"] for row in answers}

    def has_recovered(mark: Mark) -> bool:
        node = trace.nodes[trace.placements.get(mark.node_id, mark.node_id)]
        at = answered.get(node.node_id) if node.parent_id else max(filter(None, answered.values()), default=None)
        return node.status == "completed" or bool(at and mark.started_at and at > mark.started_at)

    has_failed = not all(map(has_recovered, marks))
    waited = sum((m.ended_at - m.started_at).total_seconds() * 1000 for m in marks if m.started_at and m.ended_at)
    return Finding(
        trace.trace_id,
        "warning" if (has_failed and trace.root.status != "open") or len(marks) >= RETRIES_TO_WARN else "info",
        f"A call was retried {times(len(marks))}"
        + (f", with {duration(waited)} of waiting" if waited else "")
        + f": {_causes(marks)}."
        + " No call succeeded after the last retry." * has_failed,
        "Retrying has not helped, so check the connection, the key and the provider's status before running it again."
        if has_failed
        else "The retries succeeded. If there are many, run fewer threads at once or ask for a higher rate limit.",
        marks[0].node_id,
        [Evidence(f"retry {number}", mark.seq) for number, mark in enumerate(marks, 1)],
        duration_ms=waited,
    )
