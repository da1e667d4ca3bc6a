"""A comparison as JSON, as Markdown for a pull request, and as a document."""

from contextlib import AbstractContextManager
from datetime import tzinfo
from math import isfinite

from burnline.export.markdown import as_text, table_lines
from burnline.present.across.runs import comparison as words
from burnline.queries.across.runs.causes import Cause
from burnline.queries.across.runs.comparison import Allowances, Comparison
from burnline.queries.across.runs.groups import Group
from burnline.queries.across.runs.metrics import Metric
from burnline.queries.across.runs.selection import Selection
from burnline.sql import Connection, Row
from burnline.statistics.intervals import CONFIDENCE
from burnline.store.classes import without_content

MOST_LISTED = 10  # causes, where they are read at a glance


def for_selection(db: Connection, selection: Selection) -> AbstractContextManager[Connection]:
    """Without content. What the user typed has to go on matching, whatever its shape."""
    return without_content(db, [word for pair in selection.filters for word in pair])


def comparison_data(comparison: Comparison, allowances: Allowances) -> Row:
    exceeded = comparison.exceeded(allowances)
    return {
        "summary": words.lead(comparison),
        "exit_code": int(comparison.outcome(allowances)),
        "outcome": words.outcome_sentence(comparison, allowances),
        "a": _group(comparison.a),
        "b": _group(comparison.b),
        "confidence": CONFIDENCE,
        "metrics": {
            each.key: _metric(each) | {"exceeds_allowance": each in exceeded}
            for each in (*comparison.metrics.values(), comparison.per_accepted)
        },
        "causes": list(map(_cause, comparison.causes)),
        "mix_differs": bool(comparison.mix),
        "notes": words.notes(comparison),
    }


def _number(value: float | None) -> float | None:
    return float(f"{value:.10g}") if value is not None and isfinite(value) else None


def _group(group: Group) -> Row:
    return {"name": group.name, "runs": len(group.runs), "open_runs": sum(not run.has_ended for run in group.runs)}


def _metric(metric: Metric) -> Row:
    low, high = (None, None) if metric.doubt else (metric.low, metric.high)
    return {
        "a": _number(metric.a.mean),
        "b": _number(metric.b.mean),
        "low": _number(low),
        "high": _number(high),
        "verdict": metric.verdict,
        "a_runs": metric.a.runs,
        "b_runs": metric.b.runs,
        "paired_by": metric.paired_by,
    }


def _cause(cause: Cause) -> Row:
    first, *others = (
        {"metric": each.figure, "a": _number(each.a), "b": _number(each.b), "is_clear": each.is_clear}
        for each in cause.moves
    )
    typical = {"a_trace": cause.in_a and cause.in_a.trace_id, "b_trace": cause.in_b and cause.in_b.trace_id}
    return {"kind": cause.kind, "name": cause.name} | first | typical | {"also": others}


def comparison_markdown(comparison: Comparison, allowances: Allowances) -> str:
    a, b = as_text(comparison.a.name), as_text(comparison.b.name)
    parts = [
        f"### {words.overall(comparison)[0]}: {b} (B) against {a} (A)",
        as_text(words.lead(comparison)),
        "\n".join(table_lines(words.metric_table(comparison))),
        "\n".join(table_lines(words.cause_table(comparison, MOST_LISTED))),
        "\n".join(f"- {as_text(note)}" for note in words.notes(comparison)),
        f"**{as_text(words.outcome_sentence(comparison, allowances))}** {words.METHOD}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def comparison_html(comparison: Comparison, zone: tzinfo) -> str:
    from burnline.export.document import document  # Plotly is slow to import
    from burnline.present.across.runs.charts import distribution_chart

    return document(
        "comparison_report.html",
        zone,
        **words.heading(comparison),
        charts=list(filter(None, map(distribution_chart, (comparison.spent, comparison.metrics["duration_ms"])))),
        causes=words.cause_table(comparison),
        method=words.METHOD,
    )
