"""The router. Start it with `python3 run.py`, or `cfdna-bridge` once installed."""

from functools import partial

import streamlit as st
from starlette.middleware import Middleware

from cfdna_app import identity, server, state, steps


def main() -> None:
    state.resume()
    steps.navigate()


server.keep_uploads_in_memory()
server.never_look_up_own_address()
app = st.App(
    main,
    lifespan=partial(server.sweeping, state.KEEPER),
    middleware=[Middleware(identity.MarkBrowsers)],
)
