"""Pricing the lines of the Console's token file, at list."""

import json
from datetime import date
from decimal import Decimal
from typing import Any

from burnline.model.trace import Usage
from burnline.pricing.book import PriceBook
from burnline.pricing.cost import costs
from burnline.pricing.rates import USD_PER_SEARCH, Rates
from burnline.sql import Connection, insert_rows
from burnline.store.schema import BILL_IS_PRICED, get_meta, set_meta


def price_tokens(db: Connection, book: PriceBook) -> None:
    """Once after a file is loaded or a price has changed. A model with no price stays null."""
    if get_meta(db, BILL_IS_PRICED):
        return
    set_meta(db, BILL_IS_PRICED, "yes")
    query = "SELECT DISTINCT day, model, usage FROM _bill_lines WHERE kind = 'tokens'"
    if not (lines := db.execute(query).fetchall()):
        return
    usd, priced = dict[tuple[Any, ...], Decimal | None](), {}
    for line in lines:
        day, model, usage = line[0], line[1], json.loads(line[2])
        usd[line] = usage["searches"] * USD_PER_SEARCH if "searches" in usage else None
        if model and (rates := _rates(book, day, model, usage)):
            written = usage["cache_write_5m"] + usage["cache_write_1h"]
            priced[line] = (
                Usage(usage["input"], usage["output"], usage["cache_read"], written, usage["cache_write_1h"]),
                rates,
            )
    usd |= zip(priced, costs(priced.values()), strict=True)
    db.execute(
        "CREATE OR REPLACE TEMP TABLE token_prices (day DATE, model VARCHAR, usage VARCHAR, usd DECIMAL(38, 12))"
    )
    insert_rows(
        db, "token_prices", ({"day": d, "model": m, "usage": u, "usd": each} for (d, m, u), each in usd.items())
    )
    db.execute(
        """
        UPDATE _bill_lines AS line SET list_usd = usd, billed_usd = usd FROM token_prices AS new
        WHERE line.day = new.day AND line.model IS NOT DISTINCT FROM new.model AND line.usage = new.usage
        """
    )


def _rates(prices: PriceBook, day: date, model: str, usage: dict[str, Any]) -> Rates | None:
    tier = "batch" if "batch" in usage["usage_type"] else None
    card = prices.card(model, day, usage["speed"] or None, usage["inference_geo"], tier)
    return ((card.long_rates if usage["is_long"] else None) or card.rates) if card else None
