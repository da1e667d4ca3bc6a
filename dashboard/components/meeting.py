"""What a review may change: a period's plan, and whether the period is closed."""

from dataclasses import replace
from decimal import Decimal

import streamlit as st

from burnline.queries.across.review.closing import Closing
from burnline.queries.across.review.scope import NOT_SET, Scope
from burnline.queries.across.review.statements import statement_keys
from burnline.settings import ReviewSettings
from burnline.settings.tables import Plan
from dashboard.components import context
from ingest.edits.closing import close_period
from ingest.edits.plans import set_plan


def offer_a_plan(scope: Scope, settings: ReviewSettings) -> None:
    if not context.may_configure():
        return
    period, limits = scope.period, dict(scope.filters)
    if len(limits) < len(scope.filters) or limits.keys() - {"team", "agent"} or NOT_SET in limits.values():
        st.caption("A plan covers all spend, one team or one agent. To set a plan, filter by nothing else.")
        return
    now = next((each for each in settings.plans_for(period) if each.filters == scope.filters), None)
    whose = ", ".join(map(" ".join, sorted(scope.filters))) or "all spend"
    spans = {period.name: f"{period.title[:1].upper()}{period.title[1:]} only"}
    spans |= {} if period.kind == "custom" else {period.kind: f"Every {period.kind}"}
    key = context.key_for("plan", period.name, whose, repr(now))
    with st.form(key, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        label, amount = context.plain(f"Plan for {whose}, in dollars"), float(now.usd) if now else None
        usd = st.number_input(label, 0.0, 1e10, amount, 10.0, width=240)
        at = list(spans).index(now.period) if now else 0
        span = st.selectbox("Applies to", spans, at, format_func=spans.__getitem__, width=240)
        is_sent = st.form_submit_button("Save the plan", type="primary")
        if now:
            st.caption("Save 0 to remove the plan.")
    if is_sent and usd is None:
        st.warning("Enter the most that you mean to spend, and save again.")
    elif is_sent:
        path = context.store().settings_path
        set_plan(path, Plan.model_validate({"period": span, "usd": Decimal(str(usd)), **limits}))
        if now and now.period == period.name != span:  # which would hide the new one
            set_plan(path, now.model_copy(update={"usd": Decimal(0)}))
        st.rerun()


def offer_to_close(scope: Scope, closed: Closing | None) -> None:
    title = scope.period.title
    if not context.may_edit():
        return
    if scope.today <= scope.period.last:
        st.button(f"Close {title}", disabled=True, help="A period can be closed once it is over.")
        return
    menu = context.key_for("close", scope.period.name, str(closed and closed.closed_at))
    with st.popover(f"Close {title}{' again' * bool(closed)}", icon=":material/lock:", key=menu, on_change="rerun"):
        st.caption(
            "Closing keeps the period's totals and statements as they stand today, for all spend. "
            "If late traces or a revised bill change them, Review then says what changed."
            + (f" This replaces the figures kept on {closed.closed_at:%Y-%m-%d}." if closed else "")
        )
        with context.store().read() as db:
            keys = statement_keys(db)
        at = keys.index(closed.statement_key) if closed and closed.statement_key in keys else 0
        key = st.selectbox("Keep a statement for each", keys, at)
        if st.button("Keep today's figures", type="primary"):
            close_period(context.store().to_edit(), replace(scope, filters=frozenset()), key, is_again=bool(closed))
            st.rerun()
