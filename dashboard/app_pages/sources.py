import streamlit as st

from burnline.model.trace import QUIET_AFTER
from burnline.present.across.sources import clock_sentence, problem_table, sender_table, skipped_table, source_table
from burnline.present.tables import Table
from burnline.queries.across.senders import senders
from burnline.queries.local import sources
from burnline.sql import Connection, utc_now
from dashboard.components import context
from dashboard.components.pull import offer_to_pull
from dashboard.components.refresh import refresh_on_change
from dashboard.components.tables import page_start, pager, show_table

PAGE_ROWS = 20

st.header("Sources", anchor=False)
store = context.store()
if store.is_published:
    st.info("This is read from ClickHouse. Files, sessions and their problems are on each ingester's own dashboard.")
    with store.read() as db:
        if (table := sender_table(senders(db), utc_now())).rows:
            show_table(table, "senders", is_sortable=True)
    st.stop()
offer_to_pull()
chosen = st.query_params.get("source")
key = context.key_for("problems", chosen or "")


def standing(db: Connection) -> tuple[Table, Table, Table, list[str]]:
    """An ingester's heartbeat changes the store and none of these."""
    now = utc_now()
    clocks = list(dict.fromkeys(map(clock_sentence, sources.wrong_clocks(db, now))))
    table = source_table(sources.sources(db, now, QUIET_AFTER))
    return table, sender_table(senders(db), now), skipped_table(sources.skipped(db)), clocks


# The user's own sources, even while the other pages show the samples.
with (store.own if store.to_load().path.exists() else store).read() as db:
    table, sending, skipped, clocks = shown = standing(db)
    problems, problem_count = sources.problems(db, chosen, page_start(key, PAGE_ROWS), PAGE_ROWS)
refresh_on_change(standing, shown, ages=True, is_of_own_store=True)
for sentence in clocks[:5]:
    st.warning(context.plain(sentence))
if sending.rows:
    show_table(sending, "senders", is_sortable=True, page_rows=10)
if skipped.rows:
    st.subheader("Skipped", anchor=False)
    st.caption(
        "Until each of these is fixed or dismissed, totals read “at least” and the sender's pushes fail. "
        "An admin dismisses what will never come with `burnline forget --skipped SENDER`."
    )
    show_table(skipped, "skipped", page_rows=10)
selected = next((row for row in table.rows if row["source"] == chosen), None)
show_table(table, "sources", is_sortable=True, page_rows=PAGE_ROWS, selected=selected)

if problems or selected:
    st.subheader(f"Problems in {context.plain(selected['name'])}" if selected else "Problems", anchor=False)
    show_table(problem_table(problems), "problems")
    pager(key, PAGE_ROWS, problem_count)
