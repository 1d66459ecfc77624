"""What was understood from the uploads, each part open to override."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

import streamlit as st

from cfdna_core import InputError
from cfdna_core.frontend import (
    COLUMNS,
    CONTROL,
    COVARIATES,
    KINDS,
    PREGNANCIES,
    Screening,
    Study,
    advice,
    counted,
    find_matches,
    imbalances,
    preview,
    screen_or_refuse,
)

from . import editing, widgets
from .state import session
from .widgets import bound, text

CONFOUNDED_WORDS = {
    "stop": "Stop",
    "keep": "Keep them, marked as uncorrected",
    "override": "Override: treat all their samples as comparable with the controls",
}


def understood() -> None:
    """The choices stay on screen when the study is refused, since they are often the remedy."""
    try:
        studies = session().studies()
    except InputError as error:
        _choices({}, is_asked=error.code == "condition")
        refusal(error)
        return
    _choices(studies, is_asked=False)
    comparability(studies)
    with suppress(InputError):  # a refused screening has just been shown
        _set_aside(studies)
    _summary(studies)


def _choices(studies: dict[str, Study], is_asked: bool) -> None:
    """There are no `studies` if they were refused. `is_asked` is for the conditions' column."""
    state = session()
    if (samples := state.samples) is None:
        return
    project, first = state.project, next(iter(studies.values()), None)
    with st.container(horizontal=True):
        # The automatic one is only a placeholder, so that picking that same domain is a choice.
        widgets.select(
            "Reference domain",
            project.choices.reference,
            widgets.chooser("reference"),
            "reference",
            options=samples.domains,
            placeholder=f"automatic: {first.reference}" if first else "automatic",
            help="The other domains are corrected toward this one.",
        )
        if labels := samples.labels("condition"):
            _controls(labels)
        for number, label in enumerate(project.labels):
            inferred = f": {studies[label].preparation.kind.name}" if studies else ""
            widgets.select(
                text(f"Kind of {label}"),
                project.parts[label].kind,
                partial(editing.set_kind, state, label),
                f"kind-{number}",
                options=KINDS,
                placeholder=f"automatic{inferred}",
                format_func=lambda name: f"{name} ({KINDS[name].description})",
            )
    _about_people(first, samples.columns, is_asked)


def _controls(labels: list[str]) -> None:
    state = session()
    named = {label.casefold() for label in state.project.choices.control}
    # Choosing none of the labels is the default, unless the default is one of them.
    nothing = [] if CONTROL in map(str.casefold, labels) else CONTROL
    bound(
        st.multiselect,
        "Which conditions mark controls?",
        [label for label in labels if label.casefold() in named],
        lambda chosen: state.choose(control=chosen or nothing),
        "control",
        options=labels,
        placeholder="none",
        help="The correction is learned from controls and replicate pairs.",
    )


def _about_people(study: Study | None, columns: list[str], is_asked: bool) -> None:
    """The choices that refer to the sheet's columns."""
    project = session().project
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if is_asked or project.choices.condition is not None:
            widgets.select(
                "Which column holds the conditions?",
                project.choices.condition,
                widgets.chooser("condition"),
                "condition",
                options=[*columns, ""],
                format_func=lambda name: name or "None: these are comparable people",
            )
        _covariates(columns)
        is_coverage = study is not None and study.preparation.kind.name == "coverage"
        if is_coverage or project.choices.pregnancies:
            widgets.choice(PREGNANCIES)


def _covariates(columns: list[str]) -> None:
    state = session()
    chosen = state.project.choices.covariates  # None is age and sex, and an empty list is none
    others = [name for name in dict.fromkeys([*columns, *(chosen or [])]) if name not in COLUMNS]
    if others or chosen is not None or set(COVARIATES) & set(columns):
        bound(
            st.checkbox,
            "Keep age and sex out of the correction",
            chosen != [],
            lambda on: state.choose(covariates=None if on else []),
            "any-covariates",
            help="Untick it to use no covariates at all. Whatever the domains' controls differ in "
            "is then learned as protocol.",
        )
    if others and chosen != []:
        bound(
            st.multiselect,
            "Keep these out too",
            [name for name in chosen or [] if name in others],
            lambda names: state.choose(covariates=names or None),
            "covariates",
            options=others,
            placeholder="nothing else",
            help="A trait in which the domains' controls differ, and that moves the profiles.",
        )


def _set_aside(studies: dict[str, Study]) -> None:
    """Who the fit will not learn from, and the way to put them back."""
    state = session()
    trusted, odd = state.project.choices.trust, []
    for label, study in studies.items():
        screening = _screening(label, study)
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
    screen = partial(screen_or_refuse, study, study.domains)
    return state.remember(("screening", label, state.project.data_key), screen)


def _summary(studies: dict[str, Study]) -> None:
    state = session()
    for number, (label, study) in enumerate(studies.items()):
        left, right = widgets.columns([2, 3], f"summary-{number}")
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
    try:
        study = _screening(label, whole).study
    except InputError as error:
        widgets.refusal(error)
        return False
    may_go_ahead = True
    if study.sources and not study.has_conditions:
        bound(
            st.checkbox,
            "No conditions are given. I confirm that the domains hold comparable people.",
            state.confirmed_comparable,
            partial(setattr, state, "confirmed_comparable"),
            "comparable",
            help="If one domain holds more patients, their disease would be removed as if it were "
            "the protocol. Marking the controls in the table of samples prevents that.",
        )
        may_go_ahead = state.confirmed_comparable
    confounded = state.project.choices.confounded
    try:
        find_matches(study.with_options(confounded=confounded))
        if confounded == "stop":
            return may_go_ahead
    except InputError as error:
        widgets.refusal(error)
        may_go_ahead = False
    offered = advice.confounded_choices(study)
    bound(
        st.radio,
        "Domains with neither comparable controls nor replicate pairs",
        confounded if confounded in offered else None,
        widgets.chooser("confounded"),
        "confounded",
        options=offered,
        index=None,
        format_func=CONFOUNDED_WORDS.get,
    )
    return may_go_ahead


def refusal(error: InputError) -> None:
    """On Upload, a file that cannot be read is already named in its own drop zone."""
    project = session().project
    try:
        _ = project.sheet, [project.record(x) for x in project.zones.values() if not x.is_empty]
    except InputError:
        if st.session_state["step"] == "upload":
            st.info("First settle the files that are marked above.")
            return
    widgets.refusal(error)
