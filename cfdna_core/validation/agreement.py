"""What the replicate pairs, the repeats and the controls say of each option."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..data import screening, sheet
from ..evaluation.pairs import CALLS_ALIKE, SIDES
from ..numerics.agreement import FEWEST, bland_altman, passing_bablok, repeatability
from ..numerics.intervals import Estimate
from ..numerics.roc import wilson
from ..scoring.copy_number.z_scores import autosomal_chromosomes
from .bench import Bench, repeated
from .criteria import Measured
from .ways import BRIDGED, OLD

MEASURES = {
    "tumour_fraction": "Tumour fraction",
    "z_score": "z-score",
    "case_score": "Cancer score",
}
# Calls are made near 3 and 4. Far beyond, a score differs with each library's noise, and nobody
# acts on its size.
DECISION_RANGE = 5.0
NOT_REPORTED = ("old_ploidy", "new_ploidy", "old_has_tumour", "new_has_tumour", *CALLS_ALIKE)


def paired_values(bench: Bench, option: str, pairs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By measure: the `old` and `new` value and the `person`, of the pairs with both results."""
    pairs, found = with_both_results(bench, pairs), {}
    for measure in MEASURES:
        if len(columns := pairs.columns.intersection([f"{x}_{measure}" for x in SIDES])) == 2:
            found[measure] = pairs[[*columns, "person"]].set_axis([*SIDES, "person"], axis=1)
    if "tumour_fraction" in found:  # pairs of zeros would agree whatever the correction does
        has_tumour = pairs["old_has_tumour"] | pairs["new_has_tumour"]
        found["tumour_fraction"] = found["tumour_fraction"][has_tumour]
        # A tumour's z-scores start from its two-copy level, which two sound fits may place apart.
        pairs = pairs[~pairs["old_has_tumour"]]
    old, new = bench.scores[OLD].comparable_z, bench.scores[option].comparable_z
    if old is not None and new is not None:
        cells = {
            x: z.loc[pairs[f"{x}_sample"]].to_numpy().ravel() for x, z in zip(SIDES, (old, new))
        }
        found["z_score"] = pd.DataFrame(
            cells | {"person": pairs["person"].values.repeat(old.shape[1])}
        )
    return {measure: values.dropna() for measure, values in found.items()}


def within_range(measure: str, values: pd.DataFrame) -> pd.DataFrame:
    """The values whose differences count."""
    if measure == "tumour_fraction":
        return values
    return values[values[list(SIDES)].abs().min(axis=1) < DECISION_RANGE]


def figures(bench: Bench, option: str) -> Iterator[tuple[str, Measured]]:
    """Each figure of an option by its name, which for some is that of a criterion."""
    study, scores, domain = bench.study, bench.scores[option], bench.options[option].domain
    results = bench.results(scores).assign(person=bench.people(domain, scores.ids))
    if option != OLD:
        pairs = bench.pairs(option)
        for measure, values in paired_values(bench, option, pairs).items():
            yield from _agreement(measure, values)
        if {"old_positive", "new_positive"} <= set(pairs):
            yield from _calls(bench, option, pairs)
    if option == BRIDGED:
        yield "reportable", _share(results["reportable"], results, "sample")
    if "positive" in results:
        controls = results.loc[bench.ids(domain, bench.controls(domain))].query("reportable")
        yield "specificity", _share(~controls["positive"], controls, "control")
    if len(rows := repeated(study, domain)):
        rows = rows[bench.with_result(option, rows)]
        tables = {name: results[[name]] for name in MEASURES if name in results}
        if (z_scores := scores.comparable_z) is not None:
            tables["z_score"] = z_scores.where(z_scores.abs() < DECISION_RANGE)
        ids, specimens = bench.ids(domain, rows), study.column(domain, "specimen")[rows]
        for measure, table in tables.items():
            spread = repeatability(table.loc[ids], specimens)
            yield (
                f"{measure}_precision",
                Measured(spread, study.headcount(domain, rows), "specimen"),
            )


def pair_table(bench: Bench, pairs: pd.DataFrame) -> pd.DataFrame:
    """The paired results as the record lists them, with any doubt of each pair's labels."""
    table, doubts = pairs.drop(columns=list(NOT_REPORTED), errors="ignore"), _doubts(bench)
    own, _ = bench.study.pairs(bench.domain)
    table.insert(0, "specimen", bench.study.column(bench.domain, "specimen")[own])
    # A library without a result is unlike its twin for that reason.
    doubts[~(pairs["old_reportable"] & pairs["new_reportable"]).to_numpy(bool)] = ""
    return table.assign(suspect=doubts != "", why=doubts)


def _calls(bench: Bench, option: str, pairs: pd.DataFrame) -> Iterator[tuple[str, Measured]]:
    """A finding that the new protocol gives no result for is lost, like one that it misses."""
    pairs = pairs.assign(person=bench.people(bench.domain, pairs["new_sample"]))
    positives = pairs.query("old_reportable and old_positive")
    negatives = pairs.query("old_reportable and new_reportable and not old_positive")
    is_repeated = positives["new_reportable"] & ~positives["discordant"]
    yield "positive_agreement", _share(is_repeated, pairs, "positive pair")
    yield "negative_agreement", _share(~negatives["discordant"], pairs, "negative pair")

    old, new = bench.scores[OLD].copy_number, bench.scores[option].copy_number
    if old and new:
        both = positives[positives["new_reportable"]]
        shifts = new.log_ratios.loc[both["new_sample"]].set_axis(both["person"])
        shifts -= old.log_ratios.loc[both["old_sample"]].to_numpy()
        by_chromosome = shifts.T.groupby(old.bins["chromosome"].to_numpy()).mean().T
        yield "dosage_bias", _largest_shift(autosomal_chromosomes(by_chromosome))


def _largest_shift(shifts: pd.DataFrame) -> Measured:
    """From log2 ratios by person: the chromosome whose mean lies furthest from zero. Each pair's
    median is taken out, since two sound fits may place a tumour's two-copy level apart."""
    by_person = 2 ** shifts.sub(shifts.median(axis=1), axis=0).groupby(level=0).mean() - 1
    if len(by_person) < FEWEST:
        return Measured(Estimate(), len(by_person), "positive pair")
    worst = by_person[by_person.mean().abs().idxmax()].dropna()
    estimate = Estimate.about(worst.mean(), worst.sem(), len(worst) - 1)
    return Measured(estimate, len(worst), "positive pair")


def _agreement(measure: str, values: pd.DataFrame) -> Iterator[tuple[str, Measured]]:
    near = within_range(measure, values)
    differences = bland_altman((near["new"] - near["old"]).to_numpy(), near["person"].to_numpy())
    line = passing_bablok(
        values["old"].to_numpy(), values["new"].to_numpy(), values["person"].nunique()
    )
    estimates = {
        f"{measure}_bias": differences.bias,
        f"{measure}_lower": differences.lower,
        f"{measure}_upper": differences.upper,
        f"{measure}_slope": line.slope.plus(Estimate(-1, -1, -1)),
        f"{measure}_intercept": line.intercept,
    }
    if measure == "z_score":
        estimates["z_agreement"] = differences.reach
    unit = "tumour pair" if measure == "tumour_fraction" else "pair"
    for name, estimate in estimates.items():
        yield name, Measured(estimate, near["person"].nunique(), unit)


def _share(hits: pd.Series, rows: pd.DataFrame, unit: str) -> Measured:
    """`hits` are of some of these rows. A `person` with several counts once, by her share."""
    by_person = hits.groupby(rows["person"]).mean().dropna()
    if by_person.empty:
        return Measured(Estimate(), 0, unit)
    interval = wilson(round(by_person.sum()), len(by_person)) | {"value": by_person.mean()}
    return Measured(Estimate(**interval), len(by_person), unit)


def with_both_results(bench: Bench, pairs: pd.DataFrame) -> pd.DataFrame:
    pairs = pairs[pairs["old_reportable"] & pairs["new_reportable"]]
    return pairs.assign(person=bench.people(bench.domain, pairs["new_sample"]))


def _doubts(bench: Bench) -> np.ndarray:
    """Why each pair's labels look wrong, or "". Screening has compared the profiles."""
    model, (own, theirs) = bench.model, bench.study.pairs(bench.domain)
    odd = {
        (each.domain, each.row): each.reason
        for each in model.trial.screening.set_aside
        if each.code in (screening.PAIR, screening.MIX_UP)
    }
    new, old = (
        sheet.sexes(model.study.column(name, "sex"))[rows]
        for name, rows in ((bench.domain, own), (model.reference, theirs))
    )
    sexes = np.where((new != old) & (new != "") & (old != ""), "the sheet gives it two sexes", "")
    return np.array(
        [
            odd.get((bench.domain, mine)) or odd.get((model.reference, twin)) or sex
            for mine, twin, sex in zip(own, theirs, sexes)
        ],
        object,
    )
