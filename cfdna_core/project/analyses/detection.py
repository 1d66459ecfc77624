"""Whether correction helps a classifier to find cancer, with all kinds together and each alone."""

from __future__ import annotations

from functools import partial

import pandas as pd

from ... import plots
from ...data.study import Study
from ...errors import InputError
from ...evaluation.detection.participants import BOTH_DOMAINS, ONE_DOMAIN, TRANSFER
from ...evaluation.detection.trials import INTERVAL, KEYS, Detection, available_schemes, detect
from ...io.schema import schema_of
from ...progress import Report
from ...scoring.scores import Tables
from ..analysis import Analysis, Exhibit, Exhibits
from ..result import StudyResult

Results = dict[str, StudyResult]

ABOUT = {
    "detection_metrics": "AUROC within domains; and pooled AUROC, AUPR, MCC and sensitivity.",
    "detection_by_domain": "The same within each domain.",
    "detection_false_positives": "Controls that the reference's detector calls positive.",
    "detection_scores": "Every sample's held-out score.",
}
SCHEMES = {
    ONE_DOMAIN: "The detector learns from one domain's cases and from every domain's controls.",
    BOTH_DOMAINS: "The detector learns from the cases and controls of every domain.",
    TRANSFER: "The detector learns from the reference alone, and is tested on the other domains.",
}


def suits(results: Results) -> bool:
    try:
        return bool(available_schemes(_studies(results)))
    except InputError:
        return False


def run(results: Results, progress: Report) -> Detection:
    refits = {label: result.model.recipe.refit for label, result in results.items()}
    at_once = all(result.model.recipe.method.is_thread_safe for result in results.values())
    return detect(_studies(results), refits, at_once=at_once)


def _studies(results: Results) -> dict[str, Study]:
    return {label: result.model.screened for label, result in results.items()}


def tables(results: Results, found: Detection) -> Tables:
    return dict(zip(ABOUT, (found.metrics, found.by_domain, found.false_positives, found.scores)))


def exhibits(results: Results, found: Detection) -> Exhibits:
    first = next(iter(results.values()))
    kinds = first.study.preparation.kind.description if len(results) == 1 else found.kinds[0]
    notes = " ".join(found.notes)
    if (headline := found.headline) is not None:
        yield Exhibit(
            "roc_within",
            f"AUROC within domains: {_interval(headline)}",
            f"By the {headline['classifier']}, on {headline['treatment']} profiles. Each case is "
            "ranked among her own domain's controls, by a fit that never saw her, so recognising a "
            f"protocol earns nothing. Brackets hold 95% intervals. {notes}",
            partial(plots.detection.roc_by_condition, found),
        )
    elif len(first.study.domains) > 1:
        yield Exhibit(
            "roc_within",
            "No figure within domains",
            f"The pooled curves below reward recognising the protocol. {notes}",
            first.study.cross_table,
        )
    for scheme in found.schemes:
        yield Exhibit(
            f"roc/{scheme}",
            f"Pooled ROC curves: {scheme}",
            f"{SCHEMES[scheme]} Each panel is a classifier, tested on samples that neither it nor "
            "the correction saw. Nearer the top left is better. Where the domains differ in their "
            "share of cases, these curves flatter.",
            partial(plots.detection.roc_curves, found, scheme, kinds),
        )
    if len(results) > 1:
        yield Exhibit(
            "roc_by_kind",
            "All kinds together, and each alone",
            "Whether the kinds add to one another.",
            partial(plots.detection.roc_curves_by_kind, found),
        )
    if len(found.false_positives):
        yield Exhibit(
            "false_positives",
            "Controls that the old detector calls positive",
            "A detector trained on the reference alone meets the other domains' controls. "
            "Lower is better. The cancer score also learns each domain's controls.",
            partial(plots.detection.false_positives, found, first.colours, kinds),
        )
    yield Exhibit(
        "detection_metrics",
        "Detection scores",
        f"With 95% intervals. All but the AUROC within domains are pooled. {notes}",
        partial(_intervals, found.metrics),
    )


def _interval(row: pd.Series) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(*row[INTERVAL])


def _intervals(table: pd.DataFrame) -> pd.DataFrame:
    text = [_interval(row) for _, row in table.iterrows()]
    keys = [key for key in KEYS if key != "kinds" or table[key].nunique() > 1]
    cells = table.assign(text=text).pivot_table("text", keys, "metric", "first", sort=False)
    return cells.fillna("").rename_axis(columns=None)


DETECTION = Analysis(
    "detection",
    "Cancer detection",
    run,
    suits,
    tables,
    ABOUT,
    exhibits,
    schema=schema_of(Detection),
    id_columns=("sample_id",),
    all_kinds=True,
    tab="Detection",
    slide="Finding cancer",
    methods="Logistic regression, a random forest, a support vector machine and any cancer score "
    "were cross-validated in five folds, with any correction refitted in each. "
    "The AUROC within domains ranks each case among its own domain's controls; its bootstrap "
    "interval is widened by a factor of √2 for the folds' shared training.",
)
