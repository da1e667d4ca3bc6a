"""A cost split by class of token, with whatever else it holds, so that the parts add up to it."""

from decimal import Decimal
from typing import NamedTuple

from burnline.model.trace import ROOT
from burnline.sql import Connection, fetch_records

# The ids of $node and all below it. A subtree is a stretch of positions, which ends at the next node no deeper.
SUBTREE = """
    WITH tree AS (SELECT node_id, position, depth FROM nodes WHERE trace_id = $trace)
    SELECT tree.node_id FROM tree, (
        SELECT top.position AS first, min(later.position) AS next
        FROM tree AS top LEFT JOIN tree AS later ON later.position > top.position AND later.depth <= top.depth
        WHERE top.node_id = $node GROUP BY ALL
    )
    WHERE position >= first AND coalesce(position < next, true)
"""


class TokenCosts(NamedTuple):
    cost_usd: Decimal | None = None
    is_lower_bound: bool = False
    input_usd: Decimal | None = None
    cache_write_usd: Decimal | None = None
    cache_read_usd: Decimal | None = None
    output_usd: Decimal | None = None
    other_usd: Decimal | None = None  # searches and running time
    input_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_read_tokens: int | None = None
    output_tokens: int | None = None
    unpriced_tokens: int | None = None  # these are in none of the four counts

    @property
    def unsplit_usd(self) -> Decimal:
        """What the platform reported beyond the other parts. It is negative where it reported less."""
        parts = (self.input_usd, self.cache_write_usd, self.cache_read_usd, self.output_usd, self.other_usd)
        return (self.cost_usd or Decimal(0)) - sum(part or 0 for part in parts)


def token_costs(db: Connection, trace_id: str, node_id: str | None = None) -> TokenCosts:
    """For a node's subtree, or the whole trace. Nothing is known of a node that the trace does not have."""
    query = f"""
        FROM (
            SELECT node.*, used.* EXCLUDE (search_usd), coalesce(search_usd, 0) + coalesce(charged_usd, 0) AS other_usd
            FROM (FROM nodes WHERE trace_id = $trace AND node_id = $node) AS node, (
                SELECT
                    sum(search_usd) AS search_usd,
                    sum(coalesce(input_tokens, bare_input)) FILTER (usd NOTNULL) AS input_tokens,
                    sum(cache_write_tokens) FILTER (usd NOTNULL) AS cache_write_tokens,
                    sum(cache_read_tokens) FILTER (usd NOTNULL) AS cache_read_tokens,
                    sum(coalesce(output_tokens, bare_tokens - bare_input)) FILTER (usd NOTNULL) AS output_tokens,
                    sum(total_tokens) FILTER (usd ISNULL) AS unpriced_tokens
                FROM _rows_of(_usage, $trace) WHERE node_id IN ({SUBTREE})
            ) AS used, (
                SELECT sum(usd) AS charged_usd FROM _rows_of(_charges, $trace)
                WHERE $node = $root AND category <> 'unattributed'
            )
        )
    """
    values = {"trace": trace_id, "node": node_id or ROOT, "root": ROOT}
    return next(iter(fetch_records(db, TokenCosts, query, values)), TokenCosts())
