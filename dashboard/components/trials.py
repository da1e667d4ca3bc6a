"""A review's levers and caps. What is chosen is kept in the URL."""

from decimal import Decimal
from itertools import islice

import streamlit as st

from burnline.model.levers import Levers
from burnline.present.across.review import trials
from burnline.present.across.review.actions import saving_table
from burnline.present.across.review.levers import CACHES, LIMITS, as_parameters, levers_in, number_in
from burnline.present.across.review.tabs import Place
from burnline.present.tables import Link
from burnline.pricing.book import PriceBook
from burnline.queries.across.review.burn import burn
from burnline.queries.across.review.caps import run_costs
from burnline.queries.across.review.savings import savings
from burnline.queries.across.review.summary import Outline
from burnline.queries.across.review.trials import Recordings, recordings, trial
from burnline.settings import ReviewSettings
from dashboard.components import context
from dashboard.components.choose import choose
from dashboard.components.panel import facts, panel
from dashboard.components.tables import show_table

_MODELS_LISTED = 6
_SWITCHES = {
    "cache_on": "Turn on caching",
    "stable_prefix": "Keep the prompt's start unchanged",
    "warm_cache": "Warm the cache before a fan-out",
}


def caps(place: Place) -> None:
    with context.store().read() as db:
        costs = run_costs(db, place.scope)
    show_table(trials.cap_table(costs, place), "caps", page_rows=12)
    if costs:
        st.caption(f"{trials.CAP_METHOD} Select an agent to replay its runs under a cap.")


def what_if(place: Place, settings: ReviewSettings, has: Outline) -> None:
    scope, prices = place.scope, PriceBook(context.store().settings_path)
    levers, owner = levers_in(st.query_params), st.query_params.get("runs_of")
    with context.store().read() as db:
        owners, found = [each.name for each in run_costs(db, scope)], savings(db, scope)
        recorded, own = recordings(db, scope, owner, levers), burn(db, scope, settings)
    found = [each for each in found if owner in (None, each.owner.name)]
    tools = [*filter(None, (levers.tool, *(each.levers.tool for each in found)))]
    _choose_levers(
        levers, [*owners, *filter(None, [owner])], tools, prices, has, place.link("what_if", **as_parameters(Levers()))
    )
    if levers.chosen:
        _show_trial(recorded, levers, prices)
        return
    show_table(saving_table(found, place), "savings", page_rows=8)
    day = min(scope.period.last, scope.today)
    models = islice((model for model in prices.models() if prices.card(model, day)), _MODELS_LISTED)
    used = [each for each in ("agent", "advisor") if each in recorded.recorded.calls.category]
    tried = {
        model: {each: trial(recorded, levers_in({f"{each}_on": model}), prices) for each in used} for model in models
    }
    if (table := trials.model_table(tried, place)).rows:
        show_table(table, "models")
    if not own.is_unknown:
        with st.container(horizontal=True, vertical_alignment="center"):
            discount = number_in(st.query_params.get("discount", ""), 100)
            _number("Discount, in percent", "discount", discount, 100.0, 1.0)
            facts([trials.at_discount(own, None if discount is None else Decimal(str(discount)))], "discounted")


def _show_trial(recorded: Recordings, levers: Levers, prices: PriceBook) -> None:
    together = trial(recorded, levers, prices)
    panel("sentence.html", "trial_sentence", text=trials.trial_sentence(together))
    if caveats := trials.trial_caveats(together):
        st.caption(context.plain(caveats))
    if len(levers.chosen) > 1:
        show_table(
            trials.alone_table({name: trial(recorded, levers.alone(name), prices) for name in levers.chosen}), "alone"
        )
    if together.changed:
        show_table(trials.changed_table(together), context.key_for("changed", repr(levers)), page_rows=6)


def _choose_levers(
    levers: Levers, owners: list[str], tools: list[str], prices: PriceBook, has: Outline, clear: Link
) -> None:
    models = {model: model for model in (*prices.models(), *filter(None, (levers.agent_on, levers.advisor_on)))}
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", key="levers"):
        choose("Runs of", "runs_of", {name: name for name in owners}, nothing="All agents", width=220)
        choose("Cache", "cache", CACHES, nothing="As recorded", width=220)
        choose("Agents on", "agent_on", models, nothing="Their own models", width=200)
        if has.has_advisor:
            choose("The advisor on", "advisor_on", models, nothing="Its own model", width=200)
        _number("Cap a run at, in dollars", "cap", levers.cap, float(LIMITS["cap"]), 0.25)
        with st.popover("More changes", key="more_levers"):
            _number("Cut the opening prompt by, in percent", "opening_cut", levers.opening_cut, 100.0, 5.0, 280)
            _number("Compact at, in tokens", "compact_at", levers.compact_at, LIMITS["compact_at"], 10_000, 280)
            if tools and choose("Limit the results of", "tool", {name: name for name in tools}, "No tool", 280):
                _number("To this many tokens", "tool_tokens", levers.tool_tokens, LIMITS["tool_tokens"], 500, 280)
            if has.has_items:
                _number("Rewrites allowed", "rewrites", levers.rewrites, LIMITS["rewrites"], 1, 280)
            for name, label in _SWITCHES.items():
                context.set_widget(f"trial_{name}", getattr(levers, name))
                st.checkbox(label, key=f"trial_{name}", on_change=_remember, args=(name,))
        if levers.chosen:
            st.button("Clear", type="tertiary", on_click=context.request, args=(clear,))


def _number(label: str, parameter: str, value: float | None, most: float, step: float, width: int = 180) -> None:
    context.set_widget(key := f"trial_{parameter}", value)
    st.number_input(
        label, step * 0, most, None, step=step, key=key, on_change=_remember, args=(parameter,), width=width
    )


def _remember(parameter: str) -> None:
    st.query_params.pop(parameter, None)
    if (value := st.session_state[f"trial_{parameter}"]) is not None and value is not False:
        st.query_params[parameter] = "1" if value is True else str(value)
