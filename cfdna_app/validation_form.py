"""A validation's particulars, limits and plan. They are saved with the project."""

from __future__ import annotations

from functools import partial

import streamlit as st

from cfdna_core import make_plan, plan_html
from cfdna_core.frontend import (
    CRITERIA,
    KINDS,
    PARTICULARS,
    InputFile,
    checked_limits,
    csv_bytes,
    limit_text,
    limits_table,
    typed_limit,
    zip_bytes,
)

from . import editing, widgets
from .dropping import drop_zone
from .state import Session, edit, session

PER_ROW = 3


def validation_form(kinds: list[str]) -> None:
    """`kinds` are those of the loaded profiles. A plan may come before there are any."""
    state = session()
    with st.expander("Plan a validation, and set its acceptance criteria"):
        st.caption(
            "Make the plan before you run any sample, and sign its page. The record then lists "
            "every departure from it. Write 'off' to leave a criterion out."
        )
        kinds = kinds or [st.selectbox("Kind of profile", list(KINDS), width=260)]
        _particulars(state)
        _limits(state, kinds)
        _plan(state, kinds)


def _particulars(state: Session) -> None:
    stated = state.project.terms.stated
    columns = st.columns(PER_ROW)
    for number, (name, label) in enumerate(PARTICULARS.items()):
        with columns[number % PER_ROW]:
            change = partial(_state, state, name)
            widgets.bound(st.text_input, label, stated.get(name, ""), change, f"stated-{name}")


def _limits(state: Session, kinds: list[str]) -> None:
    by_kind = {kind: state.project.terms.limits(kind) for kind in kinds}
    for number, (name, criterion) in enumerate(CRITERIA.items()):
        if number % PER_ROW == 0:
            columns = st.columns(PER_ROW, vertical_alignment="bottom")
        texts = {kind: limit_text(limits[name], name) for kind, limits in by_kind.items()}
        with columns[number % PER_ROW]:
            widgets.bound(
                st.text_input,
                widgets.text(f"{criterion.title}: {criterion.rule}"),
                texts[kinds[0]] if len(set(texts.values())) == 1 else "",
                partial(_set_limit, state, name),
                f"limit-{name}",
                help=criterion.meaning,
                placeholder=", ".join(f"{text} for {kind}" for kind, text in texts.items()),
            )
    shared = by_kind[kinds[0]].items()
    alike = {name: x for name, x in shared if all(own[name] == x for own in by_kind.values())}
    st.download_button(
        "Save these criteria",
        csv_bytes(limits_table(alike)),
        "criteria.csv",
        on_click="ignore",
        key="awaiting-criteria",
    )
    drop_zone("Or load saved ones", "criteria")


def _plan(state: Session, kinds: list[str]) -> None:
    if (plan := state.project.plan) is None:
        st.button("Make the plan", on_click=_make_plan, args=(state, kinds), key="awaiting-plan")
        drop_zone("Or load its plan.json", "plan")
        return
    st.success(widgets.text(f"The plan of {plan.date}, with the checksum {plan.checksum[:12]}."))
    with st.container(horizontal=True):
        st.download_button(
            "Download the plan",
            zip_bytes([("plan.html", plan_html(plan)), ("plan.json", plan.to_bytes())]),
            "plan.zip",
            on_click="ignore",
            type="primary",
        )
        st.button("Remove the plan", on_click=editing.set_file, args=(state, "plan", None))


@edit
def _make_plan(state: Session, kinds: list[str]) -> None:
    choices = state.project.choices
    use = choices.particulars.get("intended_use", "")
    plan = make_plan(use, kinds, criteria=choices.criteria, particulars=choices.particulars)
    editing.set_file(state, "plan", InputFile("plan.json", plan.to_bytes()))


@edit
def _state(state: Session, name: str, text: str) -> None:
    state.choose(particulars=state.project.choices.particulars | {name: text})


@edit
def _set_limit(state: Session, name: str, text: str) -> None:
    """An emptied field goes back to the plan's limit, or the default."""
    others = {each: x for each, x in state.project.choices.criteria.items() if each != name}
    own = checked_limits({name: typed_limit(text, name)}) if text.strip() else {}
    state.choose(criteria=others | own)
