"""The content of a model file of format 1, as today's format holds it."""

from __future__ import annotations

from typing import Any

Content = dict[str, Any]


def model_from_format_1(old: Content) -> Content:
    names = {side: {"names": old["preparation"][side]} for side in ("inputs", "features")}
    lens = {
        "preparation": old["preparation"] | names,
        "fitted": old["fitted_features"],
        "floor": old["floor"],
    }
    corrector = _some(old, "method", "centres", "sex_factors", "uncorrected")
    panels = {domain: _panel(arrays) for domain, arrays in old["calibration"]["panels"].items()}
    return {
        "description": _some(old, "reference", "settings", "reason", "control", "unverified"),
        "corrector": corrector
        | {"lens": lens, "fitted": _some(old, "corrections", "shared", "notes")},
        "calibration": old["calibration"] | {"panels": panels, "is_anonymous": False},
    }


def _panel(arrays: Content) -> Content:
    def under(prefix: str) -> Content:
        return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

    return {
        "baseline": under("bin_"),
        "norms": under("region_"),
        "tumour_range": arrays["tumour_range"].tolist(),
    }


def _some(content: Content, *keys: str) -> Content:
    return {key: content[key] for key in keys}
