"""The rates behind a period's figures, and the models that have none."""

from burnline.present.tables import Column, Table
from burnline.pricing.rates import RATE_NAMES
from burnline.queries.review.summary import Review

_LABELS = ("Input", "Output", "Cache read", "5-minute write", "1-hour write")


def rate_table(review: Review) -> Table:
    rows = []
    for (model, card), day in review.first_used.items():
        rates = zip(RATE_NAMES, card.rates.values(), strict=True)
        shown = {name: None if rate is None else f"${rate.normalize():f}" for name, rate in rates}
        rows.append({"name": model, "day": day, "origin": card.origin} | shown)
    columns = (
        Column("name", "Maker's list price per million tokens (not a provider's or region's)", "name"),
        Column("day", "Used from"),
        *(Column(name, label, "change") for name, label in zip(RATE_NAMES, _LABELS, strict=True)),
        Column("origin", "Source"),
    )
    return Table(columns, rows, "No named model was priced in this period.")


def unpriced_table(review: Review) -> Table:
    rows = [each._asdict() | {"name": each.model or "no model named"} for each in review.unpriced]
    columns = (
        Column("name", "Unpriced, in the whole store", "name"),
        Column("runs", "Runs", "count"),
        Column("calls", "Calls", "count"),
        Column("total_tokens", "Tokens", "tokens"),
    )
    return Table(columns, rows, "Every call in the store has a price.")
