"""What findings say was lost."""

from burnline.present.across.review.tabs import Place
from burnline.present.phrases import clip, money, plural
from burnline.present.tables import Column, Link, Table, cost_column, event_link
from burnline.present.traces import in_words
from burnline.queries.across.review.losses import Loss, RunLoss


def loss_table(losses: list[Loss], place: Place) -> Table:
    rows = [
        each._asdict()
        | {"name": in_words(each.rule).capitalize(), "link": place.link("waste", cause=each.rule, owner=each.owner)}
        for each in losses
    ]
    columns = (
        Column("name", "Finding", "name"),
        Column("owner", "In"),
        Column("runs", "Runs", "count"),
        Column("usd", "Lost", "usd"),
    )
    return Table(columns, rows)


def found_sentence(loss: Loss) -> str:
    runs = f"{plural(loss.runs, 'run')} of {clip(loss.owner, 60)}"
    return f"{in_words(loss.rule).capitalize()} findings name {money(loss.usd)} in {runs}."


def found_table(found: list[RunLoss]) -> Table:
    rows = [each._asdict() | {"link": _turn(each.trace_id, each.event_id)} for each in found]
    return Table((Column("name", "Run", "name"), Column("usd", "Lost", "usd"), cost_column(label="Of")), rows)


def _turn(trace_id: str, event_id: str | None) -> Link:
    return event_link(trace_id, event_id) if event_id else Link("overview", {"trace": trace_id})
