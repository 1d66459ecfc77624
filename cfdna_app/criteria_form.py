"""The limits of a validation. They are set before the run, and saved with the project."""

from __future__ import annotations

from functools import partial

import streamlit as st

from cfdna_core.frontend import (
    CRITERIA,
    checked_limits,
    csv_bytes,
    default_limits,
    limit_text,
    limits_table,
    typed_limit,
)

from . import widgets
from .dropping import drop_zone
from .state import Session, edit, session

PER_ROW = 3


def criteria_form(kind: str) -> None:
    limits = default_limits(kind) | session().project.choices.criteria
    table = limits_table(limits)
    with st.expander("Acceptance criteria, for the validation record"):
        st.caption(
            "Set these before you run; the Validation tab of the results judges them. Write 'off' "
            "to leave one out. Agreement can be judged only with replicate pairs."
        )
        for number, (name, limit) in enumerate(limits.items()):
            criterion = CRITERIA[name]
            if number % PER_ROW == 0:
                columns = st.columns(PER_ROW, vertical_alignment="bottom")
            with columns[number % PER_ROW]:
                label = widgets.text(f"{criterion.title}: {criterion.rule}")
                change = partial(_set_limit, session(), name)
                widgets.bound(
                    st.text_input,
                    label,
                    limit_text(limit, name),
                    change,
                    f"limit-{name}",
                    help=criterion.meaning,
                )
        st.download_button(
            "Save these criteria",
            csv_bytes(table, index=False),
            "criteria.csv",
            on_click="ignore",
            key="awaiting-criteria",
        )
        drop_zone("Or load saved ones", "criteria")


@edit
def _set_limit(state: Session, name: str, text: str) -> None:
    limit = checked_limits({name: typed_limit(text, name)})
    state.choose(criteria=state.project.choices.criteria | limit)
