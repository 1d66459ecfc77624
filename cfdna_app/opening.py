"""What the Results page opens with: the verdict beside a plot, and the statistics beneath."""

from __future__ import annotations

import streamlit as st

from cfdna_core.frontend import Run, StudyResult, first_plot, headed, statistics

from . import result_tabs, widgets
from .widgets import text

MOST_REMARKS = 3  # more would push the tabs far down


def show(run: Run) -> None:
    label = result_tabs.chosen_kind(run)
    grade, headline, lines = run.banner(label)
    if run.project.is_weekly:
        widgets.banner(grade, headline, lines)
        return
    result = run.results[label]
    left, right = widgets.columns([6, 5], "opening")
    with left:
        if overall := run.overall():
            widgets.banner(*overall)
            verdict_table(run)
            result_tabs.kind_chooser(run)
        widgets.banner(grade, headline)
        if not overall:
            verdict_table(run)
        answers(result)
    with right:
        widgets.show([first_plot(result)], label, as_slide=True)
    remarks = result.check.verdict.remarks
    folded = remarks if len(remarks) > MOST_REMARKS else ()
    st.markdown(widgets.bullets(line for line in lines if line not in folded))
    if folded:
        with st.expander(f"{len(folded)} remarks on the data", icon=":material/info:"):
            st.markdown(widgets.bullets(folded))
    with st.expander("The statistics"):
        st.markdown(widgets.bullets(result.check.verdict.details))
        widgets.show(statistics(result), label)


def verdict_table(run: Run) -> None:
    if len(table := run.verdict_table()):
        widgets.table(headed(table), wraps=True)


def answers(result: StudyResult) -> None:
    with st.container(horizontal=True, key="cards-answers"):
        for answer in result.answers:
            with st.container(border=True):
                st.markdown(f"**{answer.question}**")
                unit = f" :small[{text(answer.unit)}]" if answer.unit else ""
                st.subheader(text(answer.figure) + unit, anchor=False)
                if answer.small_print:
                    st.caption(text(answer.small_print))
                st.markdown(text(answer.sentence))
