"""Fitting every domain's panel, and measuring it on controls that it never saw."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ... import parallel
from ...numerics.robust import median
from ...progress import SILENT, Progress
from .baseline import MIN_BINS, Baseline, fit_baselines
from .bins import GenomeBins, evenly
from .norms import HeldOut, norms_of
from .panel import Panel
from .regions import FEMALE, Z_LIMIT, Measures, Norms, Regions
from .sex import SexLine, fit_sex_line, usable_y_bins
from .tumour_model import TumourModel

MOST_CALLED = 100  # controls of a domain: a new healthy sample then tops them all once in 100
HEADROOM = 1.1  # over the highest control, which one new healthy sample in n + 1 would top

ByDomain = dict[str, np.ndarray]


class PanelFit:
    """`controls(fold)` gives every control's prepared coverage on `grid`, as corrected by the fit
    without that fold, or with None by the final one. `people` and `folds` have a code for each.
    A `lender` is a saved panel, whose library bias and spread these controls build on."""

    def __init__(
        self,
        controls: Callable[[int | None], ByDomain],
        people: ByDomain,
        folds: ByDomain,
        grid: GenomeBins,
        progress: Progress = SILENT,
        lender: Panel | None = None,
    ) -> None:
        self._lender = lender
        self._people, self._folds, self._grid, self._regions = people, folds, grid, Regions(grid)
        progress(0, "Building the panel")
        values = controls(None)
        self._usable_y = {d: usable_y_bins(rows[:, grid.on_y]) for d, rows in values.items()}
        self._lines, self._male, baselines = self._with_sex_lines(values)
        numbers = np.unique(np.concatenate(list(folds.values()))).tolist()
        self._baselines: dict[int, dict[str, Baseline]] = {}
        self._scored: dict[str, list[tuple[int, HeldOut, np.ndarray]]] = {d: [] for d in values}
        parallel.each(
            lambda fold: self._score_fold(fold, controls(fold)),
            numbers,
            progress.part(0.1, 0.8),
            "Measuring the panel",
        )
        for scored in self._scored.values():
            scored.sort(key=lambda each: each[0])
        progress(0.8, "Calling the controls")
        norms = self._norms(None)
        panels = parallel.each(lambda d: self._panel(d, baselines[d], norms[d]), list(norms))
        self.panels = dict(zip(norms, panels))

    def without(self, fold: int) -> dict[str, Panel]:
        """The panels as the other controls make them. The detection limits stay."""
        baselines, norms, panels = (
            self._baselines.get(fold, {}),
            self._norms(fold),
            dict(self.panels),
        )
        for domain in baselines.keys() & norms.keys():
            # The others' levels lean away from the fold that they were scored against. Their own
            # mean is no centre, and taking it out cost their spread a degree of freedom.
            others = len(np.unique(self._people[domain][self._folds[domain] != fold]))
            spread = norms[domain].spread * np.sqrt(others / max(others - 1, 1))
            own = replace(norms[domain], centre=panels[domain].norms.centre, spread=spread)
            panels[domain] = replace(panels[domain], baseline=baselines[domain], norms=own)
        return panels

    def _with_sex_lines(
        self, values: ByDomain
    ) -> tuple[dict[str, SexLine], ByDomain, dict[str, Baseline]]:
        """Among pregnancies the line needs X without its library bias, and so a first baseline."""
        grid, lines, male = self._grid, dict[str, SexLine](), dict[str, np.ndarray]()
        strengths = {domain: np.empty((len(rows), 0)) for domain, rows in values.items()}
        for is_first in (True, False):
            for domain, rows in values.items():
                x, y = (
                    _mean(rows[:, grid.on_x]),
                    _mean(rows[:, grid.on_y][:, self._usable_y[domain]]),
                )
                first_domain = next(iter(values))
                prior = SexLine() if domain == first_domain else lines[first_domain]
                lines[domain], male[domain] = fit_sex_line(x, y, strengths[domain], prior)
            baselines = self._fit(values, male, self._people)
            if not is_first or not any(((each > 0) & (each < 1)).any() for each in male.values()):
                break
            strengths = {d: baselines[d].denoise(rows).strengths for d, rows in values.items()}
        return lines, male, baselines

    def _fit(self, values: ByDomain, male: ByDomain, people: ByDomain) -> dict[str, Baseline]:
        two_copies = {d: self._with_two_x(rows, male[d]) for d, rows in values.items()}
        bias = self._lender.baseline.bias if self._lender else None
        return fit_baselines(two_copies, people, self._usable_y, self._grid, bias)

    def _with_two_x(self, values: np.ndarray, male: np.ndarray) -> np.ndarray:
        if not self._grid.on_x.any():
            return values
        return np.where(self._grid.on_x, values / (1 - male[:, None] / 2), values)

    def _score_fold(self, fold: int, values: ByDomain) -> None:
        seen = {d: folds != fold for d, folds in self._folds.items() if (folds != fold).any()}
        if not seen:
            return
        training = (
            {d: each[d][rows] for d, rows in seen.items()}
            for each in (values, self._male, self._people)
        )
        self._baselines[fold] = baselines = self._fit(*training)
        for domain, rows in seen.items():
            if rows.all():
                continue
            sample = baselines[domain].denoise(
                self._with_two_x(values[domain][~rows], self._male[domain][~rows])
            )
            measures = self._regions.measure(sample, baselines[domain])
            people = self._people[domain]
            trained_on = np.full((~rows).sum(), len(np.unique(people[rows])))
            called = np.isin(np.flatnonzero(~rows), evenly(len(rows), MOST_CALLED))
            held_out = HeldOut(measures, people[~rows], trained_on)
            self._scored[domain].append((fold, held_out, sample.log_ratios[called]))

    def _norms(self, without: int | None) -> dict[str, Norms]:
        controls = {}
        for domain, scored in self._scored.items():
            if parts := [held_out for fold, held_out, _ in scored if fold != without]:
                measures = Measures(
                    np.vstack([part.measures.level for part in parts]),
                    np.vstack([part.measures.counting for part in parts]),
                    np.vstack([part.measures.leverage for part in parts]),
                )
                people = np.concatenate([part.people for part in parts])
                trained_on = np.concatenate([part.trained_on for part in parts])
                controls[domain] = HeldOut(measures, people, trained_on)
        lent = self._lender.norms if self._lender else None
        return norms_of(controls, self._lines, self._regions, lent) if controls else {}

    def _panel(self, domain: str, baseline: Baseline, norms: Norms) -> Panel:
        """The detection limit lies above all that the controls read, and is at least the fraction
        at which one copy more or less moves the typical arm to the limit of z."""
        log_ratios = np.vstack([ratios for _, _, ratios in self._scored[domain]])
        log_ratios = log_ratios[(~np.isnan(log_ratios)).sum(axis=1) >= MIN_BINS]
        precision = baseline.precision[None, self._grid.autosomes]
        found = TumourModel(self._grid.autosomal_bins).fit(log_ratios, precision).fraction
        arms = self._regions.autosomal & self._regions.is_arm
        resolved = 2 * Z_LIMIT * median(norms.spread[FEMALE, arms])
        limit = float(np.fmax(HEADROOM * np.nanmax(found, initial=0), resolved))
        limit = max(limit, self._lender.detection_limit if self._lender else 0)
        return Panel(baseline, norms, limit, (float(found.min()), float(found.max())))


def _mean(values: np.ndarray) -> np.ndarray:
    """Of each row's known cells; NaN if it has none."""
    count = (~np.isnan(values)).sum(axis=1)
    return np.nansum(values, axis=1) / np.where(count > 0, count, np.nan)
