"""Step 2: choose a method, or a saved model, and run it."""

import streamlit as st

from cfdna_app import applying, editing, intake, review, steps, widgets
from cfdna_app.method_form import method_form
from cfdna_app.state import APPLY, FIT, session
from cfdna_app.validation_form import validation_form
from cfdna_core import InputError
from cfdna_core.frontend import SEED

state = session()
steps.heading("Choose a method")
if not state.project.labels:
    steps.send_back("upload", "Nothing is loaded yet. Upload profiles, or open an example.")

bar = st.container(horizontal=True, vertical_alignment="center")
with bar:
    widgets.bound(
        st.toggle,
        "Use a saved model",
        state.task == APPLY,
        lambda on: editing.switch_task(state, APPLY if on else FIT),
        "saved",
    )
    st.space("stretch")
widgets.job_status()

if state.task == APPLY:
    intake.model()
    if is_ready := "model" in state.project.files:
        intake.model_domains()
        is_ready = applying.questions()
else:
    try:
        studies = state.studies()
    except InputError as refusal:
        widgets.refusal(refusal)
        steps.send_back("upload", "Settle this first.")
    is_ready = review.comparability(studies) or not state.project.corrects
    panes = st.tabs(list(map(widgets.text, studies))) if len(studies) > 1 else [st.container()]
    for number, (pane, (label, study)) in enumerate(zip(panes, studies.items())):
        with pane:
            is_ready &= method_form(label, study, number)
    if any(study.sources for study in studies.values()):
        validation_form(sorted({study.preparation.kind.name for study in studies.values()}))
    with st.container(width=200):
        is_ready &= widgets.choice(SEED)

bar.button(
    "Run",
    on_click=state.run,
    key="awaiting-run",
    type="primary",
    width=180,
    disabled=state.job is not None or not is_ready,
)
