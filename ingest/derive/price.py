"""Pricing every call and total at the model that served it, on its date."""

import json
from datetime import datetime

from burnline.model.trace import Node, Served, Trace
from burnline.present.phrases import percent
from burnline.pricing.book import PriceBook
from burnline.pricing.cost import per_token
from burnline.sql import Connection, Row, fetch_rows, insert_rows, run_script, sql_beside
from ingest.derive.batch import Derived
from ingest.derive.inference import fitting_cards


def price_usage(db: Connection, batch: list[Derived], prices: PriceBook) -> None:
    insert_rows(db, "work_served", (row for each in batch for row in _served_rows(each.trace)))
    run_script(db, sql_beside(__file__, "serve.sql"))
    _choose_fallbacks(db, {each.trace_id: each.trace for each in batch}, prices)
    _list_rates(db, prices)
    run_script(db, sql_beside(__file__, "price.sql"))


def _served_rows(trace: Trace) -> list[Row]:
    rows = []
    for node in trace.nodes.values():
        common = {
            "trace_id": trace.trace_id,
            "node_id": node.node_id,
            "category": node.kind if node.kind in ("advisor", "grader") else "agent",
            "caller_model": _caller_model(trace, node),
            "last_at": node.ended_at or trace.root.ended_at,
            "is_guest": node.is_guest,
        }
        timeline: dict[datetime, Served | None] = {datetime.min: None} | {each.since: each for each in node.served}
        for since, served in timeline.items():
            model = {"model": served.model, "speed": served.speed, "geo": served.geo} if served else {}
            rows.append(common | model | {"since": since})
    return rows


def _caller_model(trace: Trace, node: Node) -> str | None:
    if node.kind != "advisor":
        return None
    served = trace.nodes[node.parent_id or ""].served
    current = [each for each in served if each.since <= (node.started_at or datetime.max)]
    return current[-1].model if current else None


def _choose_fallbacks(db: Connection, traces: dict[str, Trace], prices: PriceBook) -> None:
    fallbacks, needs = [], fetch_rows(db, sql_beside(__file__, "unnamed.sql"))
    unnamed = [need for need in needs if need["names_no_model"] and not need["model"]]
    fitting = fitting_cards({n["trace_id"]: (traces[n["trace_id"]].snapshots, n["speed"]) for n in unnamed}, prices)
    for need in needs:
        trace = traces[need["trace_id"]]
        if need["model"]:
            fallbacks.append({**need, "basis": "assumed"})
            if need["has_unnamed"]:
                trace.price_notes.append(f"Calls that name no model are assumed to be {need['model']}.")
            if need["has_bare"]:
                trace.price_notes.append(f"Bare token totals are assumed to be {percent(need['input_share'])} input.")
        elif need["names_no_model"]:
            cards = fitting[trace.trace_id]
            if len(cards) == 1:
                fallbacks.append({"trace_id": trace.trace_id, "model": cards[0].model, "basis": "inferred"})
                rates = cards[0].rates
                trace.price_notes.append(
                    f"The recording names no model. Its rates, ${rates.input:f} in and ${rates.output:f} out per "
                    "million tokens, are inferred: no others fit the platform's totals."
                )
            else:
                cause = "more than one rate card fits its totals" if cards else "no rate card can be inferred"
                trace.price_notes.append(f"The recording names no model, and {cause}.")
    insert_rows(db, "work_fallbacks", fallbacks)


def _list_rates(db: Connection, prices: PriceBook) -> None:
    rows = []
    for key in fetch_rows(db, sql_beside(__file__, "rate_keys.sql")):
        card = prices.card(key["model"], key["day"], *json.loads(key["terms"])) if key["model"] else None
        if card is None:
            continue
        for is_long, rates in ((False, card.rates), (True, card.long_rates)):
            if rates:
                tier = {"is_long": is_long, "long_prompt_tokens": card.long_prompt_tokens}
                rows.append(key | tier | {"may_be_dearer": card.may_be_dearer} | per_token(rates))
    insert_rows(db, "work_rates", rows)
