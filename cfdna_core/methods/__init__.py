"""The correction methods. Adding one takes a file and a line here."""

from __future__ import annotations

from .base import Method
from .center_scale import CENTER_SCALE
from .combat import COMBAT
from .none import NONE

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        NONE,
        CENTER_SCALE,
        COMBAT,
    )
}
