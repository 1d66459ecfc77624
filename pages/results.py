"""Step 3: the verdict, then before and after."""

import streamlit as st

from cfdna_app import result_tabs, steps, widgets

steps.heading("Results")
with st.container():
    widgets.job_status()
run = steps.require_outcome()

if overall := run.overall():
    widgets.banner(*overall)
labels = list(run.results)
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
    presenting = not run.project.is_weekly and st.toggle(
        "Presentation view", key="presenting", persist_state="session"
    )
    st.space("stretch")
    steps.go_on("download", "Download")
(result_tabs.presentation if presenting else result_tabs.details)(run, label)
