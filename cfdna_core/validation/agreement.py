"""What the replicate pairs, the repeats and the controls say of each option."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..data import screening, sheet
from ..numerics.agreement import bland_altman, passing_bablok, repeatability
from ..numerics.intervals import Estimate
from ..numerics.roc import wilson
from .bench import Bench
from .criteria import Measured
from .options import BRIDGED, OLD

MEASURES = {
    "tumour_fraction": "Tumour fraction",
    "z_score": "z-score",
    "case_score": "Cancer score",
}
# Calls are made near 3 and 4. Far beyond, a z-score differs with each library's noise, and nobody
# acts on its size.
DECISION_RANGE = 5.0
SIDES = ("old", "new")


def paired_values(bench: Bench, option: str) -> dict[str, pd.DataFrame]:
    """By measure: the `old` and `new` value and the `person`, of the pairs with both results."""
    own, theirs = _reportable_pairs(bench, option)
    old, new = bench.scored[OLD], bench.scored[option]
    people, found = bench.model.study.people[bench.domain][own], {}
    for measure in MEASURES:
        if measure in old.results and measure in new.results:
            values = old.results[measure][theirs].to_numpy(), new.results[measure][own].to_numpy()
            found[measure] = pd.DataFrame(dict(zip(SIDES, values), person=people))
    if "tumour_fraction" in found:  # pairs of zeros would agree whatever the correction does
        has_tumour = (
            old.results["has_tumour"][theirs].to_numpy() | new.results["has_tumour"][own].to_numpy()
        )
        found["tumour_fraction"] = found["tumour_fraction"][has_tumour]
    if old.z_scores is not None and new.z_scores is not None:
        cells = (
            old.z_scores.loc[theirs].to_numpy().ravel(),
            new.z_scores.loc[own].to_numpy().ravel(),
        )
        found["z_score"] = pd.DataFrame(
            dict(zip(SIDES, cells), person=people.repeat(old.z_scores.shape[1]))
        )
    return {measure: values.dropna() for measure, values in found.items()}


def within_range(measure: str, values: pd.DataFrame) -> pd.DataFrame:
    """The values whose differences count."""
    if measure != "z_score":
        return values
    return values[values[list(SIDES)].abs().min(axis=1) < DECISION_RANGE]


def figures(bench: Bench, option: str) -> Iterator[tuple[str, Measured]]:
    """Each figure of an option by its name, which for some is that of a criterion."""
    study, scored, domain = bench.model.study, bench.scored[option], bench.options[option].domain
    results, people = scored.results, study.people[domain]
    if option != OLD:
        for measure, values in paired_values(bench, option).items():
            yield from _agreement(measure, values)
        if "positive" in results and "positive" in bench.scored[OLD].results:
            own, theirs = _reportable_pairs(bench, option)
            old, new = (
                bench.scored[OLD].results["positive"][theirs].to_numpy(),
                results["positive"][own],
            )
            yield "positive_agreement", _share(new[old], people, "positive pair")
            yield "negative_agreement", _share(~new[~old], people, "negative pair")
    if option == BRIDGED:
        yield "reportable", _share(results["reportable"], people, "sample")
    if "positive" in results:
        controls = results.loc[bench.controls(domain)]
        yield (
            "specificity",
            _share(~controls["positive"][controls["reportable"]], people, "control"),
        )
    if len(rows := bench.repeated(domain)):
        rows = rows[results["reportable"][rows]]
        tables = {name: results[[name]] for name in MEASURES if name in results}
        if scored.z_scores is not None:
            tables["z_score"] = scored.z_scores.where(scored.z_scores.abs() < DECISION_RANGE)
        for measure, table in tables.items():
            spread = repeatability(table.loc[rows], study.column(domain, "specimen")[rows])
            yield (
                f"{measure}_precision",
                Measured(spread, study.headcount(domain, rows), "specimen"),
            )


def pair_table(bench: Bench) -> pd.DataFrame:
    """A row per pair: each side's result, whether the calls differ, and any doubt of its labels."""
    study, (own, theirs) = bench.model.study, bench.pairs
    table = pd.DataFrame({"specimen": study.column(bench.domain, "specimen")[own]})
    z_scores = []
    for side, option, rows in zip(SIDES, (OLD, BRIDGED), (theirs, own)):
        scored, ids = bench.scored[option], study.tables[bench.options[option].domain].index
        results = scored.results.loc[rows].drop(columns="has_tumour", errors="ignore")
        table[f"{side}_sample"] = ids[rows]
        table = table.join(results.reset_index(drop=True).add_prefix(f"{side}_"))
        if scored.z_scores is not None:
            z_scores.append(scored.z_scores.loc[rows].reset_index(drop=True))
            table[f"{side}_largest_z"] = z_scores[-1].abs().max(axis=1)
    if len(z_scores) == len(SIDES):
        table["rms_z_difference"] = np.sqrt(((z_scores[1] - z_scores[0]) ** 2).mean(axis=1))
    calls = table.reindex(columns=["old_positive", "new_positive"], fill_value=False)
    table["discordant"] = (
        calls["old_positive"].ne(calls["new_positive"])
        & table["old_reportable"]
        & table["new_reportable"]
    )
    doubts = _doubts(bench)
    return table.assign(suspect=doubts != "", why=doubts)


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


def _share(hits: pd.Series, people: np.ndarray, unit: str) -> Measured:
    """`hits` are by position. A person with several samples counts once, by her share of them."""
    by_person = hits.groupby(people[hits.index]).mean()
    if by_person.empty:
        return Measured(Estimate(), 0, unit)
    interval = wilson(round(by_person.sum()), len(by_person)) | {"value": by_person.mean()}
    return Measured(Estimate(**interval), len(by_person), unit)


def _reportable_pairs(bench: Bench, option: str) -> tuple[np.ndarray, np.ndarray]:
    own, theirs = bench.pairs
    old, new = (bench.scored[name].results["reportable"] for name in (OLD, option))
    both = old[theirs].to_numpy(bool) & new[own].to_numpy(bool)
    return own[both], theirs[both]


def _doubts(bench: Bench) -> np.ndarray:
    """Why each pair's labels look wrong, or "". Screening has compared the profiles."""
    model, (own, theirs) = bench.model, bench.pairs
    odd = {
        (each.domain, each.row): each.reason
        for each in model.fits.screening.set_aside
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
