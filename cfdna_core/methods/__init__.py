"""The correction methods. Adding one takes a file and a line here."""

from __future__ import annotations

from dataclasses import replace

from ..plugins import Registry
from .base import Method, needing
from .center_scale import CENTER_SCALE
from .combat import COMBAT
from .dagip import DAGIP
from .factor_transport import FACTOR_TRANSPORT
from .mapping_transport import MAPPING_TRANSPORT
from .nmf import BNMF, NMF, SFNMF
from .none import NONE
from .robust_pca import ROBUST_PCA

BUILT_IN = (
    FACTOR_TRANSPORT,
    needing("torch", DAGIP),
    SFNMF,
    BNMF,
    NMF,
    *(
        replace(method, is_baseline=True)
        for method in (COMBAT, CENTER_SCALE, MAPPING_TRANSPORT, ROBUST_PCA, NONE)
    ),
)
METHODS = Registry(
    "cfdna_bridge.methods",
    Method,
    (replace(method, is_thread_safe=True) for method in BUILT_IN),  # none has a global state
    reserved="auto",
)


def methods_for(kind: str) -> list[Method]:
    return [method for method in METHODS.values() if kind in method.kinds]
