"""The tabs of the Results page. Only the open one is drawn."""

from __future__ import annotations

from typing import Any

import streamlit as st

from cfdna_core import ANALYSES, Analysis
from cfdna_core.frontend import Run, Tab, slides, tabs

from . import widgets
from .state import session
from .widgets import show, text

STARTS_ITSELF_UP_TO = 1000  # samples; a quick analysis of more takes over ten seconds


def details(run: Run, label: str) -> None:
    widgets.banner(*run.banner(label))
    shown = tabs(run, label)
    panes = st.tabs([tab.title for tab in shown], key="tab", on_change="rerun")
    for pane, tab in zip(panes, shown):
        if pane.open:
            with pane:
                _draw(run, label, tab)
    if notes := run.results[label].model.notes:
        st.info(widgets.bullets(notes))


def presentation(run: Run, label: str) -> None:
    """Large plots and plain captions, with no settings."""
    grade, headline, _ = run.banner(label)
    widgets.banner(grade, headline)
    for name in run.available:
        analysis = ANALYSES[name]
        if analysis.is_quick and not analysis.variant_of and label in run.suited(name):
            _offer(run, analysis)
    shown = slides(run, label)
    panes = st.tabs(list(map(text, shown)), key="slide", on_change="rerun")
    for pane, (heading, slide) in zip(panes, shown.items()):
        if pane.open:
            with pane:
                show(slide, label, heading, *run.analyses, large=True)


def _draw(run: Run, label: str, tab: Tab) -> None:
    for analysis in tab.analyses:
        (_switch if analysis.variant_of else _offer)(run, analysis)
    for analysis, subject, found in run.findings(label):
        if analysis in tab.analyses and analysis.document is not None:
            widgets.banner(*analysis.document(subject, found).banner)
            st.caption("The record to print and sign is at the Download step.")
    answers: tuple[Any, ...] = ()
    if tab.asks is not None:
        answers = {"colouring": _colouring, "patient": _patient}[tab.asks](run, label)
    show(tab.exhibits(*answers), label, tab.title, *answers, *run.analyses)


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
    with st.container(horizontal=True):
        domain = st.selectbox("Domain", domains, key="patient-domain", persist_state="session")
        ids = list(study.tables[domain].index)
        sample = st.selectbox("Sample", ids, key="patient", persist_state="session")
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


def _offer(run: Run, analysis: Analysis) -> None:
    """A button for an analysis that is not done. Quick ones start unasked."""
    state = session()
    if run.is_done(analysis.name):
        return
    samples = max(sum(map(len, result.study.tables.values())) for result in run.results.values())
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
