"""Scoring a study's or a week's samples, each by a model that never saw her."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..data.cross_fit import CrossFit, Rows
from ..data.profiles import Profiles
from ..data.study import Study
from ..scoring.parts import joined
from ..scoring.scores import Scores
from .model import Model

ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Scorer:
    """`models` has a fold for each of the study's samples. In a week, all are `UNSEEN`."""

    study: Study
    models: CrossFit[Model]
    before: bool = False

    def __call__(
        self, domain: str, rows: Any = ALL, made: Profiles | None = None, **options: Any
    ) -> Scores:
        """`Model.score` for these rows of a domain, or for profiles `made` from them."""
        profiles = made or self.study.inputs[domain].rows(rows)
        prepared = None if made else self.study.tables[domain].iloc[rows]

        def score(model: Model, held_out: Rows) -> Scores:
            own, sheet = held_out[domain], self.study.samples[domain]
            ready = None if prepared is None else prepared[own]
            return model.score(
                profiles.rows(own), domain, sheet, before=self.before, prepared=ready, **options
            )

        parts = self.models.among({domain: rows}).map(score, "Scoring the samples")
        return joined(parts, profiles.table.index)
