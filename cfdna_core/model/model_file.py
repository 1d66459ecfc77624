"""The saved model: what is in it, and how it is read back. docs/files.md describes the format."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..data.features import Features
from ..data.kinds import KINDS
from ..data.lens import Lens
from ..data.preparation import Preparation
from ..errors import InputError
from ..io.container import pack, unpacked
from ..methods import METHODS
from ..methods.base import Fitted
from ..version import __version__
from .calibration import Calibration
from .corrector import Corrector

FORMAT, VERSION = "cfDNA Bridge model", 1
DESCRIPTION = ("reference", "settings", "reason", "control", "unverified")


def write(corrector: Corrector, calibration: Calibration, description: dict[str, Any]) -> bytes:
    lens, fitted, preparation = corrector.lens, corrector.fitted, corrector.lens.preparation
    content = {
        "written_by": __version__,
        "method": corrector.method.name,
        **description,
        "preparation": {
            "kind": preparation.kind.name,
            "inputs": preparation.inputs.names,
            "features": preparation.features.names,
            "dropped": preparation.dropped,
            "build": preparation.build,
            "smooth": preparation.smooth,
            "merged_into": preparation.merged_into,
            "gc": preparation.gc,
            "gc_always": preparation.gc_always,
            "optional_head": preparation.optional_head,
        },
        "fitted_features": lens.fitted,
        "floor": lens.floor,
        "centres": corrector.centres,
        "corrections": fitted.corrections,
        "shared": fitted.shared,
        "sex_factors": corrector.sex_factors,
        "uncorrected": corrector.uncorrected,
        "notes": fitted.notes,
        "calibration": vars(calibration),
    }
    return pack(FORMAT, VERSION, content)


def read(data: bytes, name: str) -> tuple[Corrector, Calibration, dict[str, Any]]:
    with unpacked(data, name, FORMAT, VERSION) as content:
        if content["method"] not in METHODS:
            raise InputError(
                f"'{name}' uses the method '{content['method']}', which this cfDNA Bridge lacks. "
                "Upgrade cfDNA Bridge."
            )
        saved = content["preparation"]
        parsed = {
            "kind": KINDS[saved["kind"]],
            "inputs": Features(saved["inputs"]),
            "features": Features(saved["features"]),
            "build": tuple(saved["build"]) if saved["build"] else None,
        }
        corrector = Corrector(
            METHODS[content["method"]],
            Lens(Preparation(**saved | parsed), content["fitted_features"], content["floor"]),
            Fitted(content["corrections"], content["shared"], notes=tuple(content["notes"])),
            content["centres"],
            content["sex_factors"],
            content["uncorrected"],
        )
        _require_working(corrector)
        description = {key: content[key] for key in DESCRIPTION}
        description["unverified"] = tuple(description["unverified"])
        return corrector, Calibration(**content["calibration"]), description


def _require_working(corrector: Corrector) -> None:
    """Correct each domain's centre, so that parts that do not fit together show at once."""
    names = corrector.lens.preparation.features.names
    for domain, centre in corrector.centres.items():
        if not np.isfinite(corrector(pd.DataFrame([centre], columns=names), domain)).all(axis=None):
            raise ValueError("The correction is not finite.")
