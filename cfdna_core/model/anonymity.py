"""Taking the patients out of a model of format 1, whose QC and NMF summaries counted cases too.

Corrections and z-scores stay exactly as they are. So do the signatures, which only a new fit can
move off a lone patient.
"""

from __future__ import annotations

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd

from ..correction.corrector import Corrector
from ..data.space import Arrays
from ..methods import factor_transport
from ..numerics.robust import MAD_PER_SD
from ..scoring import qc
from .calibration import Calibration

SPARSE = MAD_PER_SD / 2  # a median loading over the root mean square: half that of Gaussian ones
BLUR = 0.3  # of a direction's length; QC then fails to discount 8% of the variance along it


def anonymised(corrector: Corrector, calibration: Calibration) -> tuple[Corrector, Calibration]:
    """Both, with what summarised everybody replaced by what summarises the controls."""
    fitted = corrector.fitted
    corrections = fitted.corrections
    if corrector.method.name == factor_transport.FACTOR_TRANSPORT.name:
        corrections = {
            domain: factor_transport.without_unused_levels(arrays, corrector.lens.space)
            for domain, arrays in corrections.items()
        }
    fitted = replace(fitted, corrections=corrections, shared=_controls_for_everybody(fitted.shared))
    limits = _qc_limits(corrector, calibration) if calibration.qc_domains else {}
    return (
        replace(corrector, fitted=fitted),
        replace(calibration, qc_limits=limits, is_anonymous=True),
    )


def _controls_for_everybody(shared: Arrays) -> Arrays:
    """The difference of NMF's two summaries is the cases."""
    return shared | {
        name.replace("controls_", "everybody_"): array
        for name, array in shared.items()
        if name.startswith("controls_")
    }


def _qc_limits(corrector: Corrector, calibration: Calibration) -> Arrays:
    """QC about the controls' centres, and without the directions in which the cases lie."""
    lens, limits = corrector.lens, calibration.qc_limits
    ruler = qc.Ruler.of(limits)
    is_edges = _is_sparse(ruler) & lens.space.is_ordered
    new = _without(ruler, is_edges | _parts_cases_from_controls(corrector, calibration))
    if lens.space.is_ordered:  # the scale is raised at the cases' edges, and would show them
        new = new.rescaled(np.full(len(ruler.scale), np.median(ruler.scale)))
    # The noise is seeded by what is being removed, so that the new file cannot reproduce it.
    seed = int.from_bytes(hashlib.sha256(limits["typical_profile"].tobytes()).digest(), "big")
    new = replace(new, directions=_blurred(new.directions, np.random.default_rng(seed)))
    typical = lens.view(np.array([corrector.centres[d] for d in calibration.qc_domains]))[0]
    # QC passes over the edges of segments, so the limits need not widen for their directions.
    return qc.moved_limits(limits, _without(ruler, is_edges), new, typical, lens.space)


def _without(ruler: qc.Ruler, dropped: np.ndarray) -> qc.Ruler:
    return replace(ruler, directions=ruler.directions[~dropped], discount=ruler.discount[~dropped])


def _is_sparse(ruler: qc.Ruler) -> np.ndarray:
    """A mask of the directions that lie in a few features, as the edges of segments do."""
    sizes = np.abs(ruler.directions * ruler.scale)
    return np.median(sizes, axis=1) < SPARSE * np.sqrt((sizes**2).mean(axis=1))


def _parts_cases_from_controls(corrector: Corrector, calibration: Calibration) -> np.ndarray:
    """A mask of QC's directions along which everybody's mean differs from the controls'."""
    lens, limits = corrector.lens, calibration.qc_limits
    found = np.zeros(len(limits["directions"]), bool)
    for domain, everybody in zip(calibration.qc_domains, limits["typical_profile"]):
        if domain in calibration.centre:
            controls = lens.fill(calibration.centre[domain][None], corrector.centres[domain])
            means = np.vstack([_corrected(corrector, everybody, domain), controls])
            found |= qc.directions_between(limits, lens.view(means)[0], lens.space)
    return found


def _blurred(directions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Even shared directions were found with the cases, and a method's without. Noise hides the
    small difference between the two, which is the cases' profiles."""
    noise = rng.normal(size=directions.shape) * BLUR / np.sqrt(directions.shape[1])
    return np.linalg.qr((directions + noise).T)[0].T


def _corrected(corrector: Corrector, view: np.ndarray, domain: str) -> np.ndarray:
    """A profile of the fitted features, corrected as the controls were before their summary."""
    lens, profile = corrector.lens, corrector.centres[domain][None].copy()
    profile[:, lens.fitted] = view * lens.view(profile)[1]
    table = pd.DataFrame(profile, columns=lens.preparation.features.names)
    return corrector(table, domain).to_numpy()
