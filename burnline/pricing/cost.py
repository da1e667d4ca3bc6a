"""Pricing usage that is not in the store, by the same SQL that prices every call."""

import json
from collections.abc import Iterable
from decimal import Decimal

import duckdb

from burnline.model.trace import Usage
from burnline.pricing.rates import MILLION, RATE_NAMES, Rates
from burnline.sql import Row, run_script, sql_beside

MACROS = sql_beside(__file__, "cost.sql")
_SHAPE = json.dumps([{"n": "BIGINT[]", "rates": dict.fromkeys(RATE_NAMES, "DECIMAL(18, 14)")}])


def per_token(rates: Rates) -> Row:
    pairs = zip(RATE_NAMES, rates.values(), strict=True)
    return {name: None if rate is None else f"{rate / MILLION:f}" for name, rate in pairs}


def costs(pairs: Iterable[tuple[Usage, Rates]]) -> list[Decimal | None]:
    rows = [{"n": [*used.classes, used.cache_write_1h_tokens or 0], "rates": per_token(rates)} for used, rates in pairs]
    if not rows:
        return []
    query = """
        SELECT total_of(charges(p.n[1], p.n[2], p.n[3], p.n[4], p.n[5], p.rates))
        FROM (SELECT unnest(from_json(?, ?)) AS p)
    """
    with duckdb.connect() as db:
        run_script(db, MACROS)
        return [usd for (usd,) in db.execute(query, [json.dumps(rows), _SHAPE]).fetchall()]
