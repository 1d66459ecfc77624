"""The download buttons. A file is made only when it is asked for.

A browser gives up on a download after 180 s, so a large study's files are prepared first.
"""

from __future__ import annotations

import hashlib
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import PurePosixPath

import streamlit as st

from cfdna_core import ANALYSES, Form
from cfdna_core.frontend import (
    WARNING,
    Download,
    Run,
    described_downloads,
    document_download,
    layouts,
    manuscript_download,
    project_bytes,
    zipped,
)

from .job import Job
from .state import session
from .widgets import progress, refusal, text

LAYOUT_WORDS = {
    "csv": "Tidy CSV: a row per sample",
    "input": "As they came in",
    "excel": "Excel",
    "wig": "wig: counts, as the reference would have measured them",
    "bed": "BED: counts, as the reference would have measured them",
}


@dataclass(eq=False)
class Preparing:
    """The one file that is being made, or is ready. Keeping more could exhaust the memory."""

    name: str = ""
    job: Job | None = None

    @property
    def is_running(self) -> bool:
        return self.job is not None and self.job.is_alive()

    def start(self, name: str, file: Download) -> None:
        self.cancel()
        self.name, self.job = name, Job(file.path, file.make)
        self._stop = weakref.finalize(self, self.job.cancel)  # also if the results are discarded

    def cancel(self) -> None:
        if self.job is not None:
            self._stop()
        self.name, self.job = "", None


def form(outcome: Run) -> Form:
    is_held = _preparing().is_running  # or the file being made would no longer be on offer
    layout = st.selectbox(
        "Corrected profiles",
        layouts(outcome),
        format_func=LAYOUT_WORDS.__getitem__,
        key="layout",
        persist_state="session",
        disabled=is_held,
    )
    coded = st.checkbox(
        "Replace sample ids by codes in every file, and leave out the model",
        key="coded",
        wrap=True,
        persist_state="session",
        disabled=is_held,
    )
    return Form(layout, coded_ids=coded)


def bundles(outcome: Run, form: Form) -> None:
    files = described_downloads(outcome, form)
    everything = _zip("cfdna-bridge.zip", {file.path: file for file in files})
    _offer("Everything, as one zip", everything, outcome, form, primary=True)
    if not outcome.project.is_weekly:
        manuscript = manuscript_download(outcome, form)
        _offer("For a manuscript", manuscript, outcome, form)
        st.caption(manuscript.about)
    project = everything._replace(path="project.cfdnaproject", make=partial(project_bytes, outcome))
    _offer("Project file", project, outcome, form)
    st.caption(f"The project file reopens this work. {WARNING}")


def document(run: Run, name: str, label: str) -> None:
    form = Form(coded_ids=st.session_state.get("coded", False))
    file = document_download(run, name, label, form)
    if len(run.results) > 1:  # each kind's must have a name of its own
        file = file._replace(path=f"{list(run.results).index(label) + 1}/{file.path}")
    _offer("The pages to print", file, run, form, primary=True)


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
                disabled=state.job is not None or _preparing().is_running,
                icon=":material/add:",
            )


def single_files(run: Run, form: Form) -> None:
    """A folder with a file per sample comes as one zip."""
    files: list[Download] = []
    for folder, group in groupby(described_downloads(run, form), _folder_of_samples):
        if folder is None:
            files += group
        else:
            files.append(_zip(f"{folder}.zip", {PurePosixPath(x.path).name: x for x in group}))
    for file in files:
        name, about = st.columns(2, vertical_alignment="center")
        with name:
            _offer(text(file.path), file, run, form)
        about.caption(text(file.about))


def _folder_of_samples(file: Download) -> PurePosixPath | None:
    return PurePosixPath(file.path).parent if file.is_per_sample else None


def _zip(path: str, members: dict[str, Download]) -> Download:
    make = partial(zipped, {name: file.make for name, file in members.items()})
    files = list(members.values())
    return Download(path, make, files[0].about, is_quick=all(file.is_quick for file in files))


def _stamp(run: Run, form: Form) -> str:
    """Streamlit tells large downloads apart by name and a sampled hash, so names must differ."""
    done = [(name, list(found)) for name, found in run.found.items()]
    return hashlib.sha256(repr((run.project.key, sorted(done), form)).encode()).hexdigest()[:8]


def _preparing() -> Preparing:
    return session().remember(Preparing, Preparing)


def _offer(label: str, file: Download, run: Run, form: Form, primary: bool = False) -> None:
    stem, _, extension = file.path.replace("/", "_").rpartition(".")
    name = f"{stem}-{_stamp(run, form)}.{extension}"
    preparing = _preparing()
    job = preparing.job if preparing.name == name else None
    if file.is_quick:
        _button(label, name, file.make, primary)
    elif job is not None and job.is_alive():
        progress(preparing, "cancel-download")
    elif job is not None and job.error is None:
        _button(label, name, lambda: job.result, primary=True)
    else:
        st.button(
            f"Prepare: {label}",
            on_click=preparing.start,
            args=(name, file),
            disabled=preparing.is_running or session().job is not None,
            type="primary" if primary else "secondary",
            icon=":material/hourglass_empty:",
            width="stretch",
            wrap=True,
        )
        if job is not None and job.error is not None:
            refusal(job.error)


def _button(label: str, name: str, make: Callable[[], bytes], primary: bool) -> None:
    st.download_button(
        label,
        make,
        name,
        on_click="ignore",
        type="primary" if primary else "secondary",
        icon=":material/download:",
        width="stretch",
        wrap=True,
        key=f"download-{label}",
    )
