"""Choosing a method and its settings. The widgets come from the methods' own declarations."""

from __future__ import annotations

from functools import partial
from typing import Any

import streamlit as st

from cfdna_core.frontend import Parameter, Study, method_choices, method_title

from . import widgets
from .state import session


def method_form(label: str, study: Study, key: int) -> bool:
    """Returns whether the chosen method suits the data."""
    state = session()
    choices = method_choices(study.preparation.kind.name)
    part = state.project.parts[label]
    if not (suits := part.method in choices):  # other data was loaded since
        kind = study.preparation.kind.name
        st.warning(
            widgets.text(
                f"{method_title(part.method)} does not suit {kind}. Choose another method."
            )
        )

    def change(name: str, value: Any) -> None:
        state.change_part(label, settings=state.project.parts[label].settings | {name: value})

    def fields(declared: list[Parameter]) -> None:
        for each in declared:
            value = part.settings.get(each.name, each.default)
            widgets.parameter(
                each, value, partial(change, each.name), f"setting-{key}-{part.method}-{each.name}"
            )

    left, right = st.columns([3, 2], gap="large")
    with left:
        widgets.bound(
            st.radio,
            "Method",
            part.method if suits else None,
            lambda name: state.change_part(label, method=name, settings={}),
            f"method-{key}",
            options=list(choices),
            index=None,
            captions=[widgets.text(summary) for summary, _ in choices.values()],
            format_func=_title,
            label_visibility="collapsed",
        )
    if not suits:
        return False
    parameters = choices[part.method][1]
    with right.container(border=True):
        st.markdown(f"**Settings: {widgets.text(method_title(part.method))}**")
        fields([each for each in parameters if not each.advanced])
        if not parameters:
            st.caption("It has none.")
        if rare := [each for each in parameters if each.advanced]:
            with st.expander("Rarely needed"):
                fields(rare)
    return True


def _title(method: str) -> str:
    badge = " :blue-badge[recommended]" if method == "auto" else ""
    return f"**{widgets.text(method_title(method))}**{badge}"
