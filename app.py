"""The router. Start it with `python3 run.py`, or `cfdna-bridge` once installed."""

import sys
from functools import partial

import streamlit as st
from starlette.middleware import Middleware

from cfdna_app import dropping, identity, server, state, steps
from cfdna_core import InputError
from cfdna_core.frontend import load_plugins


def main() -> None:
    state.resume()
    steps.navigate()


try:
    load_plugins()
except InputError as refusal:
    sys.exit(f"Error: {refusal}")
server.keep_uploads_in_memory()
server.never_look_up_own_address()
app = st.App(
    main,
    lifespan=partial(server.sweeping, state.KEEPER),
    routes=[dropping.ROUTE],
    middleware=[Middleware(identity.MarkBrowsers)],
)
