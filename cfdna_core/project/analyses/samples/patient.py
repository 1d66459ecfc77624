"""One patient's exhibits, and which patients tell a study's story."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from .... import plots
from ....data.study import Study
from ....errors import counted
from ....scoring.copy_number.calls import row_of
from ....scoring.copy_number.regions import Z_LIMIT
from ....scoring.scores import Scores
from ...analysis import Exhibit, Exhibits
from ...result import Result
from .lines import result_table
from .tables import Everybody

MOST_FEATURES = 5  # of each stage: a glance, since the downloads have all


def along_genome(result: Result, found: Everybody | None, domain: str, sample: str) -> Exhibits:
    """Until everybody is called, this patient is called alone."""
    scores = cache(lambda: found.readouts[domain] if found else result.patient(domain, sample))
    is_pregnant, colour = sample in result.pregnancies(domain), result.colours[domain]
    yield Exhibit("result", f"Result of {sample}", "", lambda: result_table(scores(), sample))
    yield Exhibit(
        "genome",
        f"Genome of {sample}",
        "Each point is a stretch of the genome: orange is gained, blue is lost, and grey has the "
        "normal two copies. A triangle marks a focal event.",
        lambda: plots.genome.genome_profile(scores(), sample),
    )
    if result.model.panel(domain) is not None:
        boy = " With a boy, a low X and a high Y are normal." if is_pregnant else ""
        yield Exhibit(
            "chromosomes",
            f"Chromosomes of {sample} among the controls",
            f"Healthy people stay inside the grey band. A bar beyond it is a gain or a loss.{boy}",
            lambda: plots.genome.z_score_bars(scores(), sample, colour),
        )
    if not is_pregnant:
        yield Exhibit(
            "tumour_fraction",
            f"Tumour fraction of {sample}",
            "Inside the grey range a result is below detection.",
            lambda: plots.genome.tumour_fraction_bars(scores(), sample, colour),
        )


def among_features(result: Result, found: Everybody | None, domain: str, sample: str) -> Exhibits:
    """For the kinds that have no copy number."""
    model, scores = result.model, cache(partial(result.patient, domain, sample))
    yield Exhibit("result", f"Result of {sample}", "", lambda: result_table(scores(), sample))
    if domain in model.description.unverified:
        return
    if model.reference in model.calibration.centre:
        features = model.preparation.features
        short = " Tumours raise the short lengths." if features.lengths is not None else ""
        yield Exhibit(
            "profile",
            f"Profile of {sample}",
            f"How far the patient lies from the controls at each {features.noun}. What leaves the "
            f"grey band is the patient's own, unless the protocol's bias is still in.{short}",
            partial(_profile, result, domain, sample),
        )
    if domain in model.calibration.centre:
        yield Exhibit(
            "furthest",
            f"Where {sample} lies furthest from the controls",
            "Z-scores of the features that stand out most, at each stage.",
            lambda: _furthest_features(scores()),
        )


def examples(result: Result, found: Everybody) -> dict[str, Exhibits]:
    shown: dict[str, Exhibits] = {}
    for heading, (domain, sample) in _telling_patients(result.study, found.readouts).items():
        scores = found.readouts[domain]
        # A trisomy is too small a change to see along the genome.
        is_prenatal = sample in result.pregnancies(domain) and scores.dosage is not None
        outcome, figure, *others = (
            exhibit
            for exhibit in along_genome(result, found, domain, sample)
            if not (is_prenatal and exhibit.key == "genome")
        )
        condition = result.study.samples[domain].loc[sample, "condition"]
        before, after = (_in_short(each, sample) for each in scores.stages.values())
        story = (
            f"Labelled {condition}, and measured on {domain}. Before correction: {before}. "
            f"After: {after}. {figure.caption}"
        )
        shown[heading] = [outcome, replace(figure, caption=story), *others]
    return shown


def _profile(result: Result, domain: str, sample: str) -> Any:
    """A domain without controls of its own is shown against the reference's."""
    model, score = result.model, replace(result.score, before=True)
    if domain not in model.calibration.centre:
        lent = score.models.then(lambda own, _: own.on_old_controls(domain, own.corrector))
        score = replace(score, models=lent)
    row = row_of(result.study.tables[domain].index, sample)
    stages = score(domain, [row], only="z_scores").stages
    z_scores = {stage: each.feature_z for stage, each in stages.items()}
    rows = {stage: table.iloc[0] for stage, table in z_scores.items() if table is not None}
    return plots.profiles.patient_profile(rows, model.preparation.features, result.colours[domain])


def _furthest_features(scores: Scores) -> pd.DataFrame:
    """One sample's z-scores, in the features where they are largest at any stage."""
    names = {"before": "z_before_correction", "after": "z_after_correction", "only": "z"}
    stages = {names[stage]: each.z_scores for stage, each in scores.stages.items()}
    table = pd.concat(stages).droplevel(1).T
    largest = [table[name].abs().nlargest(MOST_FEATURES).index for name in reversed(table.columns)]
    return table.loc[largest[0].append(largest[1:]).unique()].round(1).rename_axis("feature")


def _in_short(scores: Scores, sample: str) -> str:
    summary = scores.summary.loc[sample]
    first, *others = summary.get("finding", summary["result"]).split("; ")
    return f"{first}, and {counted(len(others), 'other change')}" if others else first


def _telling_patients(study: Study, readouts: dict[str, Scores]) -> dict[str, tuple[str, str]]:
    """Two patients for a demonstration, by what they show: the control whose false call was
    largest and vanishes, and a middling tumour that stays."""
    found = {}
    for domain, after in reversed(readouts.items()):
        if (before := after.before) is None:
            continue
        was, remains = before.has_finding(), after.has_finding()
        if study.has_conditions and (vanished := study.is_control(domain) & was & ~remains).any():
            # A boy's X and Y stand out in a healthy pregnancy, and would distract.
            y = after.dosage.z.get("Y", 0) if after.dosage else 0
            clear = vanished & ~(np.abs(np.asarray(y)) > Z_LIMIT)
            sizes = before.summary["tumour_fraction"][clear if clear.any() else vanished]
            found["A false call vanishes"] = domain, sizes.idxmax()
        if (kept := study.is_case(domain) & remains).any():
            ranked = after.summary["tumour_fraction"][kept].sort_values().index
            sample = ranked[len(ranked) // 2]
            condition = study.samples[domain].loc[sample, "condition"]
            found[f"A real finding survives ({condition})"] = domain, sample
    return found
