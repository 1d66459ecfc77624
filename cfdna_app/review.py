"""What was understood from the uploads, each part open to override."""

from __future__ import annotations

from functools import partial

import streamlit as st

from cfdna_core import ConfoundingError, InputError
from cfdna_core.frontend import (
    COLUMNS,
    CONFOUNDED,
    KINDS,
    PREGNANCIES,
    Screening,
    Study,
    advice,
    counted,
    find_matches,
    imbalances,
    preview,
    screen,
)

from . import editing, widgets
from .state import attempt, session
from .widgets import bound, text

CONFOUNDED_WORDS = {
    "stop": "Stop",
    "keep": "Keep them, marked as uncorrected",
    "override": "Override: treat all their samples as comparable with the controls",
}
MOST_IDS_LISTED = 5000  # a longer list stalls the browser; further ids can be typed


def choices() -> None:
    """These stay on screen when the study is refused, since they are often the remedy."""
    state = session()
    tables = attempt(lambda: {label: state.project.tables(label) for label in state.project.labels})
    if isinstance(tables, InputError):
        leave_out()
        return
    domains = list(next(iter(tables.values())))
    editing.forget_lost_reference(state, domains)
    studies, project = state.studies(), state.project
    first = None if isinstance(studies, InputError) else next(iter(studies.values()))
    automatic = domains[0] if first and first.can_be_reference(domains[0]) else None
    with st.container(horizontal=True):
        bound(
            st.selectbox,
            "Reference domain",
            first.reference if first else project.choices.reference or domains[0],
            lambda name: state.choose(reference=None if name == automatic else name),
            "reference",
            options=domains,
            help="The other domains are corrected toward this one.",
        )
        if first is not None and first.has_conditions:
            labels = advice.conditions(first)
            control = next((c for c in labels if c.casefold() == first.control.casefold()), None)
            bound(
                st.selectbox,
                "Which condition marks controls?",
                control,
                lambda label: state.choose(control=label or "control"),
                "control",
                options=labels,
                index=None,
                help="The correction is learned from controls and replicate pairs.",
            )
        for number, label in enumerate(tables):
            inferred = (
                ""
                if isinstance(studies, InputError)
                else f": {studies[label].preparation.kind.name}"
            )
            bound(
                st.selectbox,
                text(f"Kind of {label}"),
                project.parts[label].kind,
                partial(editing.set_kind, state, label),
                f"kind-{number}",
                options=list(KINDS),
                index=None,
                placeholder=f"inferred{inferred}",
                format_func=lambda name: f"{name} ({KINDS[name].description})",
            )
        leave_out()
    _about_people(first, isinstance(studies, InputError) and studies.code == "condition")


def _about_people(study: Study | None, is_asked: bool) -> None:
    """The choices that refer to the sheet's columns."""
    project = session().project
    columns = advice.sheet_columns(project)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if is_asked or project.choices.condition is not None:
            bound(
                st.selectbox,
                "Which column holds the conditions?",
                project.choices.condition,
                widgets.chooser("condition"),
                "condition",
                options=list(dict.fromkeys([*columns, project.choices.condition or "", ""])),
                format_func=lambda name: name or "None: these are comparable people",
                index=None,
            )
        chosen = project.choices.covariates or []
        if others := [name for name in dict.fromkeys([*columns, *chosen]) if name not in COLUMNS]:
            bound(
                st.multiselect,
                "Keep out of the correction, beside age and sex",
                [name for name in chosen if name in others],
                lambda names: session().choose(covariates=names or None),
                "covariates",
                options=others,
                placeholder="nothing else",
                help="A trait in which the domains' controls differ, and that moves the profiles.",
            )
        if study is not None and study.preparation.kind.name == "coverage":
            widgets.choice(PREGNANCIES)


def set_aside(studies: dict[str, Study]) -> None:
    """Who the fit will not learn from, and the way to put them back."""
    state = session()
    trusted, odd = state.project.choices.trust, []
    for label, study in studies.items():
        if isinstance(screening := attempt(partial(_screening, label, study)), InputError):
            return
        if remarks := screening.remarks(study):
            st.warning(widgets.bullets(remarks))
        odd += screening.table(study).index.get_level_values("sample_id").tolist()
    if odd or trusted:
        bound(
            st.multiselect,
            "Learn from these all the same",
            trusted,
            widgets.chooser("trust"),
            "trust",
            options=list(dict.fromkeys([*trusted, *odd])),
            placeholder="none",
            help="Whoever is set aside is still corrected and reported.",
        )


def _screening(label: str, study: Study) -> Screening:
    state = session()
    return state.remember(("screening", label, state.project.data_key), partial(screen, study))


def leave_out() -> None:
    project = session().project
    ids = project.sample_ids[:MOST_IDS_LISTED]
    options = list(dict.fromkeys([*project.choices.exclude, *ids]))
    bound(
        st.multiselect,
        "Leave out samples",
        project.choices.exclude,
        widgets.chooser("exclude"),
        "exclude",
        options=options,
        placeholder="none",
        accept_new_options=len(ids) == MOST_IDS_LISTED,
    )


def summary(studies: dict[str, Study]) -> None:
    state = session()
    for label, study in studies.items():
        left, right = st.columns([2, 3])
        with left:
            preparation = study.preparation
            facts = [preparation.kind.description, counted(len(preparation.features), "feature")]
            facts += [preparation.build[0]] if preparation.build else []
            facts += ["corrected for GC"] if study.is_gc_corrected else []
            st.markdown(f"**{text(label.capitalize())}**: {text(', '.join(facts))}")
            widgets.table(advice.overview(study))
            if study.notes:
                st.info(widgets.bullets(study.notes))
        with right:
            draw = partial(preview, study)
            widgets.chart(
                state.remember(("preview", label, state.project.data_key), draw), ("preview", label)
            )
    first = next(iter(studies.values()))
    if remarks := imbalances(first) + advice.lacking_kinds(studies):
        st.warning(f"The groups differ in more than the protocol:\n{widgets.bullets(remarks)}")
    if shared := advice.shared_ids(first):
        label = f"Treat the {counted(shared, 'id')} that the reference also has as replicate pairs"
        bound(
            st.checkbox,
            label,
            state.project.choices.pair_by_id,
            widgets.chooser("pair_by_id"),
            "pair_by_id",
        )


def comparability(studies: dict[str, Study]) -> bool:
    """Ask what only the user can know. Returns whether a correction may go ahead."""
    state, (label, whole) = session(), next(iter(studies.items()))
    if isinstance(screening := attempt(partial(_screening, label, whole)), InputError):
        widgets.refusal(screening)
        return False
    study, is_confirmed = screening.study, True
    if study.sources and not study.has_conditions:
        bound(
            st.checkbox,
            "No conditions are given. I confirm that the domains hold comparable people.",
            state.confirmed_comparable,
            partial(setattr, state, "confirmed_comparable"),
            "comparable",
            help="If one domain holds more patients, their disease would be removed as if it were "
            "the protocol. A sample sheet with a 'condition' column prevents that.",
        )
        is_confirmed = state.confirmed_comparable
    if not isinstance(attempt(lambda: find_matches(study, "stop")), ConfoundingError):
        return is_confirmed
    confounded = state.project.choices.confounded
    if isinstance(problem := attempt(lambda: find_matches(study, confounded)), InputError):
        widgets.refusal(problem)
    bound(
        st.radio,
        "Domains with neither comparable controls nor replicate pairs",
        confounded,
        widgets.chooser("confounded"),
        "confounded",
        options=CONFOUNDED.choices,
        format_func=CONFOUNDED_WORDS.get,
    )
    return is_confirmed and not isinstance(problem, InputError)


def refusal(error: InputError) -> None:
    """A file that cannot be read is already named in its own drop zone."""
    project = session().project
    uploads = (upload for label in project.labels for upload in project.uploads(label))
    if any(
        isinstance(attempt(partial(getattr, upload, "record")), InputError) for upload in uploads
    ):
        st.info("First settle the files that are marked above.")
    else:
        widgets.refusal(error)
