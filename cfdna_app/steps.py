"""The four steps: moving between them, and what each needs first."""

from __future__ import annotations

import hashlib
from functools import partial
from pathlib import Path
from typing import NoReturn

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from cfdna_core.frontend import WARNING, Run, work_bytes

from .dropping import attach_script
from .launch import HOME
from .state import Prompt, session
from .widgets import text

STEPS = {
    "upload": "1 Upload",
    "method": "2 Method",
    "results": "3 Results",
    "download": "4 Download",
}


def page(name: str) -> st.Page:
    return st.Page(HOME / "pages" / f"{name}.py", title=STEPS[name], default=name == "upload")


def navigate() -> None:
    # The built-in icon names are fetched from the web, so the tab's icon is an emoji.
    st.set_page_config(page_title="cfDNA Bridge", page_icon="🧬", layout="wide")
    st.html(Path(__file__).with_name("style.css"))
    current, state = st.navigation([page(name) for name in STEPS], position="top"), session()
    state.collect()
    st.session_state["step"] = next(name for name in STEPS if STEPS[name] == current.title)
    destination, state.destination = state.destination, None
    if destination in STEPS and destination != st.session_state["step"]:
        st.switch_page(page(destination))
    attach_script()
    for prompt in state.prompts[:1]:
        st.dialog(prompt.title, dismissible=False)(_ask)(prompt)
    current.run()


def _ask(prompt: Prompt) -> None:
    st.markdown(text(prompt.message))
    if prompt.offers_saving:
        _save_button("Save the project first")
    with st.container(horizontal=True):
        for label, answer in {**prompt.answers, "Cancel": lambda: None}.items():
            if st.button(label, key=f"answer-{label}-{id(prompt)}"):
                session().answer(prompt, answer)
                st.rerun()


def _save_button(label: str) -> None:
    state = session()
    work, run = state.work(st.session_state["step"]), state.fresh_outcome
    # Streamlit tells large downloads apart by name and a sampled hash, so names must differ.
    about = (work.project.key, work.step, work.is_comparable, run and run.analyses)
    st.download_button(
        label,
        partial(work_bytes, work, run),
        f"project-{hashlib.sha256(repr(about).encode()).hexdigest()[:8]}.cfdnaproject",
        on_click="ignore",
        key=f"awaiting-{label}",
        icon=":material/save:",
        help=f"Reopens at this step. {WARNING}",
    )


def simulated_badge() -> None:
    if session().project.is_simulated:
        st.badge("Simulated data", color="orange", icon=":material/science:")


def heading(title: str) -> DeltaGenerator:
    """Returns its row, to which a page may add buttons."""
    with (row := st.container(horizontal=True, vertical_alignment="center")):
        st.header(title, anchor=False, width="content")
        st.space("stretch")
        simulated_badge()
        st.badge("cfDNA Bridge · for research use only", color="gray")
        if session().has_work:
            _save_button("Save project")
    return row


def go_on(name: str, label: str) -> None:
    if st.button(
        label,
        type="primary",
        icon=":material/arrow_forward:",
        icon_position="right",
    ):
        st.switch_page(page(name))


def send_back(name: str, why: str) -> NoReturn:
    st.info(why, icon=":material/info:")
    st.page_link(page(name), label=f"Go to {STEPS[name]}", icon=":material/arrow_back:")
    st.stop()


def require_outcome() -> Run:
    state = session()
    if state.job is not None and not state.analysing:
        st.stop()
    if (outcome := state.fresh_outcome) is not None:
        return outcome
    if not state.project.labels:
        send_back("upload", "Nothing is loaded yet. Upload profiles, or open an example.")
    if state.outcome is not None:
        send_back(
            "method",
            "**These results are stale:** the data or a choice changed after the run. Run again to "
            "see or download them.",
        )
    send_back("method", "There are no results yet. Choose a method and run it.")
