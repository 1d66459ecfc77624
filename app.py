"""The router. Start it with `python3 run.py`, or `cfdna-bridge` once installed."""

import streamlit as st

from cfdna_app import server, steps


def main() -> None:
    steps.navigate()


server.keep_uploads_in_memory()
server.never_look_up_own_address()
app = st.App(main)
