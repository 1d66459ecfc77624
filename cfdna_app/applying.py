"""What only the user can say about samples that go through a saved model."""

from __future__ import annotations

from functools import partial

import streamlit as st

from cfdna_core import InputError, Model
from cfdna_core.frontend import PREGNANCIES, advice, counted, is_new_batch, listing

from . import editing, review, widgets
from .state import session
from .widgets import bound, text


def questions() -> bool:
    """Returns whether the model can take every sample. If not, the page says why."""
    project = session().project
    if (model := session().model) is None:
        return False  # shown beside the model's file
    try:
        project.tables(project.labels[0])
    except InputError as refusal:
        review.refusal(refusal)
        return False
    if len(project.labels) > 1:
        st.error("A saved model corrects one kind of profile. Remove the other kinds.")
        return False
    if model.description.pregnancies:
        st.caption("This model reads samples as pregnancies, unless the sheet says otherwise.")
    elif model.kind == "coverage":
        widgets.choice(PREGNANCIES)
    unknown = advice.unknown_domains(project)
    for number, domain in enumerate(unknown):
        _unknown_domain(model, domain, number)
    return all(is_new_batch(project, domain) for domain in unknown)


def _unknown_domain(model: Model, domain: str, number: int) -> None:
    state = session()
    project = state.project
    samples = project.samples.matching(domain).index
    is_upload = domain in samples.get_level_values("upload")
    if is_upload and editing.UNNAMED.fullmatch(domain):
        st.info(f"Say which protocol measured the {counted(len(samples), 'sample')}.")
        return
    is_new = is_new_batch(project, domain)
    if not is_new:
        st.warning(
            text(
                f"The model has no domain '{domain}', which is given for "
                f"{counted(len(samples), 'sample')}. It knows {listing(model.domains, 20)}. Choose "
                "one of those, or say that this protocol is new."
            )
        )
    if not is_new and not is_upload:  # an upload has its own chooser
        widgets.select(
            text(f"Which of the model's domains is '{domain}'?"),
            None,
            lambda name: editing.set_samples(state, samples, "domain", name or domain),
            f"unknown-domain-{number}",
            options=model.domains,
        )
    bound(
        st.checkbox,
        text(f"'{domain}' is a new protocol: add it to the model from these samples"),
        is_new,
        partial(editing.set_new_batch, state, domain),
        f"new-batch-{number}",
        help=text(
            f"It is learned from the samples labelled {listing(model.description.control)}, or "
            "from all if no conditions are given; or from replicates that are loaded under a "
            "protocol that the model knows. The Download step gives the extended model."
        ),
    )
