"""Step 4: take the results away, singly or as one zip."""

import streamlit as st

from cfdna_app import delivery, steps, widgets

steps.heading("Download")
with st.container():
    widgets.job_status()
outcome = steps.require_outcome()

left, right = widgets.columns([2, 3], "downloads")
with left:
    form = delivery.form(outcome)
    delivery.bundles(outcome, form)
    delivery.further_analyses(outcome)
with right:
    delivery.single_files(outcome, form)
