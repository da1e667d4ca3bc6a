import streamlit as st

from burnline.export.comparison import comparison_html, comparison_markdown, for_selection
from burnline.present.across.runs import comparison as words
from burnline.present.across.runs.charts import distribution_chart
from burnline.queries.across.review.filters import filter_choices
from burnline.queries.across.runs.comparison import Allowances, Comparison, compare
from burnline.queries.across.runs.groups import Group, fetch_group
from burnline.queries.across.runs.selection import Selection, group_choices, selection_named
from burnline.queries.across.trace_list import version
from burnline.sql import Connection
from dashboard.components import context
from dashboard.components.charts import show_chart
from dashboard.components.downloads import file_name, report_button
from dashboard.components.panel import panel
from dashboard.components.refresh import refresh_on_change
from dashboard.components.tables import show_table
from ingest.edits.tags import parse_pair

zone, pairs = context.zone(), st.query_params.get_all("filter")
filters = frozenset(map(parse_pair, pairs))
with context.store().read() as db:
    shown, (offered, suggested), narrowing = version(db), group_choices(db, filters, zone), filter_choices(db)
if suggested and not st.query_params.keys() & {"a", "b"}:
    st.query_params.update(a=suggested[0], b=suggested[1])


def to_url(parameter: str) -> None:
    st.query_params[parameter] = st.session_state[f"group_{parameter}"] or []


def shared(db: Connection) -> Comparison:
    """For a download, which holds no content."""

    def group(selection: Selection) -> Group:
        with for_selection(db, selection):
            return fetch_group(db, selection)

    return compare(group(selections[0]), group(selections[1]))


st.header("Compare two groups of runs", anchor=False)
with st.container(horizontal=True, gap="xsmall", key="groups"):
    for side, label in (("a", "A, before"), ("b", "B, after")):
        context.set_widget(f"group_{side}", named := st.query_params.get(side))
        options = list(dict.fromkeys(filter(None, (named, *offered))))
        hint = "Such as version=v1, 2026-11 or a trace"
        key = f"group_{side}"
        st.selectbox(
            label, options, None, key=key, on_change=to_url, args=(side,), placeholder=hint, accept_new_options=True
        )
    context.set_widget("group_filter", pairs)
    options = list(dict.fromkeys([*narrowing, *pairs]))
    st.multiselect("Only", options, placeholder="All runs", key="group_filter", on_change=to_url, args=("filter",))
refresh_on_change(version, shown, least_seconds=15)
if not all(names := [st.query_params.get(side, "") for side in "ab"]):
    st.info(
        "Choose two groups, or type them. A group is a tag such as version=v1, a period such as 2026-11, or a trace."
    )
    st.stop()

with context.store().read() as db:
    selections = [selection_named(db, name, zone, filters) for name in names]
    groups = [fetch_group(db, each) for each in selections]
comparison = compare(groups[0], groups[1])
panel("across/runs/comparison.html", "verdict", **words.heading(comparison))
if comparison.a.runs and comparison.b.runs:
    st.subheader("What moved most", anchor=False)
    show_table(words.cause_table(comparison), context.key_for("causes", *names, *pairs), page_rows=8)
    st.subheader("Every run", anchor=False)
    for column, metric in zip(st.columns(2), (comparison.spent, comparison.metrics["duration_ms"]), strict=True):
        if chart := distribution_chart(metric):
            with column:
                show_chart(chart, f"distribution_{metric.key}")
    st.caption(f"Each point is a run: click one to open it. A box holds the middle half of the runs. {words.METHOD}")
    with st.container(horizontal=True):
        parts = names[1], "against", names[0]
        report_button(
            "Download the report", file_name(*parts, ending=".html"), lambda db: comparison_html(shared(db), zone)
        )
        name = file_name(*parts, ending=".md")
        report_button("Markdown for a pull request", name, lambda db: comparison_markdown(shared(db), Allowances()))
