"""What a correction method is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..kinds import KINDS
from ..matching import Match
from ..parameters import Parameter, Settings
from ..progress import SILENT, Progress
from ..space import Arrays, Space


@dataclass(frozen=True, eq=False)
class Cohort:
    """One domain's profiles: prepared, valid for their kind, with no missing cells."""

    values: np.ndarray
    is_control: np.ndarray  # all true where the sheet has no conditions
    condition: np.ndarray  # text; "" where unknown
    group: np.ndarray  # samples with one code are related, and never split across folds


@dataclass(frozen=True, eq=False)
class Training:
    space: Space
    cohorts: dict[str, Cohort]  # every domain, also those that stay uncorrected
    reference: str
    matches: dict[str, Match]  # the domains to correct
    has_conditions: bool = False
    corrections_only: bool = False  # a refit inside a fold: nobody will look at anything else
    seed: int = 0
    progress: Progress = SILENT

    def comparable(self, domain: str) -> tuple[np.ndarray, np.ndarray]:
        """The profiles of comparable people in `domain` and in the reference."""
        match = self.matches[domain]
        return self._rows(domain, match.source, match.reference)

    def people(self, domain: str) -> tuple[np.ndarray, np.ndarray]:
        """Whose the comparable profiles are, as codes."""
        match, cohorts = self.matches[domain], self.cohorts
        return cohorts[domain].group[match.source], cohorts[self.reference].group[match.reference]

    def replicates(self, domain: str) -> tuple[np.ndarray, np.ndarray]:
        """The replicate pairs, row by row; possibly none."""
        match = self.matches[domain]
        return self._rows(domain, match.paired_source, match.paired_reference)

    def _rows(
        self, domain: str, own: np.ndarray, reference: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.cohorts[domain].values[own], self.cohorts[self.reference].values[reference]


@dataclass(frozen=True, eq=False)
class Fitted:
    """`corrections` and `shared` are saved with the model, so they hold nobody's profile."""

    corrections: dict[str, Arrays]  # a domain that is absent here comes back unchanged
    shared: Arrays = field(default_factory=dict)
    diagnostics: dict[str, Any] = field(default_factory=dict)  # never saved
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Method:
    """`apply` treats each row on its own. Its caller clips and renormalises the result."""

    name: str
    summary: str
    fit: Callable[[Training, Settings], Fitted]
    apply: Callable[[Arrays, np.ndarray, Space], np.ndarray]
    parameters: tuple[Parameter, ...] = ()
    kinds: tuple[str, ...] = tuple(KINDS)
    min_samples: int = 3  # comparable samples that each domain needs
    corrects: bool = True
    has_signatures: bool = False
    citation: str = ""
