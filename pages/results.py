"""Step 3: the verdict, then before and after."""

import streamlit as st

from cfdna_app import result_tabs, steps, widgets
from cfdna_core.project.run import Run

steps.heading("Results")
with st.container():
    widgets.job_status()
outcome = steps.require_outcome()

if isinstance(outcome, Run):
    labels = list(outcome.results)
    with st.container(horizontal=True, vertical_alignment="center"):
        label = labels[0]
        if len(labels) > 1:
            label = st.segmented_control(
                "Kind",
                labels,
                default=label,
                required=True,
                format_func=widgets.text,
                label_visibility="collapsed",
            )
        presenting = st.toggle("Presentation view", key="presenting", persist_state="session")
        st.space("stretch")
        steps.go_on("download", "Download")
    if presenting:
        result_tabs.presentation(outcome, label)
    else:
        result_tabs.verdict(outcome, label)
        result_tabs.tabs(outcome, label)
else:
    result_tabs.screening(outcome)
    steps.go_on("download", "Download")
