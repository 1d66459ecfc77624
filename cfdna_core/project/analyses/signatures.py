"""Signatures of lengths or motifs: the method's own, or plain NMF of the corrected profiles."""

from __future__ import annotations

from dataclasses import dataclass, replace

import pandas as pd

from ... import plots
from ...data.folds import pooled_rows
from ...data.space import SHORT_BP
from ...evaluation.transfer import lasso
from ...fitting.fit import fit_study
from ...fitting.study_model import StudyModel
from ...fitting.views import band
from ...lazy import cached_property
from ...methods.nmf import NMF
from ...model.calibration import cases_for_score
from ...progress import Report
from ...scoring.scores import Tables
from ..analysis import Analysis, Exhibit, Exhibits
from ..result import StudyResult

MIN_FOR_COMPONENTS = 3  # controls, to span a plane


@dataclass(frozen=True, eq=False)
class Signatures:
    model: StudyModel
    scores: pd.DataFrame  # by domain and id: the weights, and what a model adds to them

    @property
    def weights(self) -> pd.DataFrame:
        """Under the names that people see; files keep `signature_1` and so on."""
        return self.scores[list(self.model.signatures.index)].set_axis(self.names, axis=1)

    @cached_property
    def leaning(self) -> pd.Series | None:
        """Each signature's slope in the NMF paper's regression, where controls stand beside the
        cases or the domain is corrected."""
        model, study, weights = self.model, self.model.study, self.weights
        domains = list(cases_for_score(study, model.corrector))
        is_case = study.pooled(study.is_case)
        known = (is_case | study.pooled(study.is_control)) & weights.notna().all(axis=1).to_numpy()
        known &= weights.index.isin(domains, level="domain")
        if not lasso.can_score(is_case[known]):
            return None
        people = pooled_rows(study.people)[known]
        fitted = lasso.fit_score(weights.to_numpy()[known], is_case[known], people, seed=0)
        return pd.Series(fitted["association"], weights.columns)

    @property
    def names(self) -> list[str]:
        return plots.signatures.signature_names(self.model.signatures)


def find(result: StudyResult, progress: Report) -> Signatures:
    model, readouts = result.model, result.readouts()
    if model.corrector.method.has_signatures:
        scores = {domain: each.scored_weights for domain, each in readouts.items()}
    else:
        corrected = replace(result.study, tables=model.corrected)
        model = fit_study(corrected, "nmf", {})
        scores = {
            domain: model.weights(table, domain) for domain, table in corrected.tables.items()
        }
    return Signatures(model, pd.concat(scores, names=["domain", "sample_id"]))


def tables(result: StudyResult, found: Signatures) -> Tables:
    filters = {"filters": found.model.filters} if found.model.corrector.method.corrects else {}
    beside = {d: each.with_qc(found.scores.loc[d]) for d, each in result.readouts().items()}
    weights = pd.concat(beside, names=["domain"])
    return {"signatures": found.model.signatures, "weights": weights} | filters


def exhibits(result: StudyResult, found: Signatures) -> Exhibits:
    model, study, colours, draw = found.model, result.study, result.colours, plots.signatures
    samples = pd.concat([rows.assign(domain=domain) for domain, rows in study.samples.items()])
    weights = found.weights.droplevel("domain")
    is_control = study.pooled(study.is_control) & weights.notna().all(axis=1).to_numpy()
    caption = "Every profile is a mixture of these."
    has_lengths = model.corrector.lens.space.lengths is not None
    if has_lengths:
        caption += f" Short means under {SHORT_BP} bp; tumours shed more such fragments."
    else:
        caption += " Orange marks the motifs that a signature is rich in, and blue those it lacks."
    if (leaning := found.leaning) is not None:
        caption += " The names say which go with cases or controls, and how strongly."
    shapes = draw.signature_curves if has_lengths else draw.signature_map
    yield Exhibit(
        "signatures",
        "Signatures",
        caption,
        lambda: shapes(model.signatures.set_axis(found.names), leaning),
    )
    if model.corrector.fitted.corrections:
        yield Exhibit(
            "filters",
            "Filters",
            f"How much of each {'length' if has_lengths else 'motif'} a domain yields, relative to "
            "the reference. The reference, and any domain left as it was, lie at 1.",
            lambda: draw.filter_curves(model.filters, colours),
        )
    yield Exhibit(
        "weights_by_sample",
        "Weights by sample",
        "Each bar is a sample, split into its signatures. Rows of one condition should look alike.",
        lambda: draw.weights_by_sample(weights, samples),
    )
    yield Exhibit(
        "weights_by_group",
        "Weights by condition and domain",
        "A biological signature differs between conditions, and not between domains.",
        lambda: draw.weights_by_group(weights, samples, colours),
    )
    if is_control.sum() >= MIN_FOR_COMPONENTS and weights.shape[1] > 1:
        yield Exhibit(
            "weights_pca",
            "Principal components of the controls' weights",
            "The domains overlap if the weights are free of the protocol.",
            lambda: draw.control_weights_pca(weights[is_control], samples[is_control], colours),
        )
    if "rank_curve" in model.diagnostics:
        yield Exhibit(
            "rank_curve",
            "Number of signatures",
            "The fewest that explain 95% of the structure in held-out samples. The setting "
            "'signatures' overrides it.",
            lambda: draw.rank_curve(model.diagnostics["rank_curve"], weights.shape[1]),
        )


def patient(result: StudyResult, found: Signatures | None, domain: str, sample: str) -> Exhibits:
    if found is None:
        return
    reference, weights = result.study.reference, found.weights

    def among_controls() -> pd.DataFrame:
        controls = band(weights.loc[reference][result.study.controls_or_all(reference)])
        return (
            weights.loc[domain, sample].to_frame("patient").join(controls.add_prefix("controls_"))
        )

    yield Exhibit(
        "weights",
        f"Signature weights of {sample}",
        "Each signature's share, beside the middle 90% of the reference's controls.",
        among_controls,
    )


SIGNATURES = Analysis(
    "signatures",
    "Signatures of the corrected profiles",
    find,
    suits=lambda result: result.model.kind in NMF.kinds,
    tables=tables,
    about={
        "signatures": "The shape of each signature.",
        "weights": "Each sample's share of each signature.",
        "filters": "Each domain's yield relative to the reference.",
    },
    exhibits=exhibits,
    schema=None,
    is_automatic=lambda result: result.model.corrector.method.has_signatures,
    is_quick=True,
    tab="Signatures",
    slide="Signatures",
    patient=patient,
)
