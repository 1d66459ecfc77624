"""Step 3: the answers, then before and after."""

import streamlit as st

from cfdna_app import opening, presentation, result_tabs, steps, widgets
from cfdna_app.state import session

outcome = session().fresh_outcome
if st.session_state.get("presenting") and outcome and not outcome.project.is_weekly:
    with st.container():
        widgets.job_status()
    presentation.show(outcome, result_tabs.chosen_kind(outcome))
    st.stop()

bar = steps.heading("Results")
with st.container():
    widgets.job_status()
run = steps.require_outcome()
with bar:
    if not run.project.is_weekly:
        presentation.start_button()
    steps.go_on("download", "Download")

opening.show(run)
result_tabs.show(run, result_tabs.chosen_kind(run))
