"""Step 1: load the data, and see what was understood."""

from functools import partial

import streamlit as st

from cfdna_app import editing, intake, review, steps, widgets
from cfdna_app.state import APPLY, OPEN, TASKS, session
from cfdna_core import InputError

state = session()
steps.heading("Upload profiles")
with st.container(horizontal=True):
    switch = partial(editing.switch_task, state)
    widgets.bound(
        st.segmented_control,
        "Task",
        state.task,
        switch,
        "task",
        options=TASKS,
        required=True,
        label_visibility="collapsed",
    )
    st.space("stretch")
    if state.project.labels:
        st.button("Start over", on_click=editing.start_over, args=(state, state.task))
        if state.task != OPEN:
            steps.go_on("method", "Choose a method")
widgets.job_status()

if state.task == OPEN:
    intake.drop_zone(
        "Project file", "project", lambda files: state.open(files[0].data, files[0].name)
    )
    st.stop()
if state.task == APPLY:
    intake.model()
elif not state.project.labels:
    st.markdown(
        "Remove a protocol's bias from cell-free DNA profiles, and see whether the biology "
        "survived. Your files are never written to disk."
    )
    intake.examples()

intake.profiles()
left, right = st.columns(2)
with left:
    intake.sample_sheet()
with right:
    review.leave_out() if state.task == APPLY else intake.coverage_options()

if state.project.labels and state.task != APPLY:
    st.subheader("What was understood", anchor=False)
    review.choices()
    if isinstance(studies := state.studies(), InputError):
        review.refusal(studies)
    else:
        review.comparability(studies)
        review.set_aside(studies)
        review.summary(studies)
