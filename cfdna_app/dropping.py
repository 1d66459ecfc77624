"""Drop zones, and the route by which their files reach the browser's work.

Streamlit's uploader abandons a file whenever it is drawn anew or its page is left, and drops the
names of dragged folders. So it only draws the zone: tab.js takes the files and sends them here.
"""

from __future__ import annotations

from pathlib import Path, PurePosixPath
from typing import Any

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from cfdna_core import InputError
from cfdna_core.frontend import (
    MAX_FILES,
    MAX_UNPACKED_BYTES,
    ROLES,
    Arrival,
    History,
    InputFile,
    read_criteria,
    read_plan,
)

from . import editing, removing
from .state import APPLY, KEEPER, OPEN, Session, session

SCRIPT = f"<script>{Path(__file__).with_name('tab.js').read_text('utf-8')}</script>"
# By their suffix, the files that have a zone of their own, and the task that shows it.
OWN_ZONES = {".cfdnaproject": ("project", OPEN), ".cfdna": ("model", APPLY)}


def attach_script() -> None:
    """Run tab.js, tell it where the work stands, and give it a button that redraws the page."""
    state = session()
    with st.container(key="tab-script"):
        redraws = st.session_state.get("redraws", 0) + st.button("Redraw", key="redraw")
        st.session_state["redraws"] = redraws
        st.html(SCRIPT, unsafe_allow_javascript=True)
        st.html(
            f'<p id="work" data-secret="{state.secret}" data-version="{state.version}" '
            f'data-redraws="{redraws}"></p>'
        )


def drop_zone(label: str, zone: str, **options: Any) -> None:
    """It opens once tab.js has shown, by a redraw, that it is there to take the files."""
    st.file_uploader(label, key=f"drop-{zone}", disabled=not st.session_state["redraws"], **options)


def take(state: Session, zone: str, files: list[InputFile]) -> None:
    """All of one drop, or none of it and a refusal."""
    own, task = OWN_ZONES.get(PurePosixPath(files[0].name).suffix.lower(), (zone, ""))
    if own != zone and len(files) == 1:  # among others, it is one more file that cannot be read
        raise InputError(
            f"It is a saved {own}. Choose '{task}' on the Upload step, and drop it there."
        )
    if zone not in (*ROLES, "project", "criteria"):
        editing.add_files(state, zone, Arrival(files))
    elif len(files) > 1:
        raise InputError("This zone takes one file. Drop that one alone.")
    elif held := state.project.files.get(zone):
        raise InputError(f"'{held.name}' came first. Remove it, and drop this one again.")
    elif zone == "project":
        removing.open_project(state, files[0])
    elif zone == "criteria":
        state.choose(criteria=read_criteria(files[0]))
    else:
        if zone == "history" and state.model:
            History.read(files, state.model)  # which refuses what is no week of this model
        if zone == "plan":
            read_plan(files[0])
        editing.set_file(state, zone, files[0])


async def receive(request: Request) -> PlainTextResponse:
    """Only a page of the work's own browser knows its secret, which a header keeps out of logs."""
    secret = request.headers.get("X-Work", "")

    def addressed() -> Session:
        if (state := KEEPER.addressed(secret)) is None:
            raise InputError("The work that it was meant for has been closed.")
        return state

    def take_in_turn(files: list[InputFile]) -> None:
        with addressed().lock:  # asked twice, since Start over may be what it waits for
            take(addressed(), request.path_params["zone"], files)

    try:
        addressed()
        if not 0 < int(request.headers.get("Content-Length", 0)) <= MAX_UNPACKED_BYTES:
            raise InputError(f"One drop can hold {MAX_UNPACKED_BYTES // 2**30} GB at most.")
        async with request.form(max_files=MAX_FILES) as form:
            parts = [part for part in form.getlist("file") if isinstance(part, UploadFile)]
            files = [InputFile(part.filename or "", await part.read()) for part in parts]
        await run_in_threadpool(take_in_turn, files)
    except InputError as refusal:
        return PlainTextResponse(refusal.message, 422)
    except ClientDisconnect:
        pass  # the page says so, now or when it is loaded again
    return PlainTextResponse("")


# Under any base path, since tab.js asks relative to its page.
ROUTE = Route("/{base:path}upload_file/{zone}/files", receive, methods=["POST"])
