"""The content of an older model file, as today's format holds it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..correction.corrector import Corrector
from ..data.features import Features
from ..numerics.robust import median
from ..scoring.copy_number.baseline import is_steady
from ..scoring.copy_number.bins import GenomeBins
from ..scoring.copy_number.panel import CAUTIOUS_SCATTER
from ..scoring.copy_number.regions import Regions
from ..scoring.copy_number.sex import SexLine

Content = dict[str, Any]

NO_VERDICT = {
    "bias": "unchecked",
    "biology": "unchecked",
    "details": ["This model was saved by a release that kept no verdict. Fit again."],
    "doubts_pairs": False,
}
NO_FIGURES: Content = {"removed": [], "kept": [], "confidence": 0.9}
OLD_PANEL = (
    "This model's panel is from an earlier release, which did not keep how much its controls "
    "differ in noise. Cautious defaults stand in, and raise the detection limit. Fit again to "
    "lower it."
)


class ClippingCorrector(Corrector):
    """That of format 1, which cuts a value that a method overshoots to zero."""

    def _kept_positive(self, moved: np.ndarray, values: np.ndarray, domain: str) -> np.ndarray:
        return moved


def current_model(content: Content) -> Content:
    if content["format_version"] == 1:
        content = _from_format_1(content)
    if content["format_version"] == 2:
        description, corrector = content["description"], content["corrector"]
        description["by_domain"] = description["findings"] or {
            domain: NO_VERDICT | {"is_corrected": domain not in corrector["uncorrected"]}
            for domain in corrector["centres"]
            if domain != description["reference"]
        }
        for row in description["by_domain"].values():
            row |= NO_FIGURES
        corrector["lens"]["preparation"]["counting"] = None
        calibration = content["calibration"]
        calibration |= {"cancer_score": None, "older_score": calibration.pop("case_score")}
        # It kept a limit of depth only for the domains that have a ruler.
        least_reads = calibration["qc_limits"].pop("least_reads", ())
        calibration["least_reads"] = dict(zip(calibration["qc_domains"], least_reads))
        panels = calibration["panels"]
        description["cautions"] = [OLD_PANEL] if panels else []
        for domain, panel in panels.items():
            panels[domain] = _current_panel(panel, _grid(corrector["lens"]["preparation"]))
    return content


def older_score(saved: Content, weights: pd.DataFrame) -> pd.DataFrame:
    """Up to format 2, the cancer score was a logistic regression on the signatures' weights."""
    log_odds = weights @ saved["coefficients"] + saved["intercept"]
    return (0.5 + 0.5 * np.tanh(log_odds / 2)).to_frame("case_score")


def corrector_marks(corrector: Corrector) -> Content:
    """What else to save of a corrector, so that an old one goes on correcting as it did."""
    return {"stays_positive": False} if isinstance(corrector, ClippingCorrector) else {}


def as_marked(corrector: Corrector, content: Content) -> Corrector:
    is_current = content.get("stays_positive", True)
    return corrector if is_current else ClippingCorrector(**vars(corrector))


def _from_format_1(old: Content) -> Content:
    names = {side: {"names": old["preparation"][side]} for side in ("inputs", "features")}
    lens = {
        "preparation": old["preparation"] | names,
        "fitted": old["fitted_features"],
        "floor": old["floor"],
    }
    corrector = _some(old, "method", "centres", "sex_factors", "uncorrected") | {
        "stays_positive": False,
        "linked": [],
    }
    panels = {
        domain: _panel(arrays, _grid(lens["preparation"]))
        for domain, arrays in old["calibration"]["panels"].items()
    }
    description = _some(old, "reference", "settings", "reason", "unverified") | {
        "control": [old["control"]]
    }
    return {
        "format_version": 2,
        "description": description
        | {"assumed": [], "pregnancies": False, "findings": None, "criteria": None, "extends": []},
        "corrector": corrector
        | {"lens": lens, "fitted": _some(old, "corrections", "shared", "notes")},
        "calibration": old["calibration"] | {"panels": panels, "steady_domains": []},
    }


def _grid(preparation: Content) -> GenomeBins:
    inputs, names = (preparation[side]["names"] for side in ("inputs", "features"))
    build = preparation["build"][0] if preparation["build"] else None
    return GenomeBins(Features(names), build, preparation["smooth"], len(inputs) / len(names))


def _current_panel(old: Content, grid: GenomeBins) -> Content:
    """From format 2, whose norms had a row for women and one for men."""
    regions, baseline, norms = Regions(grid), old["baseline"], old["norms"]
    arms, (women, men) = regions.autosomal & regions.is_arm, norms["centre"]
    counted = norms["counting"][0] * regions.over_bins(np.nan_to_num(np.exp(baseline["centre"])))
    # Its variances were not drawn toward each other, so a small one may be luck.
    excess = np.fmax(*norms["spread"] ** 2 * (1 - norms["counted"]))
    background, whole = regions.of(women, "Y"), regions.of(men - women, "Y")
    spreads = regions.of(norms["spread"], "Y") / [1, whole]
    line = zip(vars(SexLine()).items(), (background, whole, *spreads))
    shift = np.log(np.where(grid.on_y, 1, women[regions.is_arm][grid.arm_numbers]))
    least_spread = median(baseline["spread"]) / np.sqrt(grid.fill)
    spread = np.maximum(baseline["spread"], least_spread * (grid.fill < 1))
    centre = baseline["centre"] + np.nan_to_num(shift)
    # Without patterns of library bias, the widest spreads are only those of extreme GC.
    if len(baseline["bias"]["patterns"]):
        is_kept = is_steady(spread, np.fmin(np.exp(centre), grid.fill), grid) | grid.on_y
        centre, spread = np.where(is_kept, [centre, spread], np.nan)
    return {
        "baseline": {
            "bias": baseline["bias"] | {"grid": None},
            "centre": centre,
            "spread": spread,
        },
        "norms": {
            "excess": np.fmax(excess, median(excess[arms])),
            "noise": float(np.sqrt(median(counted[arms])) * grid.smoothing),
            "strength": 1.0,
            "scatter": CAUTIOUS_SCATTER,
            "controls": float(median(norms["degrees"][0, arms])) + 1,
        },
        "sex_line": {name: float(x) if np.isfinite(x) else usual for (name, usual), x in line},
    }


def _panel(arrays: Content, grid: GenomeBins) -> Content:
    """Those of format 1 learned no library bias."""
    centre, spread = np.where(grid.on_y, 0, arrays["bin_centre"][0]), arrays["bin_spread"][0]
    bias = {"patterns": np.empty((0, len(centre))), "spread": spread, "controls": 1.0}
    return {
        "baseline": {"bias": bias, "centre": centre, "spread": spread},
        "norms": _norms(arrays, Regions(grid)),
    }


def _norms(arrays: Content, regions: Regions) -> Content:
    centre, spread, counting, count = (
        arrays[f"region_{name}"] for name in ("centre", "spread", "counting", "count")
    )
    # A sex without controls has no centre of its own.
    women, men = centre
    on_x, on_y = (regions.chromosome == name for name in "XY")
    women = np.where(np.isnan(women), np.select([on_x, on_y], [2 * men, 0], np.nan), women)

    return {
        "centre": np.array([women, men]),
        "spread": spread * np.sqrt(1 + 1 / count),
        "counting": counting * (1 + np.pi / 2 / arrays["bin_count"]),  # with its median's error
        "counted": np.minimum(counting / spread**2, 1),
        "degrees": count - 1,
    }


def _some(content: Content, *keys: str) -> Content:
    return {key: content[key] for key in keys}
