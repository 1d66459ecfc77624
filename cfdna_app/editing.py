"""The changes to the project that the Upload page can make."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from cfdna_core import InputError
from cfdna_core.frontend import (
    SOLE,
    Arrival,
    Change,
    Edits,
    InputFile,
    ProjectPart,
    Upload,
    listing,
    renamed_edits,
    with_files,
    with_side_file,
    with_upload,
)

from .state import APPLY, FIT, Prompt, Session, blank_part, edit

UNNAMED = re.compile(r"Domain \d+")


@edit
def switch_task(state: Session, task: str) -> None:
    """The profiles stay loaded, and so does the model until a new fit is asked for."""
    state.task, state.error = task, None
    if task == FIT:
        set_file(state, "model", None)
    elif task == APPLY and not state.project.labels:
        first, *_ = state.project.zones.values()
        state.change(parts={SOLE: ProjectPart((first.renamed("Domain 1"),))})


@edit
def set_file(state: Session, role: str, file: InputFile | None) -> None:
    state.load(with_side_file(state.project, role, file))
    state.confirmed_comparable &= role != "samples"
    if state.project.is_weekly:  # the model may arrive after she has turned to another task
        state.task = APPLY


@edit
def set_worksheet(state: Session, role: str, name: str | None) -> None:
    set_file(state, role, state.project.files.get(role))  # another worksheet is another file
    if name:
        state.choose(worksheets=state.project.choices.worksheets | {role: name})


def add_files(
    state: Session,
    zone: str,
    arrival: Arrival,
    keep: Sequence[InputFile] = (),
    drop: Sequence[InputFile] = (),
    read_alike: bool = False,
) -> None:
    """No readable file gives way to another of its name unless the user says so. A zone's files are
    read in one way, and new ones take over no answer unasked. Other files may come while she
    decides, so each answer starts this anew, with the clashing files that she said to `keep` or to
    `drop`."""
    old = state.upload(zone)
    again = partial(add_files, state, zone, arrival, keep=keep, drop=drop, read_alike=read_alike)
    clashes = arrival.clashes(old, state.project)
    if unasked := [file for file in clashes if file not in (*keep, *drop)]:
        message = (
            f"'{old.domain}' already holds {listing(file.name for file in unasked)}, with other "
            "contents. What you entered for a replaced file's samples goes with it."
        )
        buttons = {
            "Keep both": partial(again, keep=(*keep, *unasked)),
            "Replace": partial(again, drop=(*drop, *unasked)),
        }
        state.prompts.append(Prompt("Keep both, or replace?", message, buttons))
        return
    upload = arrival.added_to(old, [file.name for file in clashes if file in keep])
    if upload.options and not read_alike:
        message = (
            f"For the files in '{old.domain}' you chose the {' and '.join(upload.options)}. Does "
            f"that hold for {listing(file.name for file in arrival.files)} too? If not, cancel, "
            "and drop them on a zone of their own."
        )
        buttons = {"Read them alike": partial(again, read_alike=True)}
        state.prompts.append(Prompt("Read them alike?", message, buttons))
        return
    set_parts(state, with_upload(state.project, upload))
    if old.is_empty and _names_zones(state) and UNNAMED.fullmatch(old.domain):
        record = state.project.found(upload).profiles
        if (name := arrival.name(len(record.table) if record else 0)) not in _domains(state):
            rename_domain(state, zone, name)


def _names_zones(state: Session) -> bool:
    """Whether a zone takes the name of its first files."""
    return state.task == FIT and len(state.project.parts) == 1


def set_parts(state: Session, parts: dict[str, ProjectPart]) -> None:
    """For every change that brings files or takes them away."""
    before = state.project.zones
    state.load(with_files(state.project, parts))
    state.confirmed_comparable, state.error = False, None
    for zone, upload in state.project.zones.items():
        names = before.get(zone, upload).file_names
        was_named_by_files = any(
            x.startswith((f"{upload.domain}.", f"{upload.domain}/")) for x in names
        )
        if upload.is_empty and was_named_by_files and _names_zones(state):
            rename_domain(state, zone, _first_free("Domain", _domains(state) - {upload.domain}))


@edit
def set_option(state: Session, zone: str, name: str, value: Any) -> None:
    upload = state.upload(zone)
    options = {key: kept for key, kept in (upload.options | {name: value}).items() if kept}
    state.change(parts=with_upload(state.project, replace(upload, options=options)))


@edit
def rename_domain(state: Session, zone: str, name: str | None) -> None:
    """In every kind, since a domain is the same protocol in all."""
    old, name = state.upload(zone).domain, (name or "").strip()
    if name in ("", old):
        return
    if name in _domains(state):
        raise InputError(
            f"Another drop zone is already called '{name}'. Add these files there, or give their "
            "samples that domain in the table of samples."
        )
    if state.project.choices.reference == old:
        state.choose(reference=name)
    state.change(edits=renamed_edits(state.project.edits, old, name))
    for upload in state.project.zones.values():
        if upload.domain == old:
            state.change(parts=with_upload(state.project, upload.renamed(name)))


@edit
def edit_samples(state: Session, changes: Iterable[Change]) -> None:
    set_edits(state, state.project.samples.with_changes(changes))


def set_samples(
    state: Session, samples: Iterable[tuple[str, str]], column: str, value: str
) -> None:
    """One value for many samples, each given as its upload and its id."""
    edit_samples(state, (Change(*sample, column, value) for sample in samples))


@edit
def set_edits(state: Session, edits: Edits) -> None:
    before = state.project.samples.rows[["domain", "use"]]
    state.change(edits=edits)
    # What she confirmed was about the people who were in each domain then.
    state.confirmed_comparable &= before.equals(state.project.samples.rows[["domain", "use"]])


def set_new_batch(state: Session, domain: str, is_new: bool) -> None:
    others = [name for name in state.project.choices.new_batches or [] if name != domain]
    state.choose(new_batches=[*others, domain] if is_new else others)


@edit
def add_domain(state: Session) -> None:
    name = _first_free("Domain", {"Domain 1", *_domains(state)})
    for label, part in state.project.parts.items():
        state.change_part(label, uploads=(*part.uploads, Upload(name)))


@edit
def add_kind(state: Session) -> None:
    parts = state.project.parts
    domains = [upload.domain for upload in next(iter(parts.values())).uploads]
    state.change(parts=parts | {_first_free("Kind", {"Kind 1", *parts}): blank_part(*domains)})


def set_kind(state: Session, label: str, kind: str | None) -> None:
    state.change_part(label, kind=kind)


@edit
def rename_kind(state: Session, label: str, name: str) -> None:
    parts, name = state.project.parts, name.strip()
    if name and name not in parts:
        state.change(parts={name if each == label else each: part for each, part in parts.items()})


def _domains(state: Session) -> set[str]:
    return {upload.domain for upload in state.project.zones.values()}


def _first_free(word: str, taken: set[str]) -> str:
    names = (f"{word} {number}" for number in count(1))
    return next(name for name in names if name not in taken)
