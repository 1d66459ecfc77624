"""No correction: profiles are prepared and otherwise left alone."""

from __future__ import annotations

from .base import Fitted, Method

NONE = Method(
    name="none",
    title="No correction",
    summary="Prepare the profiles and change nothing else.",
    fit=lambda training, settings: Fitted({}),
    apply=lambda arrays, values, space: values,
    min_samples=1,
    corrects=False,
)
