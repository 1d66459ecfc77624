"""Taking things out of the project. What would be hard to bring back is asked about first."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from cfdna_core.frontend import InputFile, Upload, counted, saved_work, with_upload, without_files

from . import editing
from .examples import Example
from .state import APPLY, FIT, Prompt, Session, edit


def start_over(state: Session) -> None:
    task = APPLY if state.task == APPLY else FIT

    def start() -> None:
        state.start_over()
        editing.switch_task(state, task)

    _forget(state, "Start over?", "Forget and start over", start)


def open_project(state: Session, file: InputFile) -> None:
    start = partial(state.open, saved_work(file.data, file.name), file)
    _forget(state, "Open this project?", "Forget and open", start)


def open_example(state: Session, example: Example) -> None:
    start = partial(state.start_over, example.load())
    _forget(state, "Open this example?", "Forget and open", start)


@edit
def _forget(state: Session, title: str, answer: str, start: Callable[[], None]) -> None:
    if state.has_work:
        message = "The files, choices and results that are loaded now will be forgotten."
        state.prompts.append(Prompt(title, message, {answer: start}, offers_saving=True))
    else:
        start()


@edit
def remove_files(state: Session, zone: str, names: list[str]) -> None:
    editing.set_parts(state, with_upload(state.project, without_files(state.upload(zone), names)))


@edit
def clear_files(state: Session, zone: str) -> None:
    """Those that it holds now: one that arrives while she is asked stays."""
    upload = state.upload(zone)

    def remove() -> None:
        remove_files(state, zone, [file.name for file in upload.rejected])
        remove_files(state, zone, upload.file_names)

    _confirm(state, f"the files of '{upload.domain}'", [upload], remove)


@edit
def remove_domain(state: Session, zone: str) -> None:
    """From every kind that has another, since a domain is the same protocol in all."""
    domain = state.upload(zone).domain

    def remove() -> None:
        parts = dict(state.project.parts)
        for label, part in parts.items():
            if rest := tuple(upload for upload in part.uploads if upload.domain != domain):
                parts[label] = replace(part, uploads=rest)
        editing.set_parts(state, parts)
        if state.project.choices.reference == domain:
            state.choose(reference=None)

    uploads = (upload for upload in state.project.zones.values() if upload.domain == domain)
    _confirm(state, f"the domain '{domain}'", uploads, remove)


@edit
def remove_kind(state: Session, label: str) -> None:
    def remove() -> None:
        rest = {each: part for each, part in state.project.parts.items() if each != label}
        editing.set_parts(state, rest)

    _confirm(state, f"the kind '{label}'", state.project.uploads(label), remove)


def _confirm(
    state: Session, what: str, uploads: Iterable[Upload], remove: Callable[[], None]
) -> None:
    if files := sum(len(upload.file_names) for upload in uploads):
        message = (
            f"Removing {what} takes {counted(files, 'file')} out of the project, with any edits "
            "to their samples."
        )
        state.prompts.append(Prompt("Remove?", message, {"Yes, remove": remove}))
    else:
        remove()
