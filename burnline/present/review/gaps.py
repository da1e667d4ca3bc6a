"""What a period's total may lack, besides calls with no price. Each gap is a sentence."""

from burnline.present.phrases import clip, listing, money, plural
from burnline.present.review.scope import Scope, filter_sql, spend_sql
from burnline.sql import Connection, Row, fetch_value


def gaps(db: Connection, scope: Scope) -> list[str]:
    return [*unreadable(db), *_undated(db, scope), *_partly_known(db, scope)]


def unreadable(db: Connection) -> list[str]:
    """Such a trace has no times and no tags, so no period or filter rules it out."""
    ids = fetch_value(db, "SELECT list(trace_id ORDER BY trace_id) FROM _traces WHERE 'not_derived' IN gap_codes")
    return [f"{_named(ids)} could not be worked out, and may belong to any period."] if ids else []


def _undated(db: Connection, scope: Scope) -> list[str]:
    values: Row = {}
    query = f"""
        SELECT (list(DISTINCT trace_id ORDER BY trace_id), sum(usd), bool_or(is_lower_bound))
        FROM _traces
        LEFT JOIN (FROM _slots WHERE slot IS NULL) USING (trace_id)
        ANTI JOIN (SELECT trace_id FROM _traces WHERE 'not_derived' IN gap_codes) USING (trace_id)
        WHERE (certainty IS NOT NULL OR started_at IS NULL AND is_lower_bound) AND {filter_sql(scope.filters, values)}
    """
    ids, usd, is_short = fetch_value(db, query, values)
    spend = f"Spend of {money(usd, is_short)}" if usd else "Spend"
    return [f"{spend} in {_named(ids)} has no time, and may belong to any period."] if ids else []


def _partly_known(db: Connection, scope: Scope) -> list[str]:
    values: Row = dict(scope.bounds)
    query = f"""
        SELECT list(trace_id ORDER BY trace_id) FROM (
            SELECT trace_id FROM ({spend_sql(scope.filters, values)})
            WHERE is_short GROUP BY trace_id HAVING NOT bool_or(certainty = 'unpriced')
        )
    """
    ids = fetch_value(db, query, values)
    return [f"The cost of {_named(ids)} is not fully known."] if ids else []


def _named(ids: list[str]) -> str:
    return f"{plural(len(ids), 'trace')} ({listing([clip(each, 60) for each in ids], 2)})"
