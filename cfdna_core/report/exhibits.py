"""What there is to show of a run: each figure or table with its title and how to read it.

The app and the report lay out the same exhibits. Nothing is computed until one is built.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd
import plotly.graph_objects as go

from ..evaluation.embedding import MIN_FOR_TSNE
from ..evaluation.scores import MEANINGS
from ..model.views import MOST_IN_PLAN
from ..plots import mixing, profiles, scores
from ..plots.theme import Colours, colours_for
from ..project.run import Result


@dataclass(frozen=True)
class Exhibit:
    """`title` and `caption` are plain text, and may hold users' names for things."""

    title: str
    caption: str
    build: Callable[[], go.Figure | pd.DataFrame]


Exhibits = Iterator[Exhibit]


HEADINGS = {
    "stage": "Correction",
    "domain_auc": "Domain AUC",
    "domain_auc_chance": "Domain AUC by chance",
    "qq_error": "Q-Q error",
    "qq_error_chance": "Q-Q error by chance",
    "case_auc": "Case AUC",
    "pair_r2": "Pair R²",
    "sov_refine": "SOV_refine",
    "qc_status": "QC",
    "z_calls": "Controls beyond |z| = 3",
    "z_rate": "z rate",
    "chromosomes_beyond_3": "Chromosomes beyond |z| = 3",
}


def heading(name: object) -> str:
    words = str(name or "").replace("_", " ")
    return HEADINGS.get(str(name), words[:1].upper() + words[1:])


def headed(table: pd.DataFrame) -> pd.DataFrame:
    """An exhibit's table with headings for people, in place of the downloads' column names."""
    return table.rename(columns=heading).rename_axis([heading(name) for name in table.index.names])


def colours_of(result: Result) -> Colours:
    return colours_for(result.study.domains)


def pca(result: Result, colour_by: str = "domain", size_by_stage: bool = True) -> Exhibits:
    views = result.views
    yield Exhibit(
        "Principal components",
        "Each point is a sample, on the axes along which the controls differ most. Domains that "
        "lay "
        f"apart should overlap after correction.{_sizes(result, size_by_stage)} "
        f"{views.subset_note}",
        lambda: mixing.embedding(
            views.pca, views.samples, colours_of(result), colour_by, size_by_stage
        ),
    )


def tsne(result: Result, colour_by: str = "domain", size_by_stage: bool = True) -> Exhibits:
    views = result.views
    if len(views.samples) >= MIN_FOR_TSNE:
        yield Exhibit(
            "t-SNE",
            f"Similar samples lie close together.{_sizes(result, size_by_stage)} Good mixing alone "
            "proves nothing: read it "
            f"with the verdict. {views.tsne_note}",
            lambda: mixing.embedding(
                views.tsne, views.samples, colours_of(result), colour_by, size_by_stage
            ),
        )


def qq(result: Result) -> Exhibits:
    for domain, curves in result.check.qq.items():
        checked = result.check.verdict.findings[domain].bias != "unchecked"
        yield Exhibit(
            f"Q-Q plot: {domain} against {result.study.reference}",
            f"A Kolmogorov-Smirnov test per feature, on {'held-out' if checked else 'fitted'} "
            "samples "
            "(controls, where known). Inside the grey band the domains differ only by chance; "
            "under "
            "it bias is left, and over it they are over-corrected.",
            partial(mixing.qq_plot, curves, colours_of(result)[domain]),
        )


def transport(result: Result) -> Exhibits:
    reference = result.study.reference

    def plans(domain: str) -> go.Figure:
        return mixing.transport_plans(
            result.views.plans(domain), domain, reference, colours_of(result)[domain]
        )

    for domain in result.study.sources:
        yield Exhibit(
            f"Transport plan: {domain} to {reference}",
            "The cheapest way to match the two domains' controls and pairs (at most "
            f"{MOST_IN_PLAN} of each "
            "are "
            "shown). The distance should fall after correction, and marked replicate pairs should "
            "be matched.",
            partial(plans, domain),
        )
    for domain, pairings in result.check.pairing.items():
        yield Exhibit(
            f"Replicate distances: {domain} and {reference}",
            "Each specimen meets its twin on the diagonal, which should be darkest (at most "
            f"{MOST_IN_PLAN} pairs are shown).",
            partial(mixing.pair_distances, pairings, domain, reference),
        )


def profile_plots(result: Result) -> Exhibits:
    views, preparation = result.views, result.study.preparation
    shared = (preparation.features, preparation.kind, colours_of(result))
    caption = (
        "Each domain's controls: their mean, and shaded their middle 90%. The lines should come "
        f"together. {views.subset_note}"
    )
    yield Exhibit("Profiles", caption, lambda: profiles.before_and_after(views.bands, *shared))
    if preparation.kind.level == "sum":
        yield Exhibit(
            "Profiles on a log scale",
            "The same, with the rare lengths or motifs visible.",
            lambda: profiles.before_and_after(views.bands, *shared, log=True),
        )
    if result.model.corrector.fitted.corrections:
        yield Exhibit(
            "Learned bias",
            "What the correction took out of each feature; the shading is how much that varies "
            "between samples.",
            lambda: profiles.learned_bias(views.bias, *shared),
        )
    diagnostics = result.model.diagnostics
    traces = diagnostics.get("losses")
    if "loss" in diagnostics:
        traces = {"all domains": pd.DataFrame({"KL divergence": diagnostics["loss"]})}
    if traces:
        yield Exhibit(
            "Training loss",
            "The first panel should fall and level off. For DAGIP it jumps where the plan is "
            "solved again.",
            partial(scores.losses, traces, colours_of(result)),
        )


def comparison(result: Result) -> Exhibits:
    if (table := result.comparison) is not None:
        yield Exhibit(
            "Methods compared",
            "Held-out scores with standard errors. The best methods lie far right, inside the grey "
            "band.",
            partial(scores.comparison, table),
        )
        yield _score_table("Held-out scores of each method", table)


def own_scores(result: Result) -> Exhibits:
    if not result.check.scores.empty:
        yield _score_table("Held-out scores", result.check.scores.set_index(["domain", "stage"]))


def _sizes(result: Result, size_by_stage: bool) -> str:
    return " Larger points are later stages." * (size_by_stage and "stage" in result.views.samples)


def _score_table(title: str, table: pd.DataFrame) -> Exhibit:
    names = [name for name in MEANINGS if name in table and table[name].notna().any()]

    def text(name: str) -> list[str]:
        errors = table.get(f"{name}_se", [None] * len(table))
        return [
            ""
            if pd.isna(value)
            else f"{value:z.2f}" + ("" if pd.isna(error) else f"\u00a0±\u00a0{error:.2f}")
            for value, error in zip(table[name], errors)
        ]

    def build() -> pd.DataFrame:
        return table.filter(["verdict"]).assign(**{name: text(name) for name in names})

    return Exhibit(title, " ".join(f"{heading(name)}: {MEANINGS[name]}" for name in names), build)
