"""The tabs of the Results page. Only the open one is drawn."""

from __future__ import annotations

from typing import Any

import pandas as pd
import streamlit as st

from cfdna_core import ANALYSES, Analysis
from cfdna_core.frontend import Run, Tab, row_titles, tabs

from . import delivery, widgets
from .state import session
from .widgets import text

STARTS_ITSELF_UP_TO = 1000  # samples; a quick analysis of more takes over ten seconds


def kind_chooser(run: Run) -> None:
    widgets.bound(
        st.segmented_control,
        "Kind",
        chosen_kind(run),
        lambda label: st.session_state.update(kind=label),
        "kind",
        options=list(run.results),
        required=True,
        format_func=text,
        label_visibility="collapsed",
    )


def chosen_kind(run: Run) -> str:
    label = st.session_state.get("kind", "")
    return label if label in run.results else next(iter(run.results))


def show(run: Run, label: str) -> None:
    shown = tabs(run, label)
    panes = st.tabs([tab.title for tab in shown], key="tab", on_change="rerun")
    for pane, tab in zip(panes, shown):
        if pane.open:
            with pane:
                _draw(run, label, tab)
    if notes := run.results[label].model.notes:
        st.info(widgets.bullets(notes))


def _draw(run: Run, label: str, tab: Tab) -> None:
    for analysis in tab.analyses:
        (_switch if analysis.variant_of else offer)(run, analysis)
    for analysis, subject, found in run.outputs(label):
        if analysis not in tab.analyses:
            continue
        if analysis.document is not None:
            document = analysis.document(subject, found)
            if document.banner:
                widgets.banner(*document.banner)
            with st.container(width=380):
                delivery.document(run, analysis.name, label)
            if document.pages:
                donor = st.selectbox(
                    "Patient", list(document.pages), key="donor", width=380, persist_state="session"
                )
                widgets.show(document.pages[donor], label)
        if analysis.name == "comparison":
            _methods(run, label, found)
    answers: tuple[Any, ...] = ()
    if tab.asks is not None:
        answers = {"colouring": _colouring, "patient": _patient}[tab.asks](run, label)
    widgets.show(tab.exhibits(*answers), label, tab.title, *answers, *run.analyses)


def _methods(run: Run, label: str, table: pd.DataFrame) -> None:
    """Each compared method with its verdict, and a button that takes it."""
    state, titles = session(), row_titles(table)
    with st.container(gap="xsmall"):
        for method, verdict in table["verdict"].items():
            is_used = method == run.results[label].asked_for
            with st.container(horizontal=True, vertical_alignment="center"):
                st.button(
                    "In use" if is_used else "Use this method",
                    key=f"use-{method}",
                    on_click=state.use_method,
                    args=(label, method),
                    disabled=is_used or state.job is not None,
                    width=150,
                )
                st.markdown(f"**{text(titles[method])}:** {text(verdict)}")


def _colouring(run: Run, label: str) -> tuple[str, bool]:
    columns = list(dict.fromkeys(["domain", *run.results[label].views.samples.columns]))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        colour_by = st.selectbox(
            "Colour by", columns, key="colour_by", width=260, persist_state="session"
        )
        by_stage = "stage" in columns and st.toggle(
            "Size by stage", True, key="by_stage", persist_state="session"
        )
    return colour_by, by_stage


def _patient(run: Run, label: str) -> tuple[str, str]:
    study = run.results[label].study
    domains = sorted(study.domains, key=lambda domain: domain == study.reference)
    samples = [(domain, sample) for domain in domains for sample in study.tables[domain].index]
    domain, sample = st.selectbox(
        "Sample: type any part of an id to find it",
        samples,
        format_func=lambda each: f"{each[1]} ({each[0]})",
        key="patient",
        width=560,
        persist_state="session",
    )
    known = study.samples[domain].loc[sample]
    st.caption(text(" · ".join(f"{name}: {value}" for name, value in known.items() if value)))
    return domain, sample


def _switch(run: Run, variant: Analysis) -> None:
    """It shows what the results hold, so a switch whose job is cancelled springs back."""
    state = session()
    widgets.bound(
        st.toggle,
        text(variant.title),
        variant.name in run.analyses,
        lambda on: state.analyse(variant if on else ANALYSES[variant.variant_of]),
        variant.name,
        disabled=state.job is not None,
    )


def offer(run: Run, analysis: Analysis) -> None:
    """A button for an analysis that is not done. Quick ones start unasked."""
    state = session()
    if run.is_done(analysis.name):
        return
    samples = max(result.study.size for result in run.results.values())
    is_quick = analysis.is_quick and samples <= STARTS_ITSELF_UP_TO
    if is_quick and analysis.name not in state.tried and state.job is None:
        state.tried.add(analysis.name)
        state.analyse(analysis)
        st.rerun()
    st.button(
        text(f"Run: {analysis.title.lower()}"),
        on_click=state.analyse,
        args=(analysis,),
        type="primary",
        disabled=state.job is not None,
    )
