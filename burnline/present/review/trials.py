"""Estimates of what would have happened with a cap, another model or fewer rounds. Nothing stored changes."""

from datetime import date
from decimal import Decimal

from burnline.model.trace import Usage
from burnline.present.phrases import UNKNOWN, money, plural, signed_money
from burnline.present.review.headline import linked
from burnline.present.review.scope import NOT_SET, Scope
from burnline.present.tables import Column, Table, cost_column
from burnline.present.traces import Fact
from burnline.pricing.book import PriceBook
from burnline.pricing.cost import costs
from burnline.sql import Connection, fetch_rows

# A cap is on a whole session, so a run counts whole, in the period in which it started.
_RUNS = f"""
    SELECT *, coalesce(agent, workflow, '{NOT_SET}') AS owner FROM review_runs
    WHERE started_at >= $start AND started_at < $end
"""


def cap_table(db: Connection, scope: Scope) -> Table:
    rows = fetch_rows(
        db,
        f"""
        SELECT owner AS name, count(*) AS runs, count(*) - count(cost_usd) AS unpriced, median(cost_usd) AS median_usd,
            quantile_disc(cost_usd, 0.95) AS p95_usd, max(cost_usd) AS max_usd,
            bool_or(is_lower_bound) FILTER (cost_usd IS NOT NULL) AS is_short, bool_or(is_lower_bound) AS is_any_short
        FROM ({_RUNS}) GROUP BY owner ORDER BY sum(cost_usd) DESC NULLS LAST, owner
        """,
        scope.bounds,
    )
    columns = (
        Column("name", "Agent", "name"),
        Column("runs", "Runs", "count"),
        *([Column("unpriced", "Unpriced, left out", "count")] if any(row["unpriced"] for row in rows) else []),
        Column("median_usd", "Median", "usd", at_least="is_short"),
        Column("p95_usd", "p95", "usd", at_least="is_short"),
        Column("max_usd", "Dearest", "usd", at_least="is_any_short"),
    )
    return Table(columns, rows, "No run started in this period.")


def trial_cap(db: Connection, scope: Scope, agent: str, cap: Decimal) -> tuple[str, Table]:
    """What it would have saved, and the successful runs that it would have stopped."""
    query = f"FROM ({_RUNS}) WHERE owner = $agent AND (cost_usd > $cap OR is_lower_bound) ORDER BY cost_usd DESC"
    runs = fetch_rows(db, query, scope.bounds | {"agent": agent, "cap": cap})
    stopped = [run for run in runs if (run["cost_usd"] or 0) > cap]
    good = [run for run in stopped if run["status"] == "completed"]
    sentence = (
        f"A cap of {money(cap)} would have stopped {plural(len(stopped), 'run')} of {agent}, {len(good):,} of them "
        f"successful, and saved about {money(sum(run['cost_usd'] - cap for run in stopped))}."
    )
    if uncounted := len(runs) - len(stopped):
        sentence += f" That leaves out {plural(uncounted, 'run')} whose cost is unpriced or not fully known."
    columns = (Column("name", "Successful runs that it would have stopped", "name"), cost_column())
    return sentence, Table(columns, linked(good), "It would have stopped no successful run.")


def on_model(db: Connection, prices: PriceBook, category: str, model: str, day: date) -> Fact:
    (row,) = fetch_rows(
        db,
        """
        SELECT coalesce(sum(COLUMNS('^(usd|(input|output|cache_.*)_tokens)$')), 0)
        FROM review_spend WHERE is_now AND category = ? AND certainty <> 'unpriced'
        """,
        [category],
    )
    long_lived = row["cache_write_1h_tokens"]
    usage = Usage(
        row["input_tokens"],
        row["output_tokens"],
        row["cache_read_tokens"],
        row["cache_write_tokens"] + long_lived,
        long_lived,
    )
    card, label = (
        prices.card(model, day),
        f"Estimate: {'the advisor' if category == 'advisor' else 'agents'} on {model}",
    )
    usd = costs([(usage, card.rates)])[0] if card else None
    if card is None or usd is None:
        return Fact(label, UNKNOWN, "some of its rates are not known")
    tier = ", if no prompt is long" if card.long_rates else ""
    return Fact(label, signed_money(usd - row["usd"]), f"{money(row['usd'])} → {money(usd)} for the same tokens{tier}")


def with_fewer_rounds(db: Connection, most_rewrites: int) -> Fact:
    (row,) = fetch_rows(
        db,
        """
        SELECT count(DISTINCT (trace_id, item, round)) AS rounds, sum(cost_usd) AS usd,
            count(DISTINCT (trace_id, item)) FILTER (passed) AS lost, bool_or(is_lower_bound) AS is_short
        FROM review_rounds WHERE round > ?
        """,
        [most_rewrites],
    )
    saved = row["usd"] if row["rounds"] else Decimal(0)
    detail = f"{plural(row['rounds'], 'round')} saved, and {plural(row['lost'], 'pass', 'passes')} lost"
    if row["is_short"] and saved is not None:
        detail += "; the saving may be larger"
    change = money(None) if saved is None else signed_money(-saved)  # signed like the estimates beside it
    return Fact(f"Estimate: at most {plural(most_rewrites, 'rewrite')}", change, detail)
