"""One agent or workflow across its runs."""

import streamlit as st

from burnline.present.across.profile import runs_flame, runs_sentence
from burnline.present.across.runs import workflow as words
from burnline.present.across.runs.charts import history_chart, objection_chart
from burnline.present.across.runs.graph import graph
from burnline.present.phrases import plural
from burnline.present.tables import Link
from burnline.queries.across.runs.groups import fetch_group, with_crashes_open
from burnline.queries.across.runs.history import history
from burnline.queries.across.runs.shape import merged_tree
from burnline.queries.across.runs.workflows import (
    Workflow,
    item_records,
    opening_prompts,
    steps_and_tools,
    workflow_profile,
)
from dashboard.components import context
from dashboard.components.charts import show_chart
from dashboard.components.panel import facts, panel
from dashboard.components.profile import show_profile
from dashboard.components.tables import show_table

_PAGE_ROWS = 10


def show_workflow(workflow: Workflow) -> None:
    selection, zone = workflow.selection, context.zone()
    with context.store().read() as db:
        group, openings, tree = fetch_group(db, selection), opening_prompts(db, selection), merged_tree(db, selection)
        timed, items = steps_and_tools(db, selection), item_records(db, selection)
        slices = workflow_profile(db, selection)
    (group,) = with_crashes_open(group)
    past = history(group, openings)

    def key(name: str) -> str:
        return context.key_for(name, workflow.name)

    links = {
        "List the traces": Link("traces", {"agent": list(workflow.names)}),
        "Compare two groups of runs": Link("comparison", {"filter": f"{workflow.key}={workflow.name}"}),
    }
    panel("workflow_title.html", "workflow_title", name=workflow.name, links=links)
    facts(words.facts(group, past), "workflow_facts")
    if guessed := sum(run.is_assumed for run in group.runs):
        st.caption(f"The cost of {plural(guessed, 'run')} rests on an assumed model.")
    if len(group.runs) > 1 and past.figures:
        st.subheader("Over time", anchor=False)
        show_table(words.change_table(past, selection.filters, zone), key("changes"), page_rows=5)
        show_chart(history_chart(past, selection.filters, zone), "history")
        st.caption("Each point is a run: click one to open it. A line is the mean between two marked changes.")
    if tree and tree.children:
        st.subheader("All runs together", anchor=False)
        st.caption("Each box has its mean cost per run and its median time, over the runs that have ended.")
        panel("flow.html", "workflow_graph", **graph(tree))
    if slices:
        st.subheader("Cost profile", anchor=False)
        sentence = runs_sentence(slices, any(run.is_lower_bound for run in group.runs))
        show_profile(sentence, lambda is_by_tree: runs_flame(slices, is_by_tree, workflow.name), "By step or agent")
    for title, are_tools in (("Steps and agents", False), ("Tools", True)):
        if (table := words.timed_table(timed, are_tools, slices)).rows:
            st.subheader(title, anchor=False)
            show_table(table, key("tools" if are_tools else "steps"), is_sortable=True, page_rows=_PAGE_ROWS)
    if past.objections:
        st.subheader("Objections", anchor=False)
        show_chart(objection_chart(past, zone), "objections")
    if items:
        st.subheader("Items", anchor=False)
        st.caption(words.first_time_sentence(group))
        show_table(words.item_table(items), key("items"), is_sortable=True, page_rows=_PAGE_ROWS)
