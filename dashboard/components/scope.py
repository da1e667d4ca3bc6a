"""Choosing a review's period, zone and filters. The URL holds all three."""

from datetime import date
from functools import cache
from zoneinfo import available_timezones

import streamlit as st

from burnline.model.period import KINDS, Kind, Period, local_day
from burnline.queries.across.review.bill import last_billed_day
from burnline.queries.across.review.filters import day_to_review, days_with_spend, filter_choices
from burnline.queries.across.review.scope import Scope
from burnline.sql import utc_now
from dashboard.components import context
from dashboard.components.panel import panel
from ingest.edits.tags import parse_pair

_MOST_PERIODS = 120


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())


def choose_scope() -> Scope:
    now, zone = utc_now(), context.zone()
    today = local_day(now, zone)
    with context.store().read() as db:
        first, last = days_with_spend(db, zone) or (last_billed_day(db) or today,) * 2
        choices, named = filter_choices(db), st.query_params.get("period")
        day = None if named else day_to_review(db, zone, now)
    period = Period.named(named, today) if named else Period.around(day or min(last, today), "month")
    filters = st.query_params.get_all("filter")
    # Written out, so that a link shows the same figures to someone in another zone or month.
    if (named, st.query_params.get("tz")) != (period.name, str(zone)):
        st.query_params.update(period=period.name, tz=str(zone))

    for key, value in {"scope_kind": period.kind, "scope_zone": str(zone), "scope_filters": filters}.items():
        context.set_widget(key, value)
    with st.container(key="scope", horizontal=True, vertical_alignment="center", gap="xsmall"):
        panel("across/review/title.html", "review_title", period=period)
        anchor = max(period.first, min(period.last, last))
        st.segmented_control(
            "Period",
            KINDS,
            required=True,
            key="scope_kind",
            on_change=_set_kind,
            args=(period, anchor),
            label_visibility="collapsed",
        )
        _choose_period(period, first, max(last, today))
        zones = list(dict.fromkeys([str(zone), *_zones()]))
        st.selectbox(
            "Time zone",
            zones,
            key="scope_zone",
            on_change=_to_url,
            args=("tz", "scope_zone"),
            width=170,
            label_visibility="collapsed",
        )
        st.multiselect(
            "Filters",
            list(dict.fromkeys([*choices, *filters])),
            format_func=lambda pair: pair.replace("=", ": ", 1),
            placeholder="Filter: all spend",
            label_visibility="collapsed",
            key="scope_filters",
            on_change=_to_url,
            args=("filter", "scope_filters"),
        )
    return Scope(period, zone, now, frozenset(map(parse_pair, filters)))


def _choose_period(period: Period, first: date, last: date) -> None:
    if period.kind == "custom":
        key = f"scope_days_{period.name}"  # a half-chosen range has to outlast a rerun
        st.date_input(
            "Days",
            (period.first, period.last),
            format="YYYY-MM-DD",
            key=key,
            on_change=_set_days,
            args=(key,),
            width=210,
            label_visibility="collapsed",
        )
        return
    periods = [Period.around(max(last, period.first), period.kind)]
    while periods[-1].first > first and len(periods) < _MOST_PERIODS:
        periods.append(periods[-1].before())
    titles = {each.name: each.title.removeprefix("the week of ") for each in (*periods, period)}
    key = f"scope_{period.kind}"  # so that a month which is still on its way is never taken for a week
    context.set_widget(key, period.name)
    label, remember = period.kind.capitalize(), ("period", key)
    st.selectbox(
        label,
        titles,
        format_func=titles.__getitem__,
        key=key,
        on_change=_to_url,
        args=remember,
        width=165,
        label_visibility="collapsed",
    )


def _to_url(parameter: str, key: str) -> None:
    st.query_params[parameter] = st.session_state[key]


def _set_kind(period: Period, anchor: date) -> None:
    kind: Kind = st.session_state["scope_kind"]
    chosen = Period(kind, period.first, period.last) if kind == "custom" else Period.around(anchor, kind)
    st.query_params["period"] = chosen.name


def _set_days(key: str) -> None:
    if len(days := st.session_state[key]) == 2:
        st.query_params["period"] = Period("custom", *days).name
