"""The limits of a validation. They are set before the run, and saved with the project."""

from __future__ import annotations

from functools import partial

import streamlit as st

from cfdna_core import InputError
from cfdna_core.frontend import (
    CRITERIA,
    InputFile,
    checked_limits,
    csv_bytes,
    default_limits,
    limits_table,
    read_criteria,
)

from . import widgets
from .dropping import drop_zone
from .state import attempt, session


def criteria_form(kind: str) -> None:
    limits = default_limits(kind) | session().project.choices.criteria
    table = limits_table(limits)
    with st.expander("Acceptance criteria, for the validation record"):
        st.caption("Set these before you run. Write 'off' to leave a criterion out.")
        columns = st.columns(3)
        for number, (name, limit) in enumerate(zip(table["criterion"], table["limit"])):
            criterion = CRITERIA[name]
            with columns[number % len(columns)]:
                label = widgets.text(f"{criterion.title}: {criterion.rule}")
                change = partial(_set_limit, name)
                widgets.bound(
                    st.text_input, label, limit, change, f"limit-{name}", help=criterion.meaning
                )
        st.download_button(
            "Save these criteria", csv_bytes(table, index=False), "criteria.csv", on_click="ignore"
        )
        drop_zone("Or load saved ones", "criteria", _load)


def _set_limit(name: str, text: str) -> None:
    _choose(attempt(lambda: session().project.choices.criteria | checked_limits({name: text})))


def _load(files: list[InputFile]) -> None:
    _choose(attempt(partial(read_criteria, files[0])))


def _choose(limits: dict[str, float | None] | InputError) -> None:
    if isinstance(limits, InputError):
        session().error = limits
    else:
        session().choose(criteria=limits)
