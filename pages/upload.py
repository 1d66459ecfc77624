"""Step 1: load the data, and see what was understood."""

from functools import partial

import streamlit as st

from cfdna_app import (
    applying,
    counting,
    editing,
    intake,
    removing,
    review,
    sample_table,
    steps,
    widgets,
)
from cfdna_app.dropping import drop_zone
from cfdna_app.keeping import KEPT_HOURS
from cfdna_app.state import APPLY, FIT, OPEN, TASKS, session
from cfdna_app.validation_form import validation_form

state = session()
steps.heading("Upload profiles")
with st.container(horizontal=True):
    widgets.bound(
        st.segmented_control,
        "Task",
        state.task,
        partial(editing.switch_task, state),
        "task",
        options=TASKS,
        required=True,
        label_visibility="collapsed",
    )
    st.space("stretch")
    if state.has_work:
        st.button("Start over", on_click=removing.start_over, args=(state,))
    if state.project.labels and state.task != OPEN:
        steps.go_on("method", "Choose a method")

# One container for all that comes and goes, so that a zone below stays put while she chooses files.
with st.container():
    widgets.job_status()
    if state.task == FIT and not state.has_work:
        st.markdown(
            "**Changed your kit or sequencer? Keep your old reference set.**  \n"
            "cfDNA Bridge removes a protocol's bias from cell-free DNA profiles, and checks on "
            "unseen samples that the biology is kept."
        )
        intake.examples()
        st.caption(
            "Your files are never written to disk. If you leave, they stay in memory for up to "
            f"{KEPT_HOURS} hours, for this browser alone."
        )

if state.task == OPEN:
    drop_zone("Project file", "project")
    st.stop()
if state.task == APPLY:
    with st.container():
        intake.model()

intake.profiles()
counting.show()
with st.container():
    if state.project.labels and state.project.is_weekly:
        applying.questions()
left, right = st.columns(2)
with left:
    intake.sample_sheet()
with right:
    (intake.history if state.task == APPLY else intake.coverage_options)()

if state.task == FIT and not state.project.labels:
    validation_form([])

sample_table.show()
if state.project.labels and state.task != APPLY:
    st.subheader("What was understood", anchor=False)
    review.understood()
