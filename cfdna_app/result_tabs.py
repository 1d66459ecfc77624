"""The tabs of the Results page. Only the open one is drawn."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import islice

import streamlit as st

from cfdna_core.errors import InputError
from cfdna_core.project.run import ANALYSES, Run
from cfdna_core.project.screening import Screening
from cfdna_core.report import clinical, exhibits, patients, weekly

from . import widgets
from .state import attempt, session
from .widgets import show, text

STARTS_ITSELF_UP_TO = 1000  # samples


def verdict(run: Run, label: str, details: bool = True) -> None:
    result = run.results[label]
    found, reason = result.check.verdict, result.model.reason or f"Method: {result.model.method}."
    widgets.banner(found.grade, found.headline, [*found.lines, reason] if details else [])


def tabs(run: Run, label: str) -> None:
    drawers: dict[str, Callable[[Run, str], None]] = {
        "Overview": _overview,
        "t-SNE": _tsne,
        "Profiles": lambda run, label: show(exhibits.profile_plots(run.results[label]), label),
    }
    if run.results[label].study.sources:
        drawers["Transport plan"] = lambda run, label: show(
            exhibits.transport(run.results[label]), label
        )
    if run.results[label].signature_model or label in run.suited("signatures"):
        drawers["Signatures"] = _signatures
    if label in run.suited("copy_number"):
        drawers["Copy number"] = _copy_number
    drawers["Patient"] = _patient
    if "detection" in run.available:
        drawers["Detection"] = _detection
    if label in run.suited("comparison"):
        drawers["Compare methods"] = _comparison
    for tab, draw in zip(st.tabs(list(drawers), key="tab", on_change="rerun"), drawers.values()):
        if tab.open:
            with tab:
                draw(run, label)


def presentation(run: Run, label: str) -> None:
    """Large plots and plain captions, with no settings."""
    result = run.results[label]
    verdict(run, label, details=False)
    if label in run.suited("copy_number") and result.calls is None:
        _offer(run, "copy_number", by_itself=True)
    slides: dict[str, Callable[[], exhibits.Exhibits]] = {
        "The protocols before and after": lambda: exhibits.pca(result)
    }
    for heading, patient in patients.telling_patients(result).items():
        slides[heading] = partial(patients.telling_exhibits, result, *patient)
    if result.signature_model is not None:
        slides["Signatures"] = lambda: islice(clinical.signatures(result), 1)
    if run.detection is not None:
        slides["Finding cancer"] = lambda: islice(clinical.detection(run), 1)
    for tab, (heading, slide) in zip(
        st.tabs(list(map(text, slides)), key="slide", on_change="rerun"), slides.items()
    ):
        if tab.open:
            with tab:
                show(slide(), label, heading, large=True)


def screening(outcome: Screening) -> None:
    widgets.banner(outcome.grade, outcome.headline, outcome.remarks)
    overview, patient = st.tabs(["Samples", "Patient"], key="screening-tab", on_change="rerun")
    with overview:
        for domain in outcome.batches:
            show(weekly.screened_domain(outcome, domain))
    if patient.open:
        with patient:
            chosen = _pick_patient(
                {d: list(batch.sheet.index) for d, batch in outcome.batches.items()}
            )
            show(weekly.screened_patient(outcome, *chosen), *chosen)


def _overview(run: Run, label: str) -> None:
    result = run.results[label]
    colouring = _colouring(run, label)
    show(exhibits.pca(result, *colouring), label, *colouring)
    show(exhibits.qq(result), label)
    show(exhibits.own_scores(result), label)
    widgets.table(result.status())
    if result.model.notes:
        st.info(widgets.bullets(result.model.notes))


def _tsne(run: Run, label: str) -> None:
    colouring = _colouring(run, label)
    show(exhibits.tsne(run.results[label], *colouring), label, *colouring)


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


def _signatures(run: Run, label: str) -> None:
    result = run.results[label]
    if result.signature_model is None:
        _offer(run, "signatures", by_itself=True)
    show(clinical.signatures(result), label)
    if label in run.suited("transfer"):
        _offer(run, "transfer")
    show(clinical.transfer(result), label)


def _copy_number(run: Run, label: str) -> None:
    result = run.results[label]
    subclones = st.toggle("Allow subclonal states", "subclones" in run.analyses, key="subclones")
    if _offer(run, "subclones" if subclones else "copy_number", by_itself=True):
        show(clinical.copy_number(result), label, subclones)
        show(clinical.every_call(result), label, subclones)


def _patient(run: Run, label: str) -> None:
    result = run.results[label]
    study = result.study
    chosen = _pick_patient(
        {d: list(study.tables[d].index) for d in [*study.sources, study.reference]}
    )
    known = study.samples[chosen[0]].loc[chosen[1]]
    st.caption(text(" · ".join(f"{name}: {value}" for name, value in known.items() if value)))
    if isinstance(found := attempt(lambda: list(patients.patient(result, *chosen))), InputError):
        widgets.refusal(found)
    else:
        show(found, label, *chosen)


def _pick_patient(ids: dict[str, list[str]]) -> tuple[str, str]:
    with st.container(horizontal=True):
        domain = st.selectbox("Domain", list(ids), key="patient-domain", persist_state="session")
        return domain, st.selectbox("Sample", ids[domain], key="patient", persist_state="session")


def _detection(run: Run, label: str) -> None:
    _offer(run, "detection")
    show(clinical.detection(run))


def _comparison(run: Run, label: str) -> None:
    _offer(run, "comparison")
    show(exhibits.comparison(run.results[label]), label)


def _offer(run: Run, name: str, by_itself: bool = False) -> bool:
    """Whether an analysis is done; if not, a button for it. Quick ones start unasked."""
    state, title = session(), ANALYSES[name]
    if name in run.analyses:
        return True
    samples = max(sum(map(len, study.tables.values())) for study in run.studies.values())
    if (
        by_itself
        and samples <= STARTS_ITSELF_UP_TO
        and name not in state.tried
        and state.job is None
    ):
        state.tried.add(name)
        state.analyse(name, title)
        st.rerun()
    st.button(
        f"Run: {title.lower()}",
        on_click=state.analyse,
        args=(name, title),
        type="primary",
        disabled=state.job is not None,
    )
    return False
