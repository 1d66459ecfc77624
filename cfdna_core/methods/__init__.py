"""The correction methods. Adding one takes a file and a line here."""

from __future__ import annotations

from dataclasses import replace

from .base import Method, needing
from .center_scale import CENTER_SCALE
from .combat import COMBAT
from .dagip import DAGIP
from .factor_transport import FACTOR_TRANSPORT
from .mapping_transport import MAPPING_TRANSPORT
from .nmf import BNMF, NMF, SFNMF
from .none import NONE
from .robust_pca import ROBUST_PCA

METHODS: dict[str, Method] = {
    method.name: replace(method, is_thread_safe=True)  # none of these has a global state
    for method in (
        FACTOR_TRANSPORT,
        needing("torch", DAGIP),
        SFNMF,
        BNMF,
        NMF,
        COMBAT,
        CENTER_SCALE,
        MAPPING_TRANSPORT,
        ROBUST_PCA,
        NONE,
    )
}


def methods_for(kind: str) -> list[Method]:
    return [method for method in METHODS.values() if kind in method.kinds]
