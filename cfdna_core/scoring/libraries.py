"""The faults that show in a library however few the controls: gaps, too few reads, rounding."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.kinds import Kind
from ..data.lens import Lens
from ..data.preparation import is_log2
from ..data.profiles import Profiles
from ..data.study import Study
from ..errors import counted
from ..lazy import cached_property
from ..numerics.robust import median, positive_or_nan

SHALLOW_QUANTILE = 0.05  # a library is too shallow at half the reads of this quantile
MOST_MISSING = 0.25  # of a profile: this trades faults that pass against patients who are flagged
EMPTY_BELOW = 0.1  # of a bin's usual coverage: losing both copies in a 90% tumour leaves as much
MOSTLY_EMPTY = 0.5  # of a chromosome's bins

PARTS_OF_ONE = 10**9  # rounding to more decimals than this is as good as none
# In steps squared. Noise under half a step no longer evens rounding out, so whole stretches round
# the same way, as if gained or lost. Rounding itself adds a twelfth (Sheppard's correction).
LEAST_VARIANCE = 1 / 4 + 1 / 12
MOST_STEPS = 3  # between neighbours. Such noise stays within it, and a tumour's edges do not


@dataclass(frozen=True, eq=False)
class Libraries:
    """Uncorrected samples of one domain, with its `centre` and its limit of depth."""

    profiles: Profiles
    prepared: np.ndarray
    lens: Lens
    centre: np.ndarray
    least_reads: float  # 0 where the model knows of none

    @cached_property
    def view(self) -> np.ndarray:
        return self.lens.view(self.lens.fill(self.prepared, self.centre))[0]

    @cached_property
    def reads(self) -> np.ndarray:
        return _read_counts(self.profiles.values, self.lens.space.kind)

    def faults(self) -> list[str]:
        """Why each sample fails, or "" where it does not."""
        space, gaps = self.lens.space, np.isnan(self.prepared[:, self.lens.fitted])
        missing = (gaps * self.view).sum(axis=1) if space.kind.level == "sum" else gaps.mean(axis=1)
        empty = is_rounded = np.zeros(len(gaps), int)
        if space.kind.name == "coverage":
            is_rounded = self._is_rounded()
            if space.is_ordered:
                empty = self._empty_chromosomes()
        return list(map(self._fault, missing, empty, self.reads, is_rounded))

    def _fault(self, missing: float, empty_chromosomes: int, reads: float, is_rounded: bool) -> str:
        if missing > 1 - 1e-9:
            return "empty: it has no reads, or hardly any"
        if missing > MOST_MISSING:
            return f"incomplete: {missing:.0%} of the profile is missing"
        if empty_chromosomes:
            return f"incomplete: no reads on {counted(empty_chromosomes, 'chromosome')}"
        if reads < self.least_reads:
            return f"too shallow: {reads:,.0f} reads, under the limit of {self.least_reads:,.0f}"
        if is_rounded:
            return (
                "rounded too coarsely: the rounding exceeds its counting noise, so write more "
                "decimals (for mosdepth, set MOSDEPTH_PRECISION=5)"
            )
        return ""

    def _empty_chromosomes(self) -> np.ndarray:
        """How many autosomes have hardly any reads. Normal DNA fills even a deleted one."""
        fitted, chromosome = self.lens.fitted, self.lens.space.chromosome
        is_empty = ~(self.prepared >= EMPTY_BELOW * self.centre)  # a gap counts too
        by_bin = pd.DataFrame(is_empty.T[fitted], chromosome)[self.centre[fitted] > EMPTY_BELOW]
        return (by_bin.groupby(level=0).mean() > MOSTLY_EMPTY).sum().to_numpy()

    def _is_rounded(self) -> np.ndarray:
        """Whether neighbouring bins, about the domain's centre, differ by too few steps."""
        given, preparation = self.profiles.values, self.lens.preparation
        decimals = np.rint(np.nan_to_num(given % 1) * PARTS_OF_ONE).astype(int)
        step = np.gcd.reduce(decimals, axis=1, initial=PARTS_OF_ONE) / PARTS_OF_ONE
        if is_log2(self.profiles, preparation.kind):
            step *= np.log(2)
        else:
            step /= median(positive_or_nan(given), axis=1)
        # Smoothing and merging have shrunk the differences of the bins that came in.
        step /= preparation.smooth * np.sqrt(preparation.inputs_per_feature)
        # Not only the fitted bins: rounding may have made most of them constant.
        differences = np.diff(preparation.on_anchors(self.prepared - self.centre))
        in_steps = (differences / step[:, None]).clip(-MOST_STEPS, MOST_STEPS)
        return np.nansum(in_steps**2 / 2 - LEAST_VARIANCE, axis=1) < 0


def least_reads(study: Study, domain: str, rows: np.ndarray) -> float:
    """The limit of depth that these samples set; 0 unless they are counts."""
    reads = _read_counts(study.as_given(domain, rows).values, study.preparation.kind)
    # Two digits, so that a model of very few samples keeps no library's own total.
    return float(f"{np.nan_to_num(np.quantile(reads, SHALLOW_QUANTILE)) / 2:.2g}")


def _read_counts(values: np.ndarray, kind: Kind) -> np.ndarray:
    """Each sample's total where the table holds counts, and NaN where it does not."""
    is_count = ~(values % 1 > 0).any(axis=1) & (kind.level is not None)
    return np.where(is_count, np.nansum(values, axis=1), np.nan)
