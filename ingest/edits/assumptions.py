"""What the user tells us to assume where a recording names no model. It survives a rebuild."""

from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches

from burnline.errors import BurnlineError
from burnline.pricing.book import PriceBook
from burnline.sql import Connection
from burnline.store.database import Store
from burnline.store.queue import queue_traces
from ingest.catch_up import bring_up_to_date

DEFAULT_INPUT_SHARE = Decimal("0.8")


@dataclass(frozen=True)
class Assumption:
    model: str
    input_share: Decimal = DEFAULT_INPUT_SHARE  # of a bare token total

    def check(self, prices: PriceBook) -> None:
        if not prices.has_price(self.model):
            close = get_close_matches(self.model, prices.models(), n=1, cutoff=0.5)
            hint = f"Did you mean {close[0]}?" if close else "Add it to the settings file."
            raise BurnlineError(f"No price is known for the model {self.model}. {hint}")


def record_assumption(db: Connection, trace_ids: list[str], assumption: Assumption | None) -> None:
    """None withdraws the assumption."""
    chosen = "SELECT unnest($1::VARCHAR[]) AS trace_id"
    db.execute(f"DELETE FROM _assumptions WHERE trace_id IN ({chosen})", [trace_ids])
    queue_traces(db, trace_ids)
    if assumption:
        values = [trace_ids, assumption.model, assumption.input_share]
        db.execute(f"INSERT INTO _assumptions SELECT trace_id, $2, $3 FROM ({chosen})", values)


def ensure_assumption(db: Connection, traces_sql: str, assumption: Assumption, *values: object) -> None:
    """For those of the traces that lack it, so that the others need not be derived again."""
    query = f"{traces_sql} EXCEPT SELECT trace_id FROM _assumptions WHERE model = ? AND input_share = ?"
    if lacking := db.execute(query, [*values, assumption.model, assumption.input_share]).fetchall():
        record_assumption(db, [trace_id for (trace_id,) in lacking], assumption)


def assume(store: Store, trace_id: str, assumption: Assumption | None) -> None:
    with store.write() as db:
        record_assumption(db, [trace_id], assumption)
    bring_up_to_date(store)
