"""The numbers behind the before-and-after plots of one kind of profile."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.matching import match_for
from ..evaluation import embedding
from ..lazy import cached_property
from ..numerics.linalg import principal_directions
from ..numerics.robust import at_least_typical, quantiles
from .checking import STAGES
from .fitted import FittedModel

MOST_POINTS = 1500  # more would bury one another, and slow t-SNE down
MOST_CELLS = 20_000_000  # 160 MB for each stage
MOST_IN_PLAN = 100  # leaves each cell of the heatmap a few pixels


@dataclass(frozen=True, eq=False)
class Embedding:
    points: dict[str, np.ndarray]  # by stage
    axes: dict[str, tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Plan:
    """Rows are the domain's samples and columns the reference's. The first `pairs` of both are
    replicates; the others are sorted along the reference's first component."""

    mass: pd.DataFrame
    cost: float
    pairs: int


@dataclass(frozen=True, eq=False)
class Views:
    """Fitted samples are shown as a refit without them corrects them, so nothing is flattered."""

    model: FittedModel

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        """The positions shown in each domain: all, or an equal number drawn at random."""
        study, rng = self.model.study, np.random.default_rng(self.model.recipe.seed)
        most = max(min(MOST_POINTS, MOST_CELLS // len(study.preparation.features)), 100)
        rows = {}
        for done, domain in enumerate(sorted(study.tables, key=lambda d: len(study.tables[d]))):
            drawn = rng.permutation(len(study.tables[domain]))[: most // (len(study.tables) - done)]
            rows[domain] = np.sort(drawn)
            most -= len(drawn)
        return {domain: rows[domain] for domain in study.tables}

    @cached_property
    def samples(self) -> pd.DataFrame:
        """The sheet of the samples shown, with their `domain`."""
        sheets = self.model.study.samples
        return pd.concat([sheets[d].iloc[rows].assign(domain=d) for d, rows in self.rows.items()])

    @property
    def subset_note(self) -> str:
        total = sum(map(len, self.model.study.tables.values()))
        shown = len(self.samples)
        return f"Showing {shown:,} of {total:,} samples, drawn at random." if shown < total else ""

    @cached_property
    def pca(self) -> Embedding:
        """On the controls' axes: a few large tumours would otherwise squeeze them into a dot."""
        is_control = np.concatenate(
            [np.isin(rows, self._controls(d)) for d, rows in self.rows.items()]
        )
        points, axes = {}, {}
        for stage in self.stages:
            scores, shares = embedding.principal_scores(
                np.vstack(self._values(stage)), self._spread, is_control
            )
            points[stage], axes[stage] = (
                scores[:, :2],
                (f"PC1 ({shares[0]:.0%})", f"PC2 ({shares[1]:.0%})"),
            )
        return Embedding(points, axes)

    @cached_property
    def tsne(self) -> Embedding:
        points = {}
        for stage in self.stages:
            scores, _ = embedding.principal_scores(np.vstack(self._values(stage)), self._spread)
            points[stage] = embedding.tsne(scores, self.model.recipe.seed)
        return Embedding(points, dict.fromkeys(STAGES, ("t-SNE 1", "t-SNE 2")))

    @property
    def tsne_note(self) -> str:
        return f"Perplexity {embedding.perplexity_for(len(self.samples)):g}. {self.subset_note}"

    @cached_property
    def bands(self) -> dict[str, dict[str, pd.DataFrame]]:
        """By stage and domain: the controls' mean profile and middle 90%."""
        return {
            stage: {d: band(tables[d].iloc[self._controls(d)]) for d in tables}
            for stage, tables in self.stages.items()
        }

    @cached_property
    def bias(self) -> dict[str, pd.DataFrame]:
        """By corrected domain: what the correction took out, as a ratio or as a difference."""
        found, is_ratio = {}, self.model.study.preparation.kind.link == "log"
        for domain in self.model.corrector.fitted.corrections:
            before, after = (
                tables[domain].iloc[self.rows[domain]]
                for tables in (self.model.study.tables, self.model.corrected)
            )
            found[domain] = band(before / after.where(after > 0) if is_ratio else before - after)
        return found

    def plans(self, domain: str) -> dict[str, Plan]:
        study = self.model.study
        match, names = match_for(study, domain, override=True), (domain, study.reference)
        paired = [rows[:MOST_IN_PLAN] for rows in (match.paired_source, match.paired_reference)]
        rows = [
            np.concatenate([twins, np.setdiff1d(others, twins)])[:MOST_IN_PLAN].astype(int)
            for twins, others in zip(paired, (match.source, match.reference))
        ]
        plans, pairs = {}, len(paired[0])
        for stage, tables in self.stages.items():
            frames = [tables[name].iloc[chosen] for name, chosen in zip(names, rows)]
            sides = [self.model.corrector.view(*each) / self._spread for each in zip(frames, names)]
            axis = principal_directions(sides[1] - sides[1].mean(axis=0), 1)[1].sum(axis=0)
            orders = [np.r_[:pairs, pairs + np.argsort(side[pairs:] @ axis)] for side in sides]
            mass, cost = embedding.plan_and_cost(*(side[o] for side, o in zip(sides, orders)))
            labels = [frame.index[order] for frame, order in zip(frames, orders)]
            plans[stage] = Plan(pd.DataFrame(mass, *labels), cost, pairs)
        return plans

    @property
    def stages(self) -> dict[str, dict[str, pd.DataFrame]]:
        """The tables by stage; with one domain there is no after."""
        if not self.model.study.sources:
            return {"before": self.model.study.tables}
        return dict(zip(STAGES, (self.model.study.tables, self.model.unseen())))

    def _controls(self, domain: str) -> np.ndarray:
        """The controls shown, or everybody where there are none."""
        rows = self.rows[domain]
        is_control = self.model.study.is_control(domain)[rows]
        return rows[is_control] if is_control.any() else rows

    def _values(self, stage: str) -> list[np.ndarray]:
        tables, view = self.stages[stage], self.model.corrector.view
        return [view(tables[domain].iloc[rows], domain) for domain, rows in self.rows.items()]

    @cached_property
    def _spread(self) -> np.ndarray:
        """Within domains and before correction, so that both stages share one ruler."""
        centred = [values - values.mean(axis=0) for values in self._values("before")]
        return at_least_typical(np.vstack(centred).std(axis=0), 0.1)


def band(table: pd.DataFrame) -> pd.DataFrame:
    low, high = quantiles(table.to_numpy(), [0.05, 0.95])
    return pd.DataFrame({"low": low, "mean": table.mean(), "high": high})
