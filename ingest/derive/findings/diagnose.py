"""Running every rule over a batch, and storing what they find."""

from pkgutil import resolve_name

from burnline.errors import is_a_traces_fault
from burnline.model.content import Class
from burnline.model.rules import RULES
from burnline.model.trace import ROOT
from burnline.present.phrases import clip
from burnline.present.quotes import quote, said
from burnline.sql import Row, insert_rows
from ingest.derive.findings.base import Batch, Finding

_MOST_EVIDENCE = 12


def diagnose(batch: Batch) -> None:
    found: list[tuple[str, Finding]] = []
    for rule, about in RULES.items():
        find = resolve_name(f"{__package__}.{about.module}:{rule}")
        try:
            found += [(rule, finding) for finding in find(batch)]
        except Exception as error:
            if len(batch.traces) > 1 or not is_a_traces_fault(error):
                raise  # so that it is found out which trace the rule fails on
            message = f"The rule {rule} failed: {quote(clip(repr(error), 200), type(error).__name__)}."
            found += [
                ("rule_failed", Finding(key, "info", message, "Costs and token counts are not affected.", ROOT, []))
                for key in batch.traces
            ]
    if not found:
        return
    seqs = [each.seq for _, finding in found for each in finding.evidence[:_MOST_EVIDENCE]]
    query = "SELECT seq, event_id FROM batch_events WHERE seq IN (SELECT unnest(?::BIGINT[])) AND kind <> 'object'"
    event_ids = dict(batch.db.execute(query, [seqs]).fetchall())
    insert_rows(batch.db, "_findings", (_row(batch, rule, finding, event_ids) for rule, finding in found))


def _row(batch: Batch, rule: str, finding: Finding, event_ids: dict[int | None, str]) -> Row:
    evidence = [
        {"label": said(each.label), "event_id": event_ids[each.seq]}
        for each in finding.evidence[:_MOST_EVIDENCE]
        if each.seq in event_ids
    ]
    return vars(finding) | {
        "rule": rule,
        "message": said(finding.message),
        "plain": {"message": said(finding.message, Class.verdict)},
        "usage_message": said(finding.message, Class.usage),
        "node_id": batch.traces[finding.trace_id].placements.get(finding.node_id, finding.node_id),
        "event_id": evidence[0]["event_id"] if evidence else None,
        "evidence": evidence,
    }
