import streamlit as st

from burnline.errors import BurnlineError
from burnline.present.across.runs.listing import workflow_table
from burnline.present.tables import Link
from burnline.queries.across.runs.workflows import workflows
from burnline.queries.across.trace_list import version
from dashboard.components import context
from dashboard.components.refresh import refresh_on_change
from dashboard.components.tables import show_table

with context.store().read() as db:
    shown, known = version(db), workflows(db)
named = st.query_params.get("name")
chosen = next((each for each in known if named in each.names), None)
if named and not chosen:
    raise BurnlineError(f"No agent or workflow is called {named}.")
if chosen:
    from dashboard.components.workflow import show_workflow

    show_workflow(chosen)
else:
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        st.header("Workflows", anchor=False, width="content")
        st.button("Compare two groups of runs", on_click=context.request, args=(Link("comparison"),))
    st.caption("Open an agent or a workflow to see all its runs together, and what each change did to them.")
    show_table(workflow_table(known), "workflows")
refresh_on_change(version, shown, least_seconds=15)
