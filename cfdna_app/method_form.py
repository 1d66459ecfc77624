"""Choosing a method and its settings. The widgets come from the methods' own declarations."""

from __future__ import annotations

from functools import partial
from typing import Any

import streamlit as st

from cfdna_core import InputError
from cfdna_core.frontend import AUTO_SUMMARY, Parameter, Study, method_title, methods_for

from . import widgets
from .state import session


def method_form(label: str, study: Study, key: int) -> bool:
    """Returns whether the chosen method can run on these data, with these settings."""
    state = session()
    kind = study.preparation.kind.name
    methods = {method.name: method for method in methods_for(kind)}
    part = state.project.parts[label]
    if not (suits := part.method in ("auto", *methods)):  # other data was loaded since
        st.warning(
            widgets.text(
                f"{method_title(part.method)} does not suit {kind}. Choose another method."
            )
        )

    def change(name: str, value: Any) -> None:
        state.change_part(label, settings=state.project.parts[label].settings | {name: value})

    def field(declared: Parameter) -> bool:
        value, name = part.settings.get(declared.name, declared.default), declared.name
        own_key = f"setting-{key}-{part.method}-{name}"
        return widgets.parameter(declared, value, partial(change, name), own_key)

    method = methods.get(part.method)
    left, right = st.columns([3, 2], gap="large")
    with left:
        radio, shows_all = st.container(), method is not None and method.is_baseline
        if not shows_all:
            shows_all = st.toggle("Show the baselines too", key=f"baselines-{key}")
    shown = [each for each in methods.values() if shows_all or not each.is_baseline]
    with radio:
        widgets.bound(
            st.radio,
            "Method",
            part.method if suits else None,
            lambda name: state.change_part(label, method=name, settings={}),
            f"method-{key}",
            options=["auto", *(each.name for each in shown)],
            index=None,
            captions=list(map(widgets.text, [AUTO_SUMMARY, *(each.summary for each in shown)])),
            format_func=_title,
            label_visibility="collapsed",
        )
    if not suits:
        return False
    parameters = method.parameters if method else ()
    with right.container(border=True):
        st.markdown(f"**Settings: {widgets.text(method_title(part.method))}**")
        are_allowed = [field(each) for each in parameters if not each.advanced]
        if not parameters:
            st.caption("It has none.")
        if rare := [each for each in parameters if each.advanced]:
            with st.expander("Rarely needed"):
                are_allowed += map(field, rare)
        try:
            if method:
                method.in_effect(part.settings)
        except InputError as unused:
            widgets.refusal(unused)
            return False
    return all(are_allowed)


def _title(method: str) -> str:
    badge = " :blue-badge[recommended]" if method == "auto" else ""
    return f"**{widgets.text(method_title(method))}**{badge}"
