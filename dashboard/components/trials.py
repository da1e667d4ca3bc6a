"""The inputs of a review's trial cap and what-ifs, kept in the URL."""

from dataclasses import dataclass
from decimal import ROUND_UP, Decimal

import streamlit as st

from burnline.present.review import trials
from burnline.present.tables import Table
from burnline.present.traces import Fact
from burnline.pricing.book import PriceBook
from burnline.pricing.rates import CENT
from burnline.queries.review.results import rework
from burnline.queries.review.summary import Review
from burnline.queries.review.trials import on_card, over_cap
from burnline.sql import Connection

_DEFAULT_REWRITES = 1
_PARAMETERS = ("cap_agent", "cap", "agent_on", "advisor_on", "rewrites")


@dataclass(frozen=True)
class Trials:
    cap: Decimal
    cap_sentence: str
    stopped: Table | None
    estimates: list[Fact]


def run_trials(db: Connection, review: Review, prices: PriceBook) -> Trials:
    """Inputs are read before they are drawn, so that the page needs only one connection."""
    caps = {each.name: ((each.median_usd or Decimal(0)) * 3 / 2).quantize(CENT, ROUND_UP) for each in review.run_costs}
    agent = named if (named := st.query_params.get("cap_agent")) in caps else next(iter(caps), None)
    cap = caps.get(agent or "", Decimal(0)) if (asked := _number("cap", 1e9)) is None else Decimal(str(asked))
    sentence, stopped = trials.trial_cap(over_cap(db, review.scope, agent, cap), agent, cap) if agent else ("", None)
    estimates = []
    for category in ("agent", "advisor"):
        if model := st.query_params.get(f"{category}_on"):
            card = prices.card(model, min(review.scope.period.last, review.scope.today))
            estimates.append(trials.on_model(category, model, card, *on_card(review.lines, category, card)))
    estimates.append(trials.with_fewer_rounds(rework(db, review.scope, rewrites()), rewrites()))
    return Trials(cap, sentence, stopped, estimates)


def in_url() -> dict[str, str]:
    return {name: st.query_params[name] for name in _PARAMETERS if name in st.query_params}


def rewrites() -> int:
    return _DEFAULT_REWRITES if (number := _number("rewrites", 100)) is None else int(number)


def number_in_url(label: str, parameter: str, value: float, most: float, step: float) -> None:
    key = f"trial_{parameter}"
    st.session_state[key] = value

    def remember() -> None:
        st.query_params[parameter] = str(st.session_state[key])

    st.number_input(label, step * 0, most, step=step, key=key, on_change=remember, width=200)


def _number(parameter: str, most: float) -> float | None:
    try:
        number = float(st.query_params.get(parameter, ""))
    except ValueError:
        return None
    return number if 0 <= number <= most else None
