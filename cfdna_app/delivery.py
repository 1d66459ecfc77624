"""The download buttons. A file is made only when its button is pressed."""

from __future__ import annotations

import hashlib
from functools import partial
from pathlib import PurePosixPath

import streamlit as st

from cfdna_core.io.writers import file_names
from cfdna_core.project.project_file import WARNING, Outcome, project_bytes
from cfdna_core.project.run import ANALYSES, Run
from cfdna_core.report.downloads import Form, Make, downloads, layouts, result_folders, zipped

from .state import session
from .widgets import text

LAYOUT_WORDS = {
    "csv": "Tidy CSV: a row per sample",
    "input": "As they came in",
    "excel": "Excel",
    "wig": "wig: counts, as the reference would have measured them",
    "bed": "BED: counts, as the reference would have measured them",
}
ABOUT = {
    "model.cfdna": "Corrects next week's samples. It holds no profile and no id.",
    "report.html": "The verdict, the plots and the methods. It works offline and prints.",
    "run.json": "The record of this run, for `cfdna-bridge repeat`.",
    "domains.csv": "Which domains were corrected.",
    "verdict_scores.csv": "The held-out scores behind the verdict.",
    "scores.csv": "Held-out scores of every method.",
    "dropped_features.csv": "The features that the output lacks, and why.",
    "qc.csv": "Each sample's QC status and finding.",
    "copy_number.csv": "Each sample's tumour fraction and ploidy.",
    "segments.csv": "The gains and losses, after correction.",
    "z_scores.csv": "Each sample against the controls, after correction.",
    "consistency.csv": "How well the calls agree before and after, and across pairs.",
    "signatures.csv": "The shape of each signature.",
    "weights.csv": "Each sample's share of each signature.",
    "filters.csv": "Each domain's yield relative to the reference.",
    "transfer_by_rank.csv": "Detection in an unseen domain, by number of signatures.",
    "transfer_by_batch_size.csv": "Detection in an unseen domain, by batch size.",
    "detection_metrics.csv": "AUROC, AUPR, MCC and sensitivity, with intervals.",
    "detection_by_domain.csv": "The same within each domain.",
    "detection_false_positives.csv": "Controls that the reference's detector calls positive.",
    "detection_scores.csv": "Every sample's held-out score.",
    "id_codes.csv": "The key to the report's codes. Keep it apart from the report.",
}


def form(outcome: Outcome) -> Form:
    layout = st.selectbox(
        "Corrected profiles",
        layouts(outcome),
        format_func=LAYOUT_WORDS.__getitem__,
        key="layout",
        persist_state="session",
    )
    coded = isinstance(outcome, Run) and st.checkbox(
        "Replace sample ids by codes in the report", key="coded", persist_state="session"
    )
    return Form(layout, coded_ids=coded)


def bundles(outcome: Outcome, form: Form) -> None:
    everything = partial(zipped, downloads(outcome, form))
    _button(
        "Everything, as one zip",
        "cfdna-bridge.zip",
        everything,
        _stamp(outcome, form),
        primary=True,
    )
    _button(
        "Project file",
        "project.cfdnaproject",
        partial(project_bytes, outcome),
        _stamp(outcome, form),
    )
    st.caption(f"The project file reopens this work. {WARNING}")


def further_analyses(outcome: Outcome) -> None:
    state = session()
    if not isinstance(outcome, Run):
        return
    done = {
        *outcome.analyses,
        "subclones",
        *(["copy_number"] if "subclones" in outcome.analyses else []),
    }
    if missing := [name for name in outcome.available if name not in done]:
        st.markdown("**Add to the report and the files**")
    for name in missing:
        title = ANALYSES[name]
        st.button(
            title,
            on_click=state.analyse,
            args=(name, title),
            disabled=state.job is not None,
            icon=":material/add:",
        )


def single_files(outcome: Outcome, form: Form) -> None:
    """A folder of per-sample tracks comes as one zip."""
    files: dict[str, Make] = {}
    tracks: dict[str, dict[str, Make]] = {}
    for path, make in downloads(outcome, form).items():
        place = PurePosixPath(path)
        if place.suffix in (".wig", ".bed"):
            folder = tracks.setdefault(f"{place.parent}.zip", {})
            folder[place.name] = make
            files[f"{place.parent}.zip"] = partial(zipped, folder)
        else:
            files[path] = make
    stamp, statuses = _stamp(outcome, form), _statuses(outcome)
    for path, make in files.items():
        name, about = st.columns(2, vertical_alignment="center")
        with name:
            _button(text(path), path.replace("/", "_"), make, stamp)
        status = statuses.get(str(PurePosixPath(path).with_suffix("")))
        about.caption(text(status) if status else ABOUT.get(PurePosixPath(path).name, ""))


def _statuses(outcome: Outcome) -> dict[str, str]:
    """What happened to each domain, by the path of its file."""
    if not isinstance(outcome, Run):
        return {}
    folders, statuses = result_folders(outcome), {}
    for label, result in outcome.results.items():
        stems = file_names(result.study.domains)
        for domain, status in result.status()["status"].items():
            statuses[f"{folders[label]}corrected/{stems[domain]}"] = (
                status[0].upper() + status[1:] + "."
            )
    return statuses


def _stamp(outcome: Outcome, form: Form) -> str:
    """Streamlit tells large downloads apart by name and a sampled hash, so names must differ."""
    analyses = outcome.analyses if isinstance(outcome, Run) else []
    return hashlib.sha256(repr((outcome.project.key, analyses, form)).encode()).hexdigest()[:8]


def _button(label: str, name: str, make: Make, stamp: str, primary: bool = False) -> None:
    stem, _, extension = name.rpartition(".")
    st.download_button(
        label,
        make,
        f"{stem}-{stamp}.{extension}",
        on_click="ignore",
        type="primary" if primary else "secondary",
        icon=":material/download:",
        width="stretch",
        key=f"download-{label}",
    )
