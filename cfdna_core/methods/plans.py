"""The transport plans that a method used, kept among its diagnostics for the heatmap."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..numerics.transport import DISTANCES
from .base import Diagnostic, Space

DIAGNOSTICS = (
    Diagnostic("plans", "Transport plans", "The last plan, by row position.", None),
    Diagnostic("plan_rules", "Rules of the plans", "Their distances and blocks.", None),
)


@dataclass(frozen=True, eq=False)
class PlanRules:
    """What it takes to solve a plan as the method did. It is plain data, which a project saves."""

    row_blocks: np.ndarray  # only rows and columns with the same code are matched
    column_blocks: np.ndarray
    stage: Literal["before", "after"]  # the correction, when the plan was solved
    distance: str = "euclidean"
    z_scores: np.ndarray | None = None  # a centre and a spread, if the distance is of z-scores
    reader: np.ndarray | None = None  # columns that read free values, if it is of components

    def cost(self, one: np.ndarray, other: np.ndarray, space: Space) -> np.ndarray:
        """The squared distance between every row of one table and every row of the other."""
        return DISTANCES[self.distance](self.seen(one, space), self.seen(other, space))

    @property
    def distance_in_words(self) -> str:
        between = "profiles" if self.z_scores is None else "z-scores"
        between = between if self.reader is None else "leading principal components"
        return f"{self.distance.capitalize()} distance between {between}"

    def seen(self, values: np.ndarray, space: Space) -> np.ndarray:
        """The profiles as the distance takes them."""
        if self.reader is not None:
            return space.to_centred_free(values) @ self.reader
        if self.z_scores is not None:
            return (values - self.z_scores[0]) / self.z_scores[1]
        return values


@dataclass(frozen=True, eq=False)
class UsedPlan:
    mass: pd.DataFrame  # sums to 1; indexed by row position in the domain and in the reference
    rules: PlanRules


def as_diagnostics(plans: dict[str, UsedPlan]) -> dict[str, Any]:
    return {
        "plans": {domain: plan.mass for domain, plan in plans.items()},
        "plan_rules": {domain: vars(plan.rules) for domain, plan in plans.items()},
    }


def used_plan(diagnostics: dict[str, Any], domain: str) -> UsedPlan | None:
    if domain not in diagnostics.get("plan_rules", {}):
        return None
    return UsedPlan(diagnostics["plans"][domain], PlanRules(**diagnostics["plan_rules"][domain]))
