"""The saved model: what is in it, and how it is read back. docs/files.md describes the format."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..compat.model_format_1 import model_from_format_1
from ..correction.corrector import Corrector
from ..data.features import Features
from ..data.kinds import KINDS
from ..data.lens import Lens
from ..data.preparation import Preparation
from ..errors import InputError
from ..evaluation.verdict import Finding
from ..io.container import pack, unpacked
from ..io.schema import (
    ARRAY,
    ARRAYS,
    FLAG,
    FRAME,
    NUMBER,
    SETTINGS,
    TEXT,
    TEXTS,
    WHOLE,
    Schema,
    dict_of,
    list_of,
    optional,
    record,
    tuple_of,
)
from ..methods import METHODS
from ..methods.base import Fitted
from ..parameters import Settings
from ..scoring.copy_number.baseline import Baseline
from ..scoring.copy_number.library_bias import LibraryBias
from ..scoring.copy_number.panel import Panel
from ..scoring.copy_number.regions import Norms
from ..version import __version__
from .anonymity import anonymised
from .calibration import Calibration, genome_bins

FORMAT, VERSION = "cfDNA Bridge model", 2


@dataclass(frozen=True, eq=False)
class Description:
    """How a model came about."""

    reference: str
    settings: Settings
    reason: str = ""  # why `auto` chose its method
    control: tuple[str, ...] = ("control",)
    unverified: tuple[str, ...] = ()  # domains whose filter is good for weights only
    assumed: tuple[str, ...] = ()  # domains whose filter took everybody for a control
    pregnancies: bool = False  # samples are pregnancies unless their sheet says otherwise
    findings: dict[str, Finding] | None = None  # the verdict's, by domain
    criteria: pd.DataFrame | None = None  # the results of a validation
    extends: tuple[str, ...] = ()  # the checksums that it had before further domains joined


FINDING = record(
    Finding, bias=TEXT, biology=TEXT, details=TEXTS, is_corrected=FLAG, doubts_pairs=FLAG
)
DESCRIPTION = record(
    Description,
    reference=TEXT,
    settings=SETTINGS,
    reason=TEXT,
    control=TEXTS,
    unverified=TEXTS,
    assumed=TEXTS,
    pregnancies=FLAG,
    findings=optional(dict_of(FINDING)),
    criteria=optional(FRAME),
    extends=TEXTS,
)
FEATURES = record(Features, names=list_of(TEXT))
PREPARATION = record(
    Preparation,
    kind=Schema(lambda kind: kind.name, lambda name: KINDS[name]),
    inputs=FEATURES,
    features=FEATURES,
    dropped=dict_of(TEXT),
    build=optional(TEXTS),
    smooth=WHOLE,
    merged_into=optional(ARRAY),
    gc=optional(ARRAY),
    gc_always=FLAG,
    optional_head=WHOLE,
)
CORRECTOR = record(
    Corrector,
    method=Schema(lambda method: method.name, lambda name: METHODS[name]),
    lens=record(Lens, preparation=PREPARATION, fitted=ARRAY, floor=ARRAY),
    fitted=record(Fitted, corrections=dict_of(ARRAYS), shared=ARRAYS, notes=TEXTS),
    centres=ARRAYS,
    sex_factors=ARRAYS,
    uncorrected=dict_of(TEXT),
    stays_positive=FLAG,
    linked=TEXTS,
)


def _calibration_schema(preparation: Preparation) -> Schema[Calibration]:
    bias = record(partial(_bias, preparation), patterns=ARRAY, spread=ARRAY, controls=NUMBER)
    panel = record(
        Panel,
        baseline=record(Baseline, bias=bias, centre=ARRAY, spread=ARRAY),
        norms=record(
            Norms, centre=ARRAY, spread=ARRAY, counting=ARRAY, counted=ARRAY, degrees=ARRAY
        ),
        detection_limit=NUMBER,
        control_range=tuple_of(NUMBER),
    )
    return record(
        Calibration,
        centre=ARRAYS,
        spread=ARRAYS,
        panels=dict_of(panel),
        steady_domains=list_of(TEXT),
        qc_domains=list_of(TEXT),
        qc_limits=ARRAYS,
        gc_curve=optional(ARRAY),
        case_score=ARRAYS,
        is_anonymous=FLAG,
    )


def write(corrector: Corrector, description: Description, calibration: Calibration) -> bytes:
    if not calibration.is_anonymous:
        corrector, calibration = anonymised(corrector, calibration)
    content = {
        "written_by": __version__,
        "description": DESCRIPTION.dump(description),
        "corrector": CORRECTOR.dump(corrector),
        "calibration": _calibration_schema(corrector.lens.preparation).dump(calibration),
    }
    return pack(FORMAT, VERSION, content)


def read(data: bytes, name: str) -> tuple[Corrector, Description, Calibration]:
    with unpacked(data, name, FORMAT, VERSION) as content:
        if content["format_version"] == 1:
            content = model_from_format_1(content)
        if (method := content["corrector"]["method"]) not in METHODS:
            raise InputError(
                f"'{name}' uses the method '{method}', which this cfDNA Bridge lacks. "
                "Upgrade cfDNA Bridge."
            )
        corrector = CORRECTOR.load(content["corrector"])
        _require_working(corrector)
        calibration = _calibration_schema(corrector.lens.preparation).load(content["calibration"])
        if not all(panel.fits_its_bins() for panel in calibration.panels.values()):
            raise ValueError("A panel's arrays do not fit its bins.")
        return corrector, DESCRIPTION.load(content["description"]), calibration


def _bias(preparation: Preparation, **parts: Any) -> LibraryBias:
    return LibraryBias(genome_bins(preparation), **parts)


def _require_working(corrector: Corrector) -> None:
    """Correct each domain's centre, so that parts that do not fit together show at once."""
    names = corrector.lens.preparation.features.names
    for domain, centre in corrector.centres.items():
        if not np.isfinite(corrector(pd.DataFrame([centre], columns=names), domain)).all(axis=None):
            raise ValueError("The correction is not finite.")
