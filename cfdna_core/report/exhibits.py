"""The exhibits that every fit has: each figure or table with its title and how to read it."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .. import plots
from ..data.study import Study
from ..errors import listing
from ..evaluation.embedding import MIN_FOR_TSNE
from ..fitting.views import MOST_IN_PLAN
from ..methods.plans import used_plan
from ..project.analysis import Exhibit, Exhibits
from ..project.result import StudyResult

# By the name of its coordinates in `Views`: a title, and a caption.
EMBEDDINGS = {
    "pca": (
        "Principal components",
        "Each point is a sample, on the axes along which the controls differ most. Domains without "
        "a bias overlap.{marks} {views.subset_note}",
    ),
    "tsne": (
        "t-SNE",
        "Similar samples lie close together.{marks} Good mixing alone proves nothing: read it with "
        "the verdict. {views.tsne_note}",
    ),
}


def preview(study: Study) -> Any:
    """The profiles as they were understood, before any fit."""
    shape, colours = study.preparation, plots.theme.colours_for(study.domains)
    return plots.profiles.preview(study.tables, shape.features, shape.kind, colours)


def embedding(
    key: str, result: StudyResult, colour_by: str = "domain", size_by_stage: bool = True
) -> Exhibits:
    """`key` is one of `EMBEDDINGS`."""
    views, (title, caption) = result.views, EMBEDDINGS[key]
    if key == "pca" or len(views.samples) >= MIN_FOR_TSNE:
        yield Exhibit(
            key,
            title,
            caption.format(marks=_marks(result, colour_by, size_by_stage), views=views),
            lambda: plots.mixing.embedding(
                getattr(views, key), views.samples, result.colours, colour_by, size_by_stage
            ),
        )


def evidence(result: StudyResult) -> Exhibits:
    check = result.check
    for domain, curves in check.qq.items():
        samples = "fitted" if check.verdict.by_domain[domain].bias == "unchecked" else "held-out"
        yield Exhibit(
            f"qq/{domain}",
            f"Q-Q plot: {domain} against {result.study.reference}",
            f"A Kolmogorov-Smirnov test per feature, on {samples} samples (controls, where known). "
            "Inside the grey band the domains differ only by chance; under it bias is left, and "
            "over it they are over-corrected.",
            partial(
                plots.mixing.qq_plot, _stages_of(result, domain, curves), result.colours[domain]
            ),
        )
    yield Exhibit("domains", "Domains", "", result.status)


def _stages_of(result: StudyResult, domain: str, by_stage: dict[str, Any]) -> dict[str, Any]:
    """A domain that was left alone has no after."""
    return by_stage if result.model.corrector.corrects(domain) else {"before": by_stage["before"]}


def transport(result: StudyResult) -> Exhibits:
    reference = result.study.reference

    def plans(domain: str) -> Any:
        found = result.views.plans(domain)
        return plots.mixing.transport_plans(found, domain, reference, result.colours[domain])

    for domain in result.study.sources:
        yield Exhibit(
            f"plan/{domain}",
            f"Transport plan: {domain} to {reference}",
            _about_plans(result, domain),
            partial(plans, domain),
        )
    for domain, pairings in result.check.pairing.items():
        yield Exhibit(
            f"pairs/{domain}",
            f"Replicate distances: {domain} and {reference}",
            "Each specimen meets its twin on the diagonal, which should be darkest (at most "
            f"{MOST_IN_PLAN} pairs are shown).",
            partial(
                plots.mixing.pair_distances, _stages_of(result, domain, pairings), domain, reference
            ),
        )


def _about_plans(result: StudyResult, domain: str) -> str:
    origin = (
        "The cheapest way to match the domains' controls and pairs, by the Euclidean distance "
        "between z-scores. It is solved for this plot, and played no part in the correction."
    )
    if used := used_plan(result.model.diagnostics, domain):
        origin = (
            f"The cheapest way to match the samples, by the {used.rules.distance_in_words}. "
            f"{result.model.variant} used the plan {used.rules.stage} correction; the other is "
            "solved for comparison."
        )
        if (used.rules.row_blocks < 0).any():
            origin += " Replicate pairs are fixed in both, so their match proves nothing."
    if domain in result.check.pairing:
        origin += " Squares mark replicate pairs, which are counted in the replicate distances."
    return (
        f"{origin} A correction should shorten the distance. At most {MOST_IN_PLAN} samples a side "
        "are shown, by condition and then along their main difference, so a diagonal means that "
        "like meets like."
    )


def profiles(result: StudyResult) -> Exhibits:
    views, preparation = result.views, result.study.preparation
    shared = (preparation.features, preparation.kind, result.colours)
    noun = preparation.features.noun
    if result.study.sources:
        yield Exhibit(
            "difference",
            f"Difference from {result.study.reference}",
            _about_differences(result),
            lambda: plots.profiles.differences(
                views.differences, views.chance_difference, preparation.features, result.colours
            ),
        )
    yield Exhibit(
        "profiles",
        "Profiles",
        "Each domain's controls: their mean, and shaded their middle 90%. Without a bias, the "
        f"lines coincide. {views.subset_note}",
        lambda: plots.profiles.before_and_after(views.bands, *shared),
    )
    if preparation.kind.level == "sum":
        yield Exhibit(
            "log_profiles",
            "Profiles on a log scale",
            f"The same, with the rare {noun}s visible.",
            lambda: plots.profiles.before_and_after(views.bands, *shared, log=True),
        )
    if result.model.corrector.fitted.corrections:
        yield Exhibit(
            "bias",
            "Learned bias",
            f"What the correction took out of each {noun}; the shading is how much that varies "
            "between samples.",
            lambda: plots.profiles.learned_bias(views.bias, *shared),
        )
    yield from diagnostics(result)


def _about_differences(result: StudyResult) -> str:
    study, features = result.study, result.study.preparation.features
    whose = " for the smallest domain" if len(study.sources) > 1 else ""
    caption = (
        f"How far each domain's controls lie from the reference's at each {features.noun}"
        f", in SDs of the reference's controls. The grey band is chance{whose}: without bias, a "
        "line stays mostly inside it."
    )
    if result.model.corrector.fitted.corrections:
        caption += (
            " The correction learned from these samples, so the verdict is the stricter test."
        )
    lacking = [domain for domain in study.domains if not study.is_control(domain).any()]
    if study.has_conditions and lacking:
        caption += f" With no controls in {listing(lacking)}, disease adds to the difference."
    return caption if features.autosomal.all() else f"{caption} X and Y are left out."


def diagnostics(result: StudyResult) -> Exhibits:
    """Those that the method declares."""

    def trace(title: str, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            value = {"all domains": pd.DataFrame({title: value})}
        return plots.scores.losses(value, result.colours)

    def table(title: str, value: Any) -> pd.DataFrame:
        if isinstance(value, pd.DataFrame):
            return value
        return pd.Series(value, name=title).rename_axis("domain").to_frame()

    for declared in result.model.corrector.method.diagnostics:
        value = result.model.diagnostics.get(declared.name, ())
        if declared.shown_as is not None and len(value):
            build = partial(trace if declared.shown_as == "trace" else table, declared.title, value)
            yield Exhibit(f"diagnostic/{declared.name}", declared.title, declared.meaning, build)


def _marks(result: StudyResult, colour_by: str, size_by_stage: bool) -> str:
    samples = result.views.samples
    has_sizes = size_by_stage and "stage" in samples and (samples["stage"] != "").any()
    sizes = " Larger points are later stages." if has_sizes else ""
    if colour_by == "domain" or not result.study.sources:
        return sizes
    return f" Colour shows {colour_by}, and shape the domain.{sizes}"
