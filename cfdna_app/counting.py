"""Starting from reads, in the folder that was named when the app was started."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import streamlit as st

from cfdna_core import extract, simulate_reads
from cfdna_core.frontend import (
    COUNTING_PARAMETERS,
    GENOMES,
    PRESETS,
    REGIONS,
    SOLE,
    Extraction,
    ReadsFolder,
    as_parts,
    counted_for,
    file_names,
    side_file,
    tell,
    zip_bytes,
)

from . import editing, widgets
from .launch import READS_VARIABLE
from .state import APPLY, Session, blank_part, edit, session
from .widgets import bound, text

HOW = (
    "Reads are too large for a browser. Start the app with `--reads FOLDER`, and it offers the "
    "BAM, CRAM and fragment files there. Or run `cfdna-bridge extract`, and drop a table of its "
    "with `counting.json`."
)
SIDE_FILES = {
    "genome": ("Genome", GENOMES, "FASTA or 2bit: for end motifs, GC content and CRAM."),
    "nucleosomes": ("Nucleosome map", REGIONS, "A BED file of peaks, for the nucleosome score."),
    "blacklist": ("Blacklist", REGIONS, "Fragments that overlap its regions are dropped."),
}


@dataclass(eq=False)
class Reads:
    """What one browser has chosen to count, and the result."""

    chosen: dict[str, Any] = field(default_factory=dict)  # folders, side files and settings
    counted: dict[str, Extraction] = field(default_factory=dict)  # by domain
    labels: dict[str, str] = field(default_factory=dict)  # of the profiles that are in use
    simulated: TemporaryDirectory[str] | None = None  # removed with this work

    @property
    def folder(self) -> ReadsFolder | None:
        root = self.simulated.name if self.simulated else os.environ.get(READS_VARIABLE)
        return ReadsFolder(Path(root)) if root else None


def show() -> None:
    state = session()
    reads = state.reads = state.reads or Reads()
    pane = st.expander("Start from reads", key="from-reads", on_change="rerun")
    if not pane.open:
        return
    with pane:
        if (folder := reads.folder) is None:
            st.markdown(HOW)
        else:
            _form(state, reads, folder)
        if not reads.simulated and not state.has_work:
            st.button("Make simulated reads to try", on_click=_simulate, args=(state, reads))
        if reads.counted:
            _results(state, reads)


def _form(state: Session, reads: Reads, folder: ReadsFolder) -> None:
    chosen, folders = reads.chosen, folder.folders()

    def setter(name: str) -> Any:
        return partial(chosen.__setitem__, name)

    picked = [name for name in chosen.get("folders", []) if name in folders]
    label = "A folder for each domain" + " (simulated)" * bool(reads.simulated)
    bound(st.multiselect, label, picked, setter("folders"), "read-folders", options=folders)
    paths = {}
    for column, (name, (label, pattern, help)) in zip(st.columns(3), SIDE_FILES.items()):
        if name != "blacklist" or state.task != APPLY:
            files = folder.files(pattern)
            with column:
                widgets.select(label, chosen.get(name), setter(name), name, files, help=help)
            paths[name] = files.get(chosen.get(name, ""))
    settings = {} if state.task == APPLY else _settings(chosen)
    is_ready = state.model if state.task == APPLY else len(settings) == len(COUNTING_PARAMETERS)
    st.button(
        "Count the reads",
        on_click=_start,
        args=(state, reads, {name: folders[name] for name in picked}, paths | settings),
        type="primary",
        disabled=not (picked and is_ready) or state.job is not None,
    )


def _settings(chosen: dict[str, Any]) -> dict[str, Any]:
    """Those that are allowed."""
    defaults, allowed = {each.name: each.default for each in COUNTING_PARAMETERS}, {}

    def take_preset(name: str | None) -> None:
        chosen.update(defaults | PRESETS.get(name or "", {}), preset=name)

    with st.container(horizontal=True, vertical_alignment="bottom"):
        widgets.select("As in the paper", chosen.get("preset"), take_preset, "preset", PRESETS)
        for each in COUNTING_PARAMETERS:
            name, value = each.name, chosen.get(each.name, each.default)
            if widgets.parameter(each, value, partial(chosen.__setitem__, name), f"reads-{name}"):
                allowed[name] = value
    return allowed


@edit
def _simulate(state: Session, reads: Reads) -> None:
    reads.simulated = TemporaryDirectory(prefix="simulated-reads-")
    root = simulate_reads(reads.simulated.name)
    folders = [f"{root.name}/{kit}" for kit in ("old_kit", "new_kit")]
    reads.chosen = {"folders": folders, "genome": "genome.fa", "nucleosomes": "nucleosomes.bed"}
    editing.set_file(state, "samples", side_file(root / "samples.csv"))


@edit
def _start(
    state: Session, reads: Reads, folders: dict[str, list[Path]], given: dict[str, Any]
) -> None:
    model, names = state.model, [PurePosixPath(folder).name for folder in folders]
    domains = names if len(set(names)) == len(names) else list(folders)

    def count() -> None:
        found, name = {}, "coverage"
        for domain, paths in zip(domains, folders.values()):
            found[domain], name = (
                counted_for(model, paths, **given) if model else (extract(paths, **given), name)
            )
        with state.lock:
            tell(1, "Loading the tables")  # unless it was cancelled meanwhile
            _use(state, reads, [name], found)

    state.start("Counting", count, analysing=True)


@edit
def _use(state: Session, reads: Reads, names: list[str], found: dict[str, Extraction]) -> None:
    """They take the place of the tables that were counted before, and of no others."""
    project, is_new = state.project, found is not reads.counted
    kept = {x: project.parts[x] for x in project.labels if x not in reads.labels.values()}
    reads.labels = {name: name + " from reads" * (name in kept) for name in names}
    for label, part in zip(reads.labels.values(), as_parts(found, names).values()):
        kept[label] = part if is_new else project.parts.get(label, part)
    editing.set_parts(state, kept or {SOLE: blank_part()})
    reads.counted = found


def _results(state: Session, reads: Reads) -> None:
    found = reads.counted
    for each in found.values():
        for problem in each.problems.values():
            st.error(text(f"Left out: {problem}"))
    if notes := dict.fromkeys(note for each in found.values() for note in each.notes):
        st.info(widgets.bullets(notes))
    widgets.table(
        pd.concat({domain: each.reads for domain, each in found.items()}, names=["domain"])
    )
    names = list(dict.fromkeys(name for each in found.values() for name in each))
    if state.task != APPLY:
        in_use = [name for name in names if reads.labels.get(name) in state.project.parts]
        use = partial(_use, state, reads, found=found)
        bound(st.multiselect, "Profiles to correct", in_use, use, "counted", options=names)
    st.download_button(
        "Download the tables",
        lambda: zip_bytes(
            {
                f"{n}/{name}": data
                for n, each in zip(file_names(found).values(), found.values())
                for name, data in each.files().items()
            }
        ),
        "counted.zip",
        on_click="ignore",
    )
