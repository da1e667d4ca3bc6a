"""The rates behind a period's figures, and the models that have none."""

from datetime import date

from burnline.present.tables import Column, Table
from burnline.pricing.book import PriceBook
from burnline.pricing.rates import RATE_NAMES, Card
from burnline.sql import Connection, Row, fetch_rows

_LABELS = ("Input", "Output", "Cache read", "5-minute write", "1-hour write")


def rate_table(db: Connection, prices: PriceBook) -> Table:
    """A model whose price changed within the period has a row for each price."""
    query = """
        SELECT model, list(DISTINCT slot::DATE ORDER BY slot::DATE) FROM review_spend
        WHERE is_now AND model IS NOT NULL AND certainty <> 'unpriced' GROUP BY model ORDER BY model
    """
    rows: list[Row] = []
    for model, days in db.execute(query).fetchall():
        first_used: dict[Card, date] = {}
        for day in days:
            if card := prices.card(model, day):
                first_used.setdefault(card, day)
        for card, day in first_used.items():
            rates = dict(zip(RATE_NAMES, card.rates.values(), strict=True))
            shown = {name: None if rate is None else f"${rate.normalize():f}" for name, rate in rates.items()}
            rows.append({"name": model, "day": day, "origin": card.origin} | shown)
    columns = (
        Column("name", "List price per million tokens", "name"),
        Column("day", "Used from"),
        *(Column(name, label, "change") for name, label in zip(RATE_NAMES, _LABELS, strict=True)),
        Column("origin", "Source"),
    )
    return Table(columns, rows, "No named model was priced in this period.")


def unpriced_table(db: Connection) -> Table:
    """Across the whole store, since a missing price is worth knowing of in any period."""
    rows = fetch_rows(
        db,
        """
        SELECT coalesce(model, 'no model named') AS name, count(DISTINCT trace_id) AS runs, sum(calls) AS calls,
            sum(total_tokens) AS total_tokens
        FROM _slots WHERE certainty = 'unpriced' GROUP BY 1 ORDER BY 4 DESC NULLS LAST, 1
        """,
    )
    columns = (
        Column("name", "Unpriced, in the whole store", "name"),
        Column("runs", "Runs", "count"),
        Column("calls", "Calls", "count"),
        Column("total_tokens", "Tokens", "tokens"),
    )
    return Table(columns, rows, "Every call in the store has a price.")
