"""Taking things out of the project. What would be hard to bring back is asked about first."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from cfdna_core import InputError
from cfdna_core.frontend import InputFile, Upload, counted, file_names, saved_work, without_files

from . import editing
from .dropping import close_zones
from .state import APPLY, FIT, Prompt, Session, attempt

LOST = "The files, choices and results that are loaded now will be forgotten."


def start_over(state: Session) -> None:
    def start() -> None:
        close_zones()
        editing.start_over(state, APPLY if state.task == APPLY else FIT)

    state.prompts.append(Prompt("Start over?", LOST, {"Forget and start over": start}, True))


def open_project(state: Session, file: InputFile) -> None:
    def start() -> None:
        close_zones()
        state.open(file.data, file.name)

    if not state.has_work:
        start()
    elif isinstance(refusal := attempt(lambda: saved_work(file.data, file.name)), InputError):
        state.error = refusal
    else:
        state.error = None
        state.prompts.append(
            Prompt(
                "Open this project?",
                f"{LOST} '{file.name}' takes their place.",
                {"Forget and open": start},
                True,
            )
        )


def remove_files(state: Session, label: str, position: int, names: list[str]) -> None:
    upload = editing.upload_at(state, label, position)
    editing.set_files(state, label, position, without_files(upload, names))


def clear_files(state: Session, label: str, position: int) -> None:
    upload = editing.upload_at(state, label, position)
    clear = partial(editing.set_files, state, label, position, Upload(upload.domain))
    _confirm(state, f"the files of '{upload.domain}'", [upload], clear)


def remove_domain(state: Session, label: str, position: int) -> None:
    """From every kind that has another, since a domain is the same protocol in all."""
    parts = state.project.parts
    domain = parts[label].uploads[position].domain
    places = {
        number: place
        for number, part in enumerate(parts.values())
        for place, upload in enumerate(part.uploads)
        if upload.domain == domain and len(part.uploads) > 1
    }

    def remove() -> None:
        close_zones(lambda zone: zone[0] in places and zone[1] >= places[zone[0]])
        for each, part in state.project.parts.items():
            if rest := tuple(upload for upload in part.uploads if upload.domain != domain):
                state.change_part(each, uploads=rest)
        if state.project.choices.reference == domain:
            state.choose(reference=None)
        editing.forget_stray_edits(state)

    uploads = [part.uploads[places[n]] for n, part in enumerate(parts.values()) if n in places]
    _confirm(state, f"the domain '{domain}'", uploads, remove)


def remove_kind(state: Session, label: str) -> None:
    def remove() -> None:
        parts = state.project.parts
        moved = range(list(parts).index(label), len(parts))
        close_zones(lambda zone: zone[0] in moved)
        rest = {each: part for each, part in parts.items() if each != label}
        editing.change_project(state, parts=rest)
        editing.forget_stray_edits(state)

    _confirm(state, f"the kind '{label}'", state.project.uploads(label), remove)


def _confirm(state: Session, what: str, uploads: list[Upload], remove: Callable[[], None]) -> None:
    if files := sum(len(file_names(upload)) for upload in uploads):
        message = f"Removing {what} takes {counted(files, 'file')} out of the project."
        if any(upload.domain in state.project.edits for upload in uploads):
            message += " Your edits to the samples that go are forgotten too."
        state.prompts.append(Prompt("Remove?", message, {"Yes, remove": remove}))
    else:
        remove()
