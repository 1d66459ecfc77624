"""The analyses of a run, in the order of their tabs. Adding one takes a file and a line here."""

from __future__ import annotations

from ...plugins import Registry
from ..analysis import Analysis
from .comparison import COMPARISON
from .detection import DETECTION
from .drift import DRIFT
from .folds import FOLDS
from .joint_score import JOINT_SCORE
from .monitoring import MONITORING
from .samples import COPY_NUMBER, SAMPLES, SUBCLONES
from .signatures import SIGNATURES
from .transfer import TRANSFER
from .validation import VALIDATION

_OWN = (
    SAMPLES,
    COPY_NUMBER,
    SUBCLONES,
    MONITORING,
    SIGNATURES,
    TRANSFER,
    DETECTION,
    JOINT_SCORE,
    FOLDS,
    COMPARISON,
    VALIDATION,
    DRIFT,
)
ANALYSES = Registry("cfdna_bridge.analyses", Analysis, _OWN)
BUILT_IN = {analysis.name for analysis in _OWN}
