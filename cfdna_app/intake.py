"""The drop zones of the Upload page."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import cycle
from typing import Any

import pandas as pd
import streamlit as st

from cfdna_core import InputError, Model
from cfdna_core.frontend import (
    BIN_SIZE,
    COLUMNS,
    DATE_ORDERS,
    MIN_MAPPABILITY,
    SMOOTH,
    Question,
    Upload,
    counted,
    found_encoding,
    listing,
    read_dates,
    sheet_headers,
    standard_name,
    worksheet_choices,
)

from . import editing, file_reading, removing, widgets
from .dropping import drop_zone
from .examples import EXAMPLES
from .state import APPLY, session
from .widgets import bound, text

ZONES_PER_ROW = 2


def examples() -> None:
    st.markdown("**Try a simulated example**")
    with st.container(horizontal=True, key="cards-examples"):
        for example in EXAMPLES:
            with st.container(border=True):
                st.button(
                    f"**{example.title}**",
                    on_click=removing.open_example,
                    args=(session(), example),
                    icon=":material/play_arrow:",
                    width="stretch",
                )
                st.caption(example.story)


def profiles() -> None:
    state = session()
    labels = list(state.project.parts)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            "**Profiles**: a table, tool outputs or a zip for each domain, or one table and a "
            "sheet",
            width="stretch",
        )
        folders = st.toggle("Choose folders", key="folders", persist_state="session")
        st.button("Add a domain", on_click=editing.add_domain, args=(state,), icon=":material/add:")
        if state.task != APPLY:
            st.button(
                "Add a kind",
                on_click=editing.add_kind,
                args=(state,),
                icon=":material/add:",
                help="Another kind of profile for the same samples.",
            )
    for number, label in enumerate(labels):
        with st.container():
            _kind(number, label, folders)


def _kind(number: int, label: str, folders: bool) -> None:
    state = session()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(state.project.parts) > 1:
            bound(
                st.text_input,
                "Name of this kind",
                label,
                partial(editing.rename_kind, state, label),
                f"label-{number}",
                width=300,
            )
            _remove_button("Remove kind", f"kind-{number}", removing.remove_kind, state, label)
    uploads = state.project.parts[label].uploads
    for position, upload in enumerate(uploads):
        if position % ZONES_PER_ROW == 0:
            columns = st.columns(ZONES_PER_ROW)
        with columns[position % ZONES_PER_ROW].container(
            border=True, height="stretch", key=f"zone-{number}-{position}"
        ):
            _domain(upload, folders, is_sole=len(uploads) == 1)


def _remove_button(
    label: str, key: str, remove: Callable[..., None], *args: Any, disabled: bool = False
) -> None:
    st.button(
        label,
        key=f"remove-{key}",
        on_click=remove,
        args=args,
        type="tertiary",
        icon=":material/delete:",
        disabled=disabled,
    )


def side_file(role: str, label: str, help: str) -> None:
    state = session()
    with st.container():
        if (file := state.project.files.get(role)) is None:
            drop_zone(label, role, help=help)
            return
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"{label}: {text(file.name)}", width="stretch")
            st.button(
                "Remove", key=f"remove-{role}", on_click=editing.set_file, args=(state, role, None)
            )
        if names := state.remember(("worksheets", file.sha256), partial(worksheet_choices, file)):
            widgets.select(
                text(f"Worksheet of {file.name}"),
                state.project.choices.worksheets.get(role),
                partial(editing.set_worksheet, state, role),
                f"worksheet-{role}",
                options=names,
                placeholder="Choose the worksheet to read",
            )


def sample_sheet() -> None:
    state = session()
    side_file(
        "samples",
        "Sample sheet",
        f"Optional. A row per sample, with any of the columns {', '.join(COLUMNS)}.",
    )
    if (file := state.project.files.get("samples")) is None:
        return
    chosen, is_refused = state.project.choices, False
    try:
        sheet = state.project.sheet
        if sheet is not None and "donor" in sheet and "date" in sheet:
            _dates(sheet["date"])
    except InputError as refusal:
        widgets.refusal(refusal)
        is_refused = True
    with st.expander("How the sheet was read", expanded=is_refused):
        if found := state.remember(("encoding", file.sha256), partial(found_encoding, file)):
            choose = widgets.chooser("sheet_encoding")
            file_reading.option("encoding", chosen.sheet_encoding, choose, "sheet", found)
        worksheet = chosen.worksheets.get("samples")
        with suppress(InputError):  # which is shown above
            _sheet_columns(sheet_headers(file, worksheet=worksheet, encoding=chosen.sheet_encoding))


def _dates(dates: pd.Series) -> None:
    """Only following patients needs them, so a doubt stops nothing else."""
    order, is_asked = session().project.choices.dates, False
    try:
        read_dates(dates, order)
    except InputError as doubt:
        st.warning(text(doubt.message))
        is_asked = isinstance(doubt, Question)
    if order or is_asked:
        file_reading.option(
            "dates", order, widgets.chooser("dates"), "sheet", choices=list(DATE_ORDERS)
        )


def _sheet_columns(headers: list[str]) -> None:
    state = session()
    mapped = state.project.choices.sheet_columns

    def map_column(name: str, header: str | None) -> None:
        state.choose(sheet_columns={k: v for k, v in (mapped | {name: header}).items() if v})

    st.markdown("Which column is which")
    for name, column in zip(COLUMNS, cycle(st.columns(3))):
        found = next((header for header in headers if standard_name(header) == name), None)
        with column:
            widgets.select(
                text(name.replace("_", " ").capitalize()),
                mapped.get(name, found),
                partial(map_column, name),
                f"column-{name}",
                options=headers,
                placeholder="automatic" if name == "sample_id" else "none",
            )


def coverage_options() -> None:
    state = session()
    with st.expander("For coverage: GC, masks and bin size", expanded="gc" in state.project.files):
        side_file(
            "gc",
            "GC content",
            "A wig, a BED or a table of bins. With it, coverage is corrected for GC by LOWESS.",
        )
        side_file("mappability", "Mappability", "A wig, a BED or a table of bins.")
        side_file(
            "blacklist", "Blacklist", "A BED file. Bins that overlap its regions are dropped."
        )
        for column, declared in zip(st.columns(3), (MIN_MAPPABILITY, SMOOTH, BIN_SIZE)):
            with column:
                widgets.choice(declared)


def model() -> None:
    state = session()
    side_file("model", "Saved model", "A model.cfdna from an earlier run.")
    if "model" not in state.project.files:
        return
    try:
        saved = state.project.model
    except InputError as refusal:
        widgets.refusal(refusal)
        return
    build = f" on {saved.preparation.build[0]}" if saved.preparation.build else ""
    st.caption(
        text(
            f"{saved.variant} for {saved.kind}{build}, "
            f"{counted(len(saved.preparation.features), 'feature')}. "
            f"It corrects toward '{saved.reference}'. {' '.join(saved.provenance)}"
        )
    )


def history() -> None:
    side_file(
        "history",
        "Earlier weeks",
        "Optional, to look for drift and to follow patients. A week's zip or qc.csv, or a zip of "
        "several weeks' folders. Without dates in them, their names must sort from the oldest.",
    )


def model_domains() -> None:
    """Ask which protocol measured each upload."""
    if saved := session().model:
        for upload in session().project.zones.values():
            if not upload.is_empty:
                _model_domain(saved, upload)


def _model_domain(saved: Model, upload: Upload) -> None:
    named = upload.domain in saved.domains or not editing.UNNAMED.fullmatch(upload.domain)
    widgets.select(
        text(f"Which protocol measured {listing(upload.file_names, 1) or 'these samples'}?"),
        upload.domain if named else None,
        partial(editing.rename_domain, session(), upload.zone),
        f"model-domain-{upload.zone}",
        options=saved.domains,
        accept_new_options=True,
        placeholder="Choose, or type a new protocol's name",
    )


def _domain(upload: Upload, folders: bool, is_sole: bool) -> None:
    state, key = here = session(), upload.zone
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if saved := state.model:
            _model_domain(saved, upload)
        else:
            rename = partial(editing.rename_domain, *here)
            bound(
                st.text_input,
                "Domain",
                upload.domain,
                rename,
                f"domain-{key}",
                help="One protocol, batch or lab.",
            )
        if not is_sole:
            _remove_button("Remove domain", f"domain-{key}", removing.remove_domain, *here)
    drop_zone(
        "Files",
        key,
        accept_multiple_files="directory" if folders else True,
        label_visibility="collapsed",
    )
    if upload.is_empty:
        return
    unread = []
    try:
        reading = state.project.reading(upload)
    except InputError as refusal:
        widgets.refusal(refusal)
    else:
        file_reading.show(reading, upload.options, key, partial(editing.set_option, *here))
        unread = reading.unreadable
    with st.container(horizontal=True, vertical_alignment="center"):
        if len(names := upload.file_names) > 1:
            with st.popover("Remove some files", type="tertiary", icon=":material/delete:"):
                chosen = st.multiselect("Files to remove", names, key=f"files-{key}")
                _remove_button(
                    "Remove the chosen files",
                    f"chosen-{key}",
                    removing.remove_files,
                    *here,
                    chosen,
                    disabled=not chosen,
                )
        if unread:
            what = f"Remove the {counted(len(unread), 'unreadable file')}"
            _remove_button(what, f"unread-{key}", removing.remove_files, *here, unread)
        _remove_button("Remove all files", f"all-{key}", removing.clear_files, *here)
