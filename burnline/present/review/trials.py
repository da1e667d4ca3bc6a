"""Estimates of what would have happened with a cap, another model or fewer rounds."""

from decimal import Decimal

from burnline.present.phrases import UNKNOWN, money, plural, signed_money
from burnline.present.review.spend import linked
from burnline.present.tables import Column, Table, cost_column
from burnline.present.traces import Fact
from burnline.pricing.rates import Card
from burnline.queries.review.results import Rework
from burnline.queries.review.spend import Run, total
from burnline.queries.review.summary import Review


def cap_table(review: Review) -> Table:
    rows = [each._asdict() for each in review.run_costs]
    columns = (
        Column("name", "Agent", "name"),
        Column("runs", "Runs", "count"),
        *([Column("unpriced", "Unpriced, left out", "count")] if any(row["unpriced"] for row in rows) else []),
        Column("median_usd", "Median", "usd", at_least="is_short"),
        Column("p95_usd", "p95", "usd", at_least="is_short"),
        Column("max_usd", "Dearest", "usd", at_least="is_any_short"),
    )
    return Table(columns, rows, "No run started in this period.")


def trial_cap(runs: list[Run], agent: str, cap: Decimal) -> tuple[str, Table]:
    """What it would have saved, and the successful runs that it would have stopped."""
    stopped = [run for run in runs if run.usd]
    good = [linked(run._asdict()) for run in stopped if run.status == "completed"]
    sentence = (
        f"A cap of {money(cap)} would have stopped {plural(len(stopped), 'run')} of {agent}, {len(good):,} of them "
        f"successful, and saved about {money(total(stopped))}."
    )
    if uncounted := len(runs) - len(stopped):
        sentence += f" That leaves out {plural(uncounted, 'run')} whose cost is unpriced or not fully known."
    columns = (Column("name", "Successful runs that it would have stopped", "name"), cost_column())
    return sentence, Table(columns, good, "It would have stopped no successful run.")


def on_model(category: str, model: str, card: Card | None, spent: Decimal, usd: Decimal | None) -> Fact:
    label = f"Estimate: {'the advisor' if category == 'advisor' else 'agents'} on {model}"
    if card is None or usd is None:
        return Fact(label, UNKNOWN, "some of its rates are not known")
    tier = ", if no prompt is long" if card.long_rates else ""
    return Fact(label, signed_money(usd - spent), f"{money(spent)} → {money(usd)} for the same tokens{tier}")


def with_fewer_rounds(beyond: Rework, most_rewrites: int) -> Fact:
    saved = beyond.usd if beyond.rewrites else Decimal(0)
    detail = f"{plural(beyond.rewrites, 'round')} saved, and {plural(beyond.passes, 'pass', 'passes')} lost"
    if beyond.is_short and saved is not None:
        detail += "; the saving may be larger"
    change = money(None) if saved is None else signed_money(-saved)  # signed like the estimates beside it
    return Fact(f"Estimate: at most {plural(most_rewrites, 'rewrite')}", change, detail)
