"""The four steps: moving between them, and what each needs first."""

from __future__ import annotations

from typing import NoReturn

import streamlit as st

from cfdna_core.frontend import Run

from .launch import HOME
from .state import session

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
    st.html("<style>.stMainBlockContainer {padding-top: 4.5rem; max-width: 90rem}</style>")
    current, state = st.navigation([page(name) for name in STEPS], position="top"), session()
    state.collect()
    if state.show_results:
        state.show_results = False
        st.switch_page(page("results"))
    current.run()


def heading(title: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.header(title, anchor=False)
        if session().project.is_simulated:
            st.badge("Simulated data", color="orange", icon=":material/science:")
        st.badge("cfDNA Bridge · for research use only", color="gray")


def go_on(name: str, label: str, disabled: bool = False) -> None:
    if st.button(
        label,
        type="primary",
        disabled=disabled,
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
