"""The numbers behind the before-and-after plots of one kind of profile."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.matching import match_for
from ..data.study import Study
from ..evaluation import embedding
from ..evaluation.checking import STAGES
from ..lazy import cached_property
from ..methods.plans import PlanRules, used_plan
from ..numerics.linalg import principal_directions
from ..numerics.robust import at_least_typical, quantiles
from ..numerics.transport import block_plan
from ..scoring.copy_number.bins import evenly
from .study_model import StudyModel

MOST_POINTS = 1500  # more would bury one another, and slow t-SNE down
MOST_CELLS = 20_000_000  # 160 MB for each stage
MOST_IN_PLAN = 100  # leaves each cell of the heatmap a few pixels
MIDDLE_95_IN_SDS = 1.96


@dataclass(frozen=True, eq=False)
class Embedding:
    points: dict[str, np.ndarray]  # by stage
    axes: dict[str, tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Plan:
    """Rows are the domain's samples and columns the reference's, by condition and then along the
    direction in which they differ most. A large plan is shown in part."""

    mass: pd.DataFrame  # each row's shares
    distance: float  # the root mean square, over the whole plan
    is_used: bool  # by the method; otherwise it was solved for the plot
    conditions: tuple[np.ndarray, np.ndarray]  # of the rows and of the columns
    twins: tuple[np.ndarray, ...]  # the rows and the columns of the replicate pairs


@dataclass(frozen=True, eq=False)
class Views:
    """Fitted samples are shown as a refit without them corrects them, so nothing is flattered."""

    model: StudyModel

    @property
    def study(self) -> Study:
        return self.model.study

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        """The positions shown in each domain: all, or an equal number drawn at random."""
        study, rng = self.study, np.random.default_rng(self.study.options.seed)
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
        sheets = self.study.samples
        return pd.concat([sheets[d].iloc[rows].assign(domain=d) for d, rows in self.rows.items()])

    @property
    def subset_note(self) -> str:
        total = self.study.size
        shown = len(self.samples)
        return f"Showing {shown:,} of {total:,} samples, drawn at random." if shown < total else ""

    @cached_property
    def pca(self) -> Embedding:
        """On the controls' axes: a few large tumours would otherwise squeeze them into a dot."""
        is_control = self.study.pooled(lambda d: np.isin(self.rows[d], self._controls(d)))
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
            points[stage] = embedding.tsne(scores, self.study.options.seed)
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
    def differences(self) -> dict[str, pd.DataFrame]:
        """By stage, features by domains: the controls' mean less the reference's, in SDs of the
        reference's controls. X and Y, which follow the mix of sexes, are left empty."""
        study = self.study
        reference = study.tables[study.reference].iloc[self._controls(study.reference)]
        spread = at_least_typical(reference.std().to_numpy(), 0.1)
        spread = np.where(study.preparation.features.autosomal, spread, np.nan)
        return {
            stage: pd.DataFrame(
                {
                    d: (bands[d]["mean"] - bands[study.reference]["mean"]) / spread
                    for d in study.sources
                    if stage == "before" or self.model.corrector.corrects(d)
                }
            )
            for stage, bands in self.bands.items()
        }

    @property
    def chance_difference(self) -> float:
        """What 95% of the `differences` stay within, in the smallest domain, if it has no bias."""
        study = self.study
        fewest = min(len(self._controls(domain)) for domain in study.sources)
        variance = 1 / fewest + 1 / len(self._controls(study.reference))
        return float(MIDDLE_95_IN_SDS * np.sqrt(variance))

    @cached_property
    def bias(self) -> dict[str, pd.DataFrame]:
        """By corrected domain: what the correction took out, as a ratio or as a difference."""
        found, is_ratio = {}, self.study.preparation.kind.link == "log"
        for domain in self.model.corrector.fitted.corrections:
            before, after = (
                tables[domain].iloc[self.rows[domain]]
                for tables in (self.study.tables, self.model.corrected)
            )
            found[domain] = band(before / after.where(after > 0) if is_ratio else before - after)
        return found

    def plans(self, domain: str) -> dict[str, Plan]:
        """By stage: the plan that the method used, and otherwise one solved by the same rules."""
        study, used = self.study, used_plan(self.model.diagnostics, domain)
        names, space = (domain, study.reference), self.model.corrector.lens.space
        members, rules = self._in_plan(domain)
        ids = [study.tables[name].index[rows] for name, rows in zip(names, members)]
        conditions = [study.column(name, "condition")[rows] for name, rows in zip(names, members)]
        is_twin = np.zeros([len(rows) for rows in members], bool)
        for row, column in zip(*study.pairs(domain)):
            is_twin[np.ix_(members[0] == row, members[1] == column)] = True
        sides = {
            stage: [self.model.corrector.view(tables[d].iloc[r], d) for d, r in zip(names, members)]
            for stage, tables in self.stages.items()
            if stage == "before" or self.model.corrector.corrects(domain)
        }
        last = sides.get("after", sides["before"])
        orders = _orders([rules.seen(side, space) for side in last], conditions)

        plans = {}
        for stage, (own, theirs) in sides.items():
            cost, is_used = rules.cost(own, theirs, space), bool(used) and stage == rules.stage
            if used and is_used:
                mass = used.mass.to_numpy()
            else:
                mass = block_plan(cost, rules.row_blocks, rules.column_blocks)
            rows, columns = _shown(mass, is_twin, *orders)
            shares = mass[np.ix_(rows, columns)] / mass.sum(axis=1).max()
            plans[stage] = Plan(
                pd.DataFrame(shares, ids[0][rows], ids[1][columns]),
                float(np.sqrt(np.average(cost, weights=mass))),
                is_used,
                (conditions[0][rows], conditions[1][columns]),
                np.nonzero(is_twin[np.ix_(rows, columns)]),
            )
        return plans

    def _in_plan(self, domain: str) -> tuple[list[np.ndarray], PlanRules]:
        """Each side's positions in the study, and how they are matched."""
        study = self.study
        if used := used_plan(self.model.diagnostics, domain):
            learned_from = self.model.trial.screening.rows
            sides = zip((domain, study.reference), used.mass.axes)
            return [learned_from[name][axis] for name, axis in sides], used.rules
        match = match_for(study, domain, override=True)
        rng, members = np.random.default_rng(self.study.options.seed), []
        for twins, others in zip(study.pairs(domain), (match.source, match.reference)):
            rows = np.concatenate([twins, rng.permutation(np.setdiff1d(others, twins))])
            members.append(rows[:MOST_IN_PLAN].astype(int))
        own, theirs = (np.zeros(len(rows)) for rows in members)
        z_scores = np.array([np.zeros_like(self._spread), self._spread])
        return members, PlanRules(own, theirs, "before", z_scores=z_scores)

    @property
    def stages(self) -> dict[str, dict[str, pd.DataFrame]]:
        """The tables by stage; where nothing was corrected there is no after."""
        if not self.model.corrector.fitted.corrections:
            return {"before": self.study.tables}
        return dict(zip(STAGES, (self.study.tables, self.model.unseen)))

    def _controls(self, domain: str) -> np.ndarray:
        """The controls shown, or everybody where there are none."""
        rows = self.rows[domain]
        is_control = self.study.is_control(domain)[rows]
        return rows[is_control] if is_control.any() else rows

    def _values(self, stage: str) -> list[np.ndarray]:
        tables, view = self.stages[stage], self.model.corrector.view
        return [view(tables[domain].iloc[rows], domain) for domain, rows in self.rows.items()]

    @cached_property
    def _spread(self) -> np.ndarray:
        """Within domains and before correction, so that both stages share one ruler."""
        centred = [values - values.mean(axis=0) for values in self._values("before")]
        return at_least_typical(np.vstack(centred).std(axis=0), 0.1)


def _orders(sides: list[np.ndarray], conditions: list[np.ndarray]) -> list[np.ndarray]:
    """One rule for rows and columns, so that like meets like on the diagonal."""
    centred = [side - side.mean(axis=0) for side in sides]
    axis = principal_directions(np.vstack(centred), 1)[1].sum(axis=0)
    return [np.lexsort((side @ axis, own.astype(str))) for side, own in zip(centred, conditions)]


def _shown(
    mass: np.ndarray, is_twin: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of these ordered rows, some evenly spaced; of the columns, their twins and main partners."""
    rows = rows[evenly(len(rows), MOST_IN_PLAN)]
    wanted = np.argsort(-(mass + is_twin)[rows].sum(axis=0), kind="stable")[:MOST_IN_PLAN]
    return rows, columns[np.isin(columns, wanted)]


def band(table: pd.DataFrame) -> pd.DataFrame:
    low, high = quantiles(table.to_numpy(), [0.05, 0.95])
    return pd.DataFrame({"low": low, "mean": table.mean(), "high": high})
