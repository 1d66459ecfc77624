"""The analyses of a run, in the order of their tabs. Adding one takes a file and a line here."""

from __future__ import annotations

from ..analysis import Analysis
from .comparison import COMPARISON
from .detection import DETECTION
from .drift import DRIFT
from .samples import COPY_NUMBER, SAMPLES, SUBCLONES
from .signatures import SIGNATURES
from .transfer import TRANSFER
from .validation import VALIDATION

ANALYSES: dict[str, Analysis] = {
    analysis.name: analysis
    for analysis in (
        SAMPLES,
        COPY_NUMBER,
        SUBCLONES,
        SIGNATURES,
        TRANSFER,
        DETECTION,
        COMPARISON,
        VALIDATION,
        DRIFT,
    )
}
BUILT_IN = frozenset(ANALYSES)
