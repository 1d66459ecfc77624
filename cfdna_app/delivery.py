"""The download buttons. A file is made only when its button is pressed."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

import streamlit as st

from cfdna_core import ANALYSES, Form, downloads
from cfdna_core.frontend import (
    WARNING,
    Download,
    Run,
    described_downloads,
    layouts,
    project_bytes,
    zipped,
)

from .state import session
from .widgets import text

LAYOUT_WORDS = {
    "csv": "Tidy CSV: a row per sample",
    "input": "As they came in",
    "excel": "Excel",
    "wig": "wig: counts, as the reference would have measured them",
    "bed": "BED: counts, as the reference would have measured them",
}


def form(outcome: Run) -> Form:
    layout = st.selectbox(
        "Corrected profiles",
        layouts(outcome),
        format_func=LAYOUT_WORDS.__getitem__,
        key="layout",
        persist_state="session",
    )
    coded = st.checkbox(
        "Replace sample ids by codes in the report", key="coded", persist_state="session"
    )
    return Form(layout, coded_ids=coded)


def bundles(outcome: Run, form: Form) -> None:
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


def further_analyses(run: Run) -> None:
    state = session()
    missing = [ANALYSES[name] for name in run.available if not run.is_done(name)]
    if missing:
        st.markdown("**Add to the report and the files**")
    for analysis in missing:
        if not analysis.variant_of:
            st.button(
                text(analysis.title),
                on_click=state.analyse,
                args=(analysis,),
                disabled=state.job is not None,
                icon=":material/add:",
            )


def single_files(run: Run, form: Form) -> None:
    """A folder of per-sample tracks comes as one zip."""
    files: dict[str, Download] = {}
    tracks: dict[str, dict[str, Callable[[], bytes]]] = {}
    for file in described_downloads(run, form):
        if file.is_track:
            place = PurePosixPath(file.path)
            folder = tracks.setdefault(f"{place.parent}.zip", {})
            folder[place.name] = file.make
            file = Download(f"{place.parent}.zip", partial(zipped, folder), file.about)
        files[file.path] = file
    stamp = _stamp(run, form)
    for path, file in files.items():
        name, about = st.columns(2, vertical_alignment="center")
        with name:
            _button(text(path), path.replace("/", "_"), file.make, stamp)
        about.caption(text(file.about))


def _stamp(run: Run, form: Form) -> str:
    """Streamlit tells large downloads apart by name and a sampled hash, so names must differ."""
    done = [(name, list(found)) for name, found in run.found.items()]
    return hashlib.sha256(repr((run.project.key, sorted(done), form)).encode()).hexdigest()[:8]


def _button(
    label: str, name: str, make: Callable[[], bytes], stamp: str, primary: bool = False
) -> None:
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
