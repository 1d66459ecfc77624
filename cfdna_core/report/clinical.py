"""Exhibits that speak of patients: copy number, signatures, detection and QC."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd

from ..plots import detection as detection_plots
from ..plots import genome, profiles, scores
from ..plots import signatures as signature_plots
from ..plots.theme import colours_for
from ..readouts.calls import Calls
from ..workflow.calibration import has_copy_number
from ..workflow.run import Result, Run
from ..workflow.screening import Screening
from ..workflow.views import band
from .exhibits import Exhibit, Exhibits, colours_of


def patient(result: Result, domain: str, sample: str) -> Exhibits:
    study, colour = result.study, colours_of(result)[domain]
    if has_copy_number(study.preparation):
        stages = cache(lambda: result.caller.patient(domain, sample).stages(domain))
        yield from _patient_calls(stages, sample, colour, result.caller.panel is not None)
        return
    shape = (study.preparation.features, study.preparation.kind, colour)
    yield Exhibit(
        f"Profile of {sample}",
        "The grey band holds nine in ten of the reference's controls. What stays outside it after "
        "correction is the patient's own.",
        lambda: profiles.patient_profile(
            {stage: tables[domain].loc[sample] for stage, tables in result.views.stages.items()},
            [*result.views.bands.values()][-1][study.reference],
            *shape,
        ),
    )
    if result.signature_model is not None:
        yield Exhibit(
            f"Signature weights of {sample}",
            "This patient's share of each signature, beside the middle 90% of the reference's "
            "controls.",
            partial(_weights_among_controls, result, domain, sample),
        )


def telling_exhibits(result: Result, domain: str, sample: str) -> Exhibits:
    """As `patient`; but where no case has a tumour, as in pregnancies, only the chromosomes."""
    calls, shown = result.calls, list(patient(result, domain, sample))
    if calls is not None and calls.after[domain].z_scores:
        below = calls.after[domain].copy_number.below_detection
        if below[result.study.is_case(domain)].all():
            shown = [exhibit for exhibit in shown if exhibit.title.startswith("Chromosomes")]
    yield from shown


def telling_patients(result: Result) -> dict[str, tuple[str, str]]:
    """Two patients for a demonstration, by what they show: the control whose false call was
    largest and vanishes, and a middling tumour that stays. Without calls, a case."""
    study, calls, found = result.study, result.calls, {}
    for domain in reversed(calls.changed if calls else []):
        assert calls is not None
        before, after = (stage.summary() for stage in calls.stages(domain).values())
        was, remains = (_is_called(table) for table in (before, after))
        if study.has_conditions and (vanished := study.is_control(domain) & was & ~remains).any():
            # A boy's X and Y stand out in a healthy pregnancy, and would distract.
            y = calls.after[domain].z_scores.get("chromosome", after).get("Y", after["ploidy"] * 0)
            clear = vanished & ~(y.abs() > 3).to_numpy()
            sizes = before["tumour_fraction"][clear if clear.any() else vanished]
            found["A false call vanishes"] = domain, sizes.idxmax()
        if (kept := study.is_case(domain) & remains).any():
            ranked = after["tumour_fraction"][kept].sort_values().index
            sample = ranked[len(ranked) // 2]
            condition = study.samples[domain].loc[sample, "condition"]
            found[f"A real finding survives ({condition})"] = domain, sample
    for domain in study.sources if calls is None else []:
        if (cases := study.is_case(domain)).any():
            return {"A patient among the controls": (domain, study.tables[domain].index[cases][0])}
    return found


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


def screened_domain(screening: Screening, domain: str) -> Exhibits:
    batch = screening.batches[domain]
    tables = batch.readouts()
    if "copy_number" in tables:
        yield Exhibit(
            f"Copy number: {domain}",
            "After correction, against the model's own controls. Trust it only where QC passed.",
            lambda: tables["copy_number"],
        )
    if "weights" in tables:
        yield Exhibit(
            f"Signature weights: {domain}",
            "Where verified is false, the batch's filter was not learned from controls.",
            lambda: tables["weights"],
        )
    if batch.qc is not None:
        yield Exhibit(
            f"QC: {domain}",
            "Each sample before correction, against those that the model was fitted on. A tumour "
            "is not a failure.",
            lambda: tables["qc"].drop(columns=["passed", "distance_limit", "mix_up_detectable"]),
        )
    if batch.qc is not None and len(batch.qc) > 2:
        yield Exhibit(
            f"Drift: {domain}",
            "Typical samples lie at a distance of 1, and at 0 toward another domain. A trend "
            "across runs means that the protocol is changing.",
            partial(scores.drift, batch.qc, colours_for(screening.model.domains)[domain]),
        )


def screened_patient(screening: Screening, domain: str, sample: str) -> Exhibits:
    model, batch = screening.model, screening.batches[domain]
    colour, calibration = colours_for(model.domains)[domain], model.calibration()
    if (calls := batch.calls) is not None:
        yield from _patient_calls(lambda: {"after": calls}, sample, colour, bool(calls.z_scores))
    elif batch.corrected is not None and model.reference in calibration.centre:
        centre, reach = (
            calibration.centre[model.reference],
            1.645 * calibration.spread[model.reference],
        )
        controls = pd.DataFrame({"low": centre - reach, "mean": centre, "high": centre + reach})
        before = model.preparation.prepare(batch.profiles.rows(batch.sheet.index == sample), sample)
        stages = {"before": before.iloc[0], "after": model.corrector(before, domain).iloc[0]}
        yield Exhibit(
            f"Profile of {sample}",
            "The grey band holds about nine in ten of the reference's controls.",
            partial(
                profiles.patient_profile,
                stages,
                controls,
                model.preparation.features,
                model.preparation.kind,
                colour,
            ),
        )


def _patient_calls(
    stages: Callable[[], dict[str, Calls]], sample: str, colour: str, has_panel: bool
) -> Exhibits:
    yield Exhibit(
        f"Genome of {sample}",
        "Each point is a stretch of the genome. Orange is gained, blue is lost, and grey has the "
        "normal two copies.",
        lambda: genome.genome_profile(stages(), sample),
    )
    if has_panel:
        yield Exhibit(
            f"Chromosomes of {sample} among the controls",
            "Healthy people stay inside the grey band. A bar beyond it is a gain or a loss. In a "
            "pregnancy with a boy, a low X and a high Y are normal.",
            lambda: genome.z_score_bars(stages(), sample, colour),
        )
    yield Exhibit(
        f"Tumour fraction of {sample}",
        "Inside the grey range a result is below detection.",
        lambda: genome.tumour_fraction_bars(stages(), sample, colour),
    )


def _is_called(summary: pd.DataFrame) -> np.ndarray:
    beyond = summary.get("chromosomes_beyond_3", pd.Series("", summary.index)) != ""
    return ((summary["result"] != "below detection") | beyond).to_numpy()


def _weights_among_controls(result: Result, domain: str, sample: str) -> pd.DataFrame:
    study = result.study
    reference, is_control = result.weights.loc[study.reference], study.is_control(study.reference)
    controls = band(reference[is_control] if is_control.any() else reference).add_prefix(
        "controls_"
    )
    return controls.assign(patient=result.weights.loc[domain, sample]).iloc[:, [3, 0, 1, 2]]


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
