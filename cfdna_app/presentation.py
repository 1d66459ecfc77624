"""The results as slides, one screen each, with plain captions and no settings."""

from __future__ import annotations

import streamlit as st

from cfdna_core import ANALYSES
from cfdna_core.frontend import Run, slides

from . import opening, result_tabs, steps, widgets

ANSWERS = "Did the correction work?"


def show(run: Run, label: str) -> None:
    for name in run.available:
        analysis = ANALYSES[name]
        if analysis.is_quick and not analysis.variant_of and label in run.suited(name):
            result_tabs.offer(run, analysis)
    figures = slides(run, label)
    headings = [ANSWERS, *figures]
    number = min(st.session_state.get("slide", 0), len(headings) - 1)
    heading = headings[number]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(widgets.text(heading), anchor=False)
        if len(run.results) > 1:
            st.badge(widgets.text(label))
        steps.simulated_badge()
        with st.container(horizontal=True, vertical_alignment="center", width="content"):
            _move("Back", "Left", number - 1, len(headings))
            st.caption(f"{number + 1} of {len(headings)}", width="content")
            _move("Next", "Right", number + 1, len(headings))
            st.button("Close", on_click=_set, kwargs={"presenting": False}, icon=":material/close:")
    if heading == ANSWERS:
        grade, headline, _ = run.banner(label)
        widgets.banner(grade, headline)
        opening.verdict_table(run)
        opening.answers(run.results[label])
        st.caption("Measured on samples that the correction never saw. For research use only.")
    else:
        widgets.show(figures[heading], label, heading, *run.analyses, as_slide=True)


def start_button() -> None:
    st.button(
        "Presentation view",
        on_click=_set,
        kwargs={"presenting": True, "slide": 0},
        icon=":material/slideshow:",
    )


def _move(label: str, key: str, to: int, count: int) -> None:
    st.button(
        label, on_click=_set, kwargs={"slide": to}, disabled=not 0 <= to < count, shortcut=key
    )


def _set(**view: object) -> None:
    st.session_state.update(view)
