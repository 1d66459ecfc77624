"""One patient's exhibits, and which patients tell a study's story."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from .... import plots
from ....data.study import Study
from ....scoring.copy_number.calls import row_of
from ....scoring.scores import Scores
from ...analysis import Exhibit, Exhibits
from ...result import Result
from . import lines
from .lines import in_short
from .tables import Everybody

HEADINGS = {"before": "before_correction", "after": "after_correction", "only": "finding"}
MOST_FEATURES = 5  # of each stage: a glance, since the downloads have all


def exhibits(result: Result, found: Everybody | None, domain: str, sample: str) -> Exhibits:
    """Until everybody is scored, this patient is scored alone."""
    scores = found.readouts[domain] if found else result.patient(domain, sample)
    rows = {
        stage: lines.shown_results(each, [sample]).iloc[0] for stage, each in scores.stages.items()
    }
    columns = {HEADINGS[stage]: lines.result_lines(row) for stage, row in rows.items()}
    table = pd.DataFrame(columns).fillna("").rename_axis("item")
    yield Exhibit("result", f"Result of {sample}", "", table.copy)
    if scores.copy_number:
        yield from _along_genome(scores, rows, sample, result.colours[domain])
    elif not any(row["failed"] for row in rows.values()):
        yield from _among_features(result, scores, domain, sample)


def _along_genome(scores: Scores, rows: dict[str, pd.Series], sample: str, colour: str) -> Exhibits:
    names = {stage: plots.theme.stage_title(stage) for stage in rows}
    titles = [f"<b>{names[stage]}:</b> {lines.headline(row)}" for stage, row in rows.items()]
    stages = scores.stages.values()
    calls = [each.copy_number.of(sample) for each in stages if each.copy_number]
    yield Exhibit(
        "genome",
        f"Genome of {sample}",
        lines.GENOME_CAPTION,
        partial(plots.genome.genome_profile, dict(zip(titles, calls))),
    )
    if any(each.failed.item() for each in calls):
        return
    if scores.dosage:
        yield Exhibit(
            "chromosomes",
            f"Chromosomes of {sample} among the controls",
            lines.CHROMOSOMES_CAPTION,
            partial(plots.genome.z_score_bars, dict(zip(titles, stages)), sample),
        )
    if scores.stated is not None and not scores.stated["is_pregnant"][sample]:
        yield Exhibit(
            "tumour_fraction",
            f"Tumour fraction of {sample}",
            "With its 95% interval. At 0, no tumour is called. From the detection limit, "
            f"{lines.LIMIT_MEANS}.",
            partial(plots.genome.tumour_fractions, dict(zip(names.values(), calls)), colour),
        )


def _among_features(result: Result, scores: Scores, domain: str, sample: str) -> Exhibits:
    model = result.model
    if domain in model.description.unverified:
        return
    if model.reference in model.calibration.centre:
        yield Exhibit(
            "profile",
            f"Profile of {sample}",
            lines.profile_caption(model.preparation.features),
            partial(_profile, result, domain, sample),
        )
    if domain in model.calibration.centre:
        yield Exhibit(
            "furthest",
            f"Where {sample} lies furthest from the controls",
            "Z-scores of the features that stand out most, at each stage.",
            partial(_furthest_features, scores, sample),
        )


def examples(result: Result, found: Everybody) -> dict[str, Exhibits]:
    shown: dict[str, Exhibits] = {}
    for heading, (domain, sample) in _telling_patients(result.study, found.readouts).items():
        own = {each.key: each for each in exhibits(result, found, domain, sample)}
        if "chromosomes" in own and "tumour_fraction" not in own:
            del own["genome"]  # a trisomy is too small a change to see along it
        outcome, figure, *others = own.values()
        condition = result.study.samples[domain].loc[sample, "condition"]
        stages = found.readouts[domain].stages.values()
        before, after = (in_short(each.findings.at[sample, "finding"]) for each in stages)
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


def _furthest_features(scores: Scores, sample: str) -> pd.DataFrame:
    """The z-scores in the features where they are largest at any stage."""
    names = {"before": "z_before_correction", "after": "z_after_correction", "only": "z"}
    stages = {names[stage]: each.z_scores for stage, each in scores.stages.items()}
    table = pd.concat(stages).xs(sample, level=1).T
    largest = [table[name].abs().nlargest(MOST_FEATURES).index for name in reversed(table.columns)]
    return table.loc[largest[0].append(largest[1:]).unique()].round(1).rename_axis("feature")


def _telling_patients(study: Study, readouts: dict[str, Scores]) -> dict[str, tuple[str, str]]:
    """Two patients for a demonstration, by what they show: the control whose false call was
    largest and vanishes, and a middling tumour that stays."""
    found = {}
    for domain, after in reversed(readouts.items()):
        if (before := after.before) is None:
            continue
        was, remains = before.has_finding(), after.has_finding()
        if study.has_conditions and (vanished := study.is_control(domain) & was & ~remains).any():
            sample = before.summary["tumour_fraction"][vanished].idxmax()
            found["A false call vanishes"] = domain, sample
        if (kept := study.is_case(domain) & remains).any():
            ranked = after.summary["tumour_fraction"][kept].sort_values().index
            sample = ranked[len(ranked) // 2]
            condition = study.samples[domain].loc[sample, "condition"]
            found[f"A real finding survives ({condition})"] = domain, sample
    return found
