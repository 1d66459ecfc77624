"""The analyses of a run, in the order of their tabs. Adding one takes a file and a line here."""

from __future__ import annotations

from ...plugins import Registry
from ..analysis import Analysis
from .comparison import COMPARISON
from .copy_number import COPY_NUMBER, SUBCLONES
from .detection import DETECTION
from .drift import DRIFT
from .new_samples import NEW_SAMPLES
from .signatures import SIGNATURES
from .study_samples import STUDY_SAMPLES
from .transfer import TRANSFER
from .validation import VALIDATION

ANALYSES = Registry(
    "cfdna_bridge.analyses",
    Analysis,
    (
        NEW_SAMPLES,
        SIGNATURES,
        TRANSFER,
        COPY_NUMBER,
        SUBCLONES,
        STUDY_SAMPLES,
        DETECTION,
        COMPARISON,
        VALIDATION,
        DRIFT,
    ),
)
