"""The saved model: what is in it, and how it is read back. docs/files.md describes the format."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..compat.models import as_marked, corrector_marks, current_model
from ..correction.corrector import Corrector
from ..data.features import Features
from ..data.kinds import KINDS
from ..data.lens import Lens
from ..data.preparation import Preparation
from ..errors import InputError
from ..io.container import pack, unpacked
from ..io.schema import (
    ARRAYS,
    SETTINGS,
    TEXT,
    TEXTS,
    Schema,
    dict_of,
    list_of,
    optional,
    plain,
    record,
    schema_of,
)
from ..methods import METHODS
from ..methods.base import Fitted
from ..parameters import Settings
from ..scoring.copy_number.baseline import Baseline
from ..scoring.copy_number.library_bias import LibraryBias
from ..scoring.copy_number.panel import Panel
from ..version import __version__
from .calibration import Calibration, genome_bins
from .verdict import DomainVerdict

FORMAT, VERSION = "cfDNA Bridge model", 3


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
    by_domain: dict[str, DomainVerdict] = field(default_factory=dict)  # its verdict
    criteria: pd.DataFrame | None = None  # the results of a validation
    cautions: tuple[str, ...] = ()  # for whoever applies it
    extends: tuple[str, ...] = ()  # the checksums that it had before a validation or a new domain


DESCRIPTION = schema_of(Description, settings=SETTINGS)
FEATURES = record(Features, names=list_of(TEXT))
PREPARATION = schema_of(
    Preparation,
    kind=Schema(lambda kind: kind.name, lambda name: KINDS[name]),
    counting=optional(plain(dict)),
    inputs=FEATURES,
    features=FEATURES,
)
CORRECTOR = schema_of(
    Corrector,
    method=Schema(lambda method: method.name, lambda name: METHODS[name]),
    lens=schema_of(Lens, preparation=PREPARATION),
    fitted=record(Fitted, corrections=dict_of(ARRAYS), shared=ARRAYS, notes=TEXTS),
)


def _calibration_schema(preparation: Preparation) -> Schema[Calibration]:
    # The bins are saved once, with the preparation.
    grid = Schema(lambda grid: None, lambda _: genome_bins(preparation))
    baseline = schema_of(Baseline, bias=schema_of(LibraryBias, grid=grid))
    return schema_of(Calibration, panels=dict_of(schema_of(Panel, baseline=baseline)))


def write(corrector: Corrector, description: Description, calibration: Calibration) -> bytes:
    content = {
        "written_by": __version__,
        "description": DESCRIPTION.dump(description),
        "corrector": CORRECTOR.dump(corrector) | corrector_marks(corrector),
        "calibration": _calibration_schema(corrector.lens.preparation).dump(calibration),
    }
    return pack(FORMAT, VERSION, content)


def read(data: bytes, name: str) -> tuple[Corrector, Description, Calibration]:
    with unpacked(data, name, FORMAT, VERSION) as content:
        content = current_model(content)
        if (method := content["corrector"]["method"]) not in METHODS:
            raise InputError(
                f"'{name}' uses the method '{method}', which is not installed here. Install the "
                "plug-in that provides it, beside cfDNA Bridge."
            )
        corrector = as_marked(CORRECTOR.load(content["corrector"]), content["corrector"])
        _require_working(corrector)
        calibration = _calibration_schema(corrector.lens.preparation).load(content["calibration"])
        if not all(panel.fits_its_bins() for panel in calibration.panels.values()):
            raise ValueError("A panel's arrays do not fit its bins.")
        return corrector, DESCRIPTION.load(content["description"]), calibration


def _require_working(corrector: Corrector) -> None:
    """Correct each domain's centre, so that parts that do not fit together show at once."""
    names = corrector.lens.preparation.features.names
    for domain, centre in corrector.centres.items():
        if not np.isfinite(corrector(pd.DataFrame([centre], columns=names), domain)).all(axis=None):
            raise ValueError("The correction is not finite.")
