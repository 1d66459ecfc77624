"""The content of an older model file, as today's format holds it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..correction.corrector import Corrector
from ..data.features import Features
from ..scoring.copy_number.bins import GenomeBins
from ..scoring.copy_number.panel import STATED_LIMIT
from ..scoring.copy_number.regions import Regions
from ..scoring.copy_number.sex import WHOLE_Y

Content = dict[str, Any]

NO_VERDICT = {
    "bias": "unchecked",
    "biology": "unchecked",
    "details": ["This model was saved by a release that kept no verdict. Fit again."],
    "doubts_pairs": False,
}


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
        calibration = content["calibration"]
        # It kept a limit of depth only for the domains that have a ruler.
        least_reads = calibration["qc_limits"].pop("least_reads", ())
        calibration["least_reads"] = dict(zip(calibration["qc_domains"], least_reads))
        for panel in calibration["panels"].values():
            panel["baseline"]["bias"]["grid"] = None
    return content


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
    features, build = Features(old["preparation"]["features"]), old["preparation"]["build"]
    panels = {
        domain: _panel(arrays, GenomeBins(features, build[0] if build else None))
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


def _panel(arrays: Content, grid: GenomeBins) -> Content:
    """Its panels learned no library bias, and had a detection limit of at least ichorCNA's."""
    centre, spread = np.where(grid.on_y, 0, arrays["bin_centre"][0]), arrays["bin_spread"][0]
    bias = {"patterns": np.empty((0, len(centre))), "spread": spread, "controls": 1.0}
    lowest, highest_healthy, highest = arrays["tumour_range"].tolist()
    return {
        "baseline": {"bias": bias, "centre": centre, "spread": spread},
        "norms": _norms(arrays, Regions(grid)),
        "detection_limit": max(highest_healthy, STATED_LIMIT),
        "control_range": [lowest, highest],
    }


def _norms(arrays: Content, regions: Regions) -> Content:
    centre, spread, counting, count = (
        arrays[f"region_{name}"] for name in ("centre", "spread", "counting", "count")
    )
    # A sex without controls gets no z-scores on X and Y, but needs a centre to be recognised.
    women, men = centre
    on_x, on_y = (regions.chromosome == name for name in "XY")
    women = np.where(np.isnan(women), np.select([on_x, on_y], [2 * men, 0], np.nan), women)
    men = np.where(
        np.isnan(men), np.select([on_x, on_y], [women / 2, women + WHOLE_Y], np.nan), men
    )
    return {
        "centre": np.array([women, men]),
        "spread": spread * np.sqrt(1 + 1 / count),
        "counting": counting * (1 + np.pi / 2 / arrays["bin_count"]),  # with its median's error
        "counted": np.minimum(counting / spread**2, 1),
        "degrees": count - 1,
    }


def _some(content: Content, *keys: str) -> Content:
    return {key: content[key] for key in keys}
