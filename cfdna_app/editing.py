"""The changes to the project that the Upload page can make."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from cfdna_core import InputError, Project
from cfdna_core.frontend import (
    SOLE,
    Arrival,
    Change,
    Edits,
    InputFile,
    Upload,
    changed_ids,
    edits_under_new_ids,
    listing,
    renamed_edits,
)

from .examples import Example
from .state import APPLY, FIT, Prompt, Session, attempt, blank_part

UNNAMED = re.compile(r"Domain \d+")


def upload_at(state: Session, label: str, position: int) -> Upload:
    """What the drop zone at this position of this kind holds."""
    return state.project.parts[label].uploads[position]


def change_project(state: Session, **changes: Any) -> None:
    state.load(replace(state.project, **changes))


def start_over(state: Session, task: str = FIT) -> None:
    state.load(Project({SOLE: blank_part("Domain 1") if task == APPLY else blank_part()}))
    state.task, state.outcome, state.confirmed_comparable = task, None, False


def load_example(state: Session, example: Example) -> None:
    start_over(state)
    state.load(example.load())


def switch_task(state: Session, task: str) -> None:
    """The profiles stay loaded, and so does the model until a new fit is asked for."""
    state.task = task
    if task == FIT:
        set_file(state, "model", None)
    elif task == APPLY and not state.project.labels:
        change_project(state, parts={SOLE: blank_part("Domain 1")})


def set_file(state: Session, role: str, file: InputFile | None) -> None:
    project = state.project
    files = {name: kept for name, kept in project.files.items() if name != role}
    choices = project.choices
    if role == "samples":
        choices = replace(choices, sheet_columns={}, sheet_encoding=None, dates=None)
        state.confirmed_comparable = False
    change_project(state, files=files | ({role: file} if file else {}), choices=choices)


def add_files(state: Session, label: str, position: int, files: list[InputFile]) -> None:
    """No readable file gives way to another of its name unless the user says so."""
    if isinstance(arrival := attempt(lambda: Arrival(files)), InputError):
        state.error = arrival
        return

    def add(keep_both: bool) -> None:
        old = upload_at(state, label, position)
        set_files(state, label, position, upload := arrival.added_to(old, keep_both))
        is_first = old.is_empty and state.task == FIT and len(state.project.parts) == 1
        if is_first and UNNAMED.fullmatch(old.domain):
            rename_domain(state, label, position, _suggested_name(upload, files))

    held = upload_at(state, label, position)
    if names := arrival.clashes(held):
        message = f"'{held.domain}' already holds {listing(names)}, with other contents."
        answers = {"Keep both": partial(add, True), "Replace": partial(add, False)}
        state.prompts.append(Prompt("Keep both, or replace?", message, dict(answers)))
    else:
        add(keep_both=True)


def set_files(state: Session, label: str, position: int, upload: Upload) -> None:
    """Put other files in a zone. A sample that stays keeps its edits, even under a new id."""
    before, edits = upload_at(state, label, position), state.project.edits
    if upload.domain in edits:
        edits = edits_under_new_ids(edits, upload.domain, changed_ids(before, upload))
    change_project(state, edits=edits)
    _put(state, label, position, upload)
    forget_stray_edits(state)
    state.confirmed_comparable, state.error = False, None


def forget_stray_edits(state: Session) -> None:
    """The next files in an emptied zone may be other people's, under the same ids."""
    project = state.project
    filled = {upload.domain for label in project.labels for upload in project.uploads(label)}
    edits = {name: rows for name, rows in project.edits.items() if name in filled}
    change_project(state, edits=edits)


def set_option(state: Session, label: str, position: int, name: str, value: Any) -> None:
    upload = upload_at(state, label, position)
    options = {key: kept for key, kept in (upload.options | {name: value}).items() if kept}
    _put(state, label, position, replace(upload, options=options))


def rename_domain(state: Session, label: str, position: int, name: str) -> None:
    """In every kind, since a domain is the same protocol in all."""
    old, name = upload_at(state, label, position).domain, name.strip()
    if name in ("", old):
        return
    if name in [upload.domain for upload in state.project.parts[label].uploads]:
        state.error = InputError(
            f"Another drop zone is already called '{name}'. Add these files there, or give their "
            "samples that domain in the table of samples."
        )
        return
    if state.project.choices.reference == old:
        state.choose(reference=name)
    edits = renamed_edits(state.project.edits, old, name)
    parts = {
        each: replace(
            part, uploads=tuple(u.renamed(name) if u.domain == old else u for u in part.uploads)
        )
        for each, part in state.project.parts.items()
    }
    change_project(state, parts=parts, edits=edits)


def edit_samples(state: Session, changes: Iterable[Change]) -> None:
    set_edits(state, state.project.samples.with_changes(changes))


def set_samples(
    state: Session, samples: Iterable[tuple[str, str]], column: str, value: str
) -> None:
    """One value for many samples, each given as its upload and its id."""
    edit_samples(state, (Change(*sample, column, value) for sample in samples))


def set_new_batch(state: Session, domain: str, is_new: bool) -> None:
    others = [name for name in state.project.choices.new_batches or [] if name != domain]
    state.choose(new_batches=[*others, domain] if is_new else others)


def add_domain(state: Session) -> None:
    taken = {upload.domain for part in state.project.parts.values() for upload in part.uploads}
    name = _first_free("Domain", taken)
    for label, part in state.project.parts.items():
        state.change_part(label, uploads=(*part.uploads, Upload(name)))


def add_kind(state: Session) -> None:
    parts = state.project.parts
    domains = [upload.domain for upload in next(iter(parts.values())).uploads]
    change_project(state, parts=parts | {_first_free("Kind", set(parts)): blank_part(*domains)})


def set_kind(state: Session, label: str, kind: str | None) -> None:
    state.change_part(label, kind=kind)


def rename_kind(state: Session, label: str, name: str) -> None:
    parts, name = state.project.parts, name.strip()
    if name and name not in parts:
        renamed = {name if each == label else each: part for each, part in parts.items()}
        change_project(state, parts=renamed)


def set_edits(state: Session, edits: Edits) -> None:
    before = state.project.samples.rows[["domain", "use"]]
    change_project(state, edits=edits)
    # What she confirmed was about the people who were in each domain then.
    state.confirmed_comparable &= before.equals(state.project.samples.rows[["domain", "use"]])


def _put(state: Session, label: str, position: int, upload: Upload) -> None:
    uploads = list(state.project.parts[label].uploads)
    uploads[position] = upload
    state.change_part(label, uploads=tuple(uploads))


def _first_free(word: str, taken: set[str]) -> str:
    names = (f"{word} {number}" for number in range(len(taken) + 1, 2 * len(taken) + 3))
    return next(name for name in names if name not in taken)


def _suggested_name(upload: Upload, files: list[InputFile]) -> str:
    """The name of a folder, a zip or a table of several samples. One sample's is a patient's."""
    record, path = upload.found.profiles, PurePosixPath(files[0].name)
    if record is None or len(record.table) == 1:
        return ""
    if len(path.parts) > 1:
        return path.parts[0]
    return path.name.partition(".")[0] if len(files) == 1 else ""
