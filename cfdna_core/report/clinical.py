"""Exhibits of a cohort's readouts: copy number, signatures and detection."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from ..plots import detection as detection_plots
from ..plots import genome
from ..plots import signatures as signature_plots
from ..project.run import Result, Run
from .exhibits import Exhibit, Exhibits, colours_of


def copy_number(result: Result) -> Exhibits:
    calls, agreement, colours = result.calls, result.consistency, colours_of(result)
    if calls is None or agreement is None:
        return
    if result.study.has_conditions:
        yield Exhibit(
            "False calls in controls",
            "Controls with a tumour call, and with any chromosome beyond |z| = 3. By chance, "
            "z_rate is 0.0027.",
            lambda: calls.false_calls().set_index(["domain", "stage"]),
        )
    if calls.changed:
        yield Exhibit(
            "Tumour fraction before and after",
            "Tumours should stay near the diagonal, and controls fall to zero. A lone trisomy "
            "reads zero too: see its z-score.",
            partial(genome.tumour_fraction_kept, agreement, colours),
        )
        yield Exhibit(
            "Calls that changed",
            "A row per sample. White is unchanged; colour is a call that the correction raised or "
            "lowered.",
            partial(genome.changed_calls, agreement),
        )
    if len(agreement.pairs):
        yield Exhibit(
            "Tumour fraction of replicate pairs",
            "The same plasma under both protocols should lie on the diagonal.",
            partial(genome.tumour_fraction_pairs, agreement, colours),
        )
    if calls.changed or len(agreement.pairs):
        yield Exhibit(
            "Consistency of the calls",
            "Agreement, SOV_refine and correlation are best at 1, and differences at 0.",
            lambda: agreement.summary().set_index(["domain", "comparison"]),
        )


def every_call(result: Result) -> Exhibits:
    if (calls := result.calls) is not None:
        yield Exhibit(
            "Every sample",
            "Each is scored against the reference's controls, leaving out its own donor.",
            lambda: calls.summary().set_index(["domain", "sample_id", "stage"]),
        )


def signatures(result: Result) -> Exhibits:
    if (model := result.signature_model) is None:
        return
    study, colours, weights = result.study, colours_of(result), result.weights
    samples = pd.concat([rows.assign(domain=domain) for domain, rows in study.samples.items()])
    weights, is_control = (
        weights.droplevel("domain"),
        np.concatenate([study.is_control(d) for d in study.domains]),
    )
    association = model.calibration().case_score.get("association")
    leaning = None if association is None else pd.Series(association, weights.columns)
    yield Exhibit(
        "Signatures",
        "Every profile is a mixture of these."
        + (" Red goes with cases and blue with controls." if leaning is not None else ""),
        partial(signature_plots.signature_curves, model.signatures, leaning),
    )
    if model.corrector.fitted.corrections:
        yield Exhibit(
            "Filters",
            "How much of each length or motif a domain yields, relative to the reference.",
            partial(signature_plots.filter_curves, model.filters, colours),
        )
    yield Exhibit(
        "Weights by sample",
        "Each bar is a sample, split into its signatures.",
        partial(signature_plots.weights_by_sample, weights, samples),
    )
    yield Exhibit(
        "Weights by condition and domain",
        "A biological signature differs between conditions, and not between domains.",
        partial(signature_plots.weights_by_group, weights, samples, colours),
    )
    if is_control.sum() >= 3 and weights.shape[1] >= 2:
        yield Exhibit(
            "Principal components of the controls' weights",
            "The domains overlap if the weights are free of the protocol.",
            partial(
                signature_plots.control_weights_pca,
                weights[is_control],
                samples[is_control],
                colours,
            ),
        )
    if "rank_curve" in model.diagnostics:
        yield Exhibit(
            "Number of signatures",
            "Chosen by held-out loss and stability across starts. The setting 'signatures' "
            "overrides it.",
            partial(signature_plots.rank_curve, model.diagnostics["rank_curve"], weights.shape[1]),
        )


def transfer(result: Result) -> Exhibits:
    if (found := result.transfer) is not None:
        yield Exhibit(
            "Detection in an unseen domain, by number of signatures",
            " ".join(
                [
                    "Signatures and a LASSO score are learned without the panel's domain.",
                    *found.notes,
                ]
            ),
            partial(signature_plots.transfer_by_rank, found.by_rank),
        )
        yield Exhibit(
            "Detection in an unseen domain, by batch size",
            "The same, when the unseen samples arrive a few at a time.",
            partial(signature_plots.transfer_by_batch_size, found.by_batch_size),
        )


def detection(run: Run) -> Exhibits:
    if (found := run.detection) is None:
        return
    for scheme in found.schemes:
        yield Exhibit(
            f"ROC curves: {scheme}",
            "Held-out samples, with the correction refitted in each fold. Nearer the top left is "
            "better.",
            partial(detection_plots.roc_curves, found, scheme),
        )
    if len(run.results) > 1:
        yield Exhibit(
            "All kinds together, and each alone",
            "Whether the kinds add to one another.",
            partial(detection_plots.roc_curves_by_kind, found),
        )
    if len(found.false_positives):
        yield Exhibit(
            "Controls that the old detector calls positive",
            "A detector trained on the reference alone meets the other protocol's healthy people. "
            "Lower is better.",
            partial(
                detection_plots.false_positives, found, colours_of(next(iter(run.results.values())))
            ),
        )
    yield Exhibit(
        "Detection scores",
        " ".join(["With 95% intervals.", *found.notes]),
        partial(_intervals, found.metrics, "metric"),
    )


def _intervals(table: pd.DataFrame, across: str) -> pd.DataFrame:
    text = [
        f"{v:.2f} ({low:.2f} to {high:.2f})"
        for v, low, high in table[["value", "low", "high"]].to_numpy()
    ]
    keys = [
        key
        for key in ("scheme", "kinds", "classifier", "treatment")
        if key != "kinds" or table[key].nunique() > 1
    ]
    cells = table.assign(text=text).pivot_table("text", keys, across, "first", sort=False)
    return cells.fillna("").rename_axis(columns=None)
