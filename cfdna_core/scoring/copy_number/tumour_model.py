"""Tumour fraction and copy number from log ratios, after ichorCNA (Adalsteinsson et al. 2017).

At tumour fraction f, a bin with c copies has the log ratio ln(1 + f (c - 2) / 2) + offset, with
Student t noise. The offset is ichorCNA's ploidy term. The parameters are fitted by EM on 5-Mb
windows, which costs the same for any bin size; Viterbi then calls the bins themselves.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...numerics.robust import median
from .baseline import MIN_NOISE, noise_of
from .bins import run_starts
from .hmm import Chains

# Five clonal states, then a subclonal loss and gain.
COPIES = np.array([1, 2, 3, 4, 5, 1, 3])
CLONAL_STATES = 5
SUBCLONAL = np.arange(len(COPIES)) >= CLONAL_STATES
# A judgement: most of a genome has two copies, and states further from two are rarer. It counts
# once per segment, so the data soon outweigh it.
STATE_PRIOR = np.array([0.12, 0.7, 0.12, 0.04, 0.02, 0.04, 0.04])
NEUTRAL = 1  # the state with two copies
DEGREES = 2.1  # of the t distribution, as in ichorCNA
T_SCALE_PER_SD = 0.8  # where EM starts the t's scale: normal noise is best fitted at about 0.74
SWITCH_PER_MB = 1e-4  # as in ichorCNA, whose chain stays with probability 0.9999 per 1-Mb bin
WINDOW = 5_000_000  # trades focal events, which say little about the fraction, for speed
OUTLIER_SDS = 3  # a bin further from its window's median is pulled in; normal noise rarely is

# The search trades time against local optima. With these settings, tests recover fractions from
# 6% to 95% to within 0.01, in genomes with gains only, losses only or both.
START_FRACTIONS = np.geomspace(0.02, 0.85, 12)
STARTS_KEPT = {2: 4, 3: 2, 1: 1}  # by the copy number that the commonest level is taken for
EM_ROUNDS = 8
STEP_RIDGE = 0.01  # keeps a step solvable when no window is in a state that a parameter moves
FRACTION_RANGE = (0.005, 0.99)  # the prior on the fraction rules out exactly 0 and 1
PREVALENCE_RANGE = (0.2, 0.8)  # beyond these, a subclone mimics two copies or a clonal event
# Nats by which a tumour must beat a flat profile: odds of 20,000 to 1, as the search has many
# tries at fitting noise. In tests, every flat profile reads 0 and every tumour at 10% is found.
MIN_EVIDENCE = 10.0
# Nats by which a fit must win if its median level is not two copies. Shifting every level by a
# copy explains the data almost as well, and frees a state to absorb waves of coverage. The size
# is a judgement: a higher one would misread more genomes that are mostly gained or lost.
NOT_DIPLOID = 40.0
MIN_ALTERED = 0.05  # of the genome, as in ichorCNA


@dataclass(frozen=True, eq=False)
class Tumours:
    """A value per sample. `fitted` is the model's fraction, and 0 where a flat profile will do."""

    fitted: np.ndarray
    subclone: np.ndarray  # the fraction of all DNA that carries the subclonal states
    offset: np.ndarray
    altered: np.ndarray  # the share of the genome

    @property
    def fraction(self) -> np.ndarray:
        """A few altered bins cannot tell a tumour from a germline variant or a fetal trisomy."""
        return np.where(self.altered > MIN_ALTERED, self.fitted, 0.0)


class TumourModel:
    """Parameters are arrays with the rows fraction, subclone, offset and noise scale."""

    def __init__(self, bins: pd.DataFrame, subclones: bool = False) -> None:
        self._states = len(COPIES) if subclones else CLONAL_STATES
        width = max(float((bins["end"] - bins["start"]).median()), 1.0)
        slot = (bins["start"] + bins["end"]) // 2 // max(WINDOW, width)
        starts = run_starts(bins["chromosome"], slot)
        ends = np.append(starts[1:], len(bins))
        members = starts[:, None] + np.arange((ends - starts).max())
        self._members = np.where(members < ends[:, None], members, -1)
        self._bins = self._chains(bins["chromosome"], width)
        self._windows = self._chains(bins["chromosome"].iloc[starts], max(WINDOW, width))

    def fit(self, log_ratios: np.ndarray, precision: np.ndarray) -> Tumours:
        """Each row's best tumour, or none if it does not clearly beat a flat profile."""
        windows, weights = self._in_windows(log_ratios, precision)
        data = _packed(self._windows, windows, weights)
        start = np.zeros((4, len(windows)))
        start[2], start[3] = _commonest_level(windows), T_SCALE_PER_SD * noise_of(windows)
        flat, flat_score = self._flat(data, start)
        middle = median(windows, axis=1)
        best, score = self._search(data, start, middle, {2: 1})
        # Most samples are flat, and one start shows it.
        if (rows := np.flatnonzero(score > flat_score + MIN_EVIDENCE / 2)).size:
            own = data.take(rows, axis=2), start[:, rows], middle[rows]
            best[:, rows], score[rows] = self._search(*own, STARTS_KEPT)
        best = np.where(score > flat_score + MIN_EVIDENCE, best, flat)
        known = data[1] > 0
        altered = (self._path(self._windows, data, best) != NEUTRAL) & known
        fitted, subclone, offset, _ = best
        return Tumours(fitted, subclone, offset, altered.sum(axis=0) / known.sum(axis=0))

    def call(self, log_ratios: np.ndarray, precision: np.ndarray, tumours: Tumours) -> np.ndarray:
        """Each bin's state, samples × bins: an index into `COPIES` and `SUBCLONAL`."""
        data = _packed(self._bins, log_ratios, precision)
        parameters = np.array(
            [tumours.fitted, tumours.subclone, tumours.offset, noise_of(log_ratios)]
        )
        return self._path(self._bins, data, parameters)[self._bins.unpack].T

    def _chains(self, chromosomes: pd.Series, width: float) -> Chains:
        lengths = np.diff(run_starts(chromosomes), append=len(chromosomes))
        return Chains(lengths, STATE_PRIOR[: self._states], SWITCH_PER_MB * width / 1e6)

    def _in_windows(
        self, log_ratios: np.ndarray, precision: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weighted means, with outlying bins pulled in, and their relative precision."""
        cells = np.pad(log_ratios, ((0, 0), (0, 1)), constant_values=np.nan)[:, self._members]
        weights = np.where(np.isnan(cells), 0, precision[:, self._members])
        middle = median(cells, axis=2)[..., None]
        reach = OUTLIER_SDS * noise_of(log_ratios)[:, None, None]
        cells = np.nan_to_num(np.clip(cells, middle - reach, middle + reach))
        total = weights.sum(axis=2)
        total[total == 0] = np.nan
        return (cells * weights).sum(axis=2) / total, total / median(total, axis=1)[:, None]

    def _search(
        self, data: np.ndarray, start: np.ndarray, middle: np.ndarray, kept: dict[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Screen a grid of starts, and run EM from the best few: the winner, and its score."""
        fits = []
        for copies, count in kept.items():
            starts = _starts(start, copies)
            screened = np.array([self._score(data, each, middle) for each in starts])
            ranked = np.argsort(-screened, axis=0, kind="stable")[:count]
            fits += [self._improved(data, _chosen(starts, choice)) for choice in ranked]
        scores = np.array([self._score(data, each, middle) for each in fits])
        return _chosen(np.array(fits), scores.argmax(axis=0)), scores.max(axis=0)

    def _flat(self, data: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best profile without a tumour, and its log likelihood."""
        values, weights = data.astype(float)
        offset, scale = start[2:]
        for _ in range(EM_ROUNDS):
            pull = weights * (DEGREES + 1) / (DEGREES + weights * ((values - offset) / scale) ** 2)
            offset = (pull * values).sum(axis=0) / pull.sum(axis=0)
            scale = _scale((pull * (values - offset) ** 2).sum(axis=0), weights)
        flat = np.array([*start[:2], offset, scale])
        log_density = _log_density(self._residuals(data, flat)[1][NEUTRAL])
        return flat, log_density.sum(axis=0, dtype=float) + _normaliser(data, flat)

    def _score(self, data: np.ndarray, parameters: np.ndarray, middle: np.ndarray) -> np.ndarray:
        """The log posterior, under a Beta(2, 2) prior on the fraction and `NOT_DIPLOID`."""
        density = np.exp(_log_density(self._residuals(data, parameters)[1]))
        prior = np.log(6 * parameters[0] * (1 - parameters[0]))
        distance = np.abs(self._levels(parameters)[~SUBCLONAL[: self._states]] - middle)
        prior -= NOT_DIPLOID * (distance.argmin(axis=0) != NEUTRAL)
        return self._windows.forward(density)[1] + _normaliser(data, parameters) + prior

    def _improved(self, data: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        """EM, with one Gauss-Newton step on the levels in each round."""
        for _ in range(EM_ROUNDS):
            residual, excess = self._residuals(data, parameters)
            pull = self._windows.posterior(np.exp(_log_density(excess)))[0]
            pull *= data[1] * np.float32(1 + 1 / DEGREES)
            pull /= excess
            mass = pull.sum(axis=1, dtype=float)
            pull *= residual
            push = pull.sum(axis=1, dtype=float)
            pull *= residual
            scale = _scale(pull.sum(axis=(0, 1), dtype=float), data[1])

            slopes = self._doses()[:, :, None] / np.exp(self._levels(parameters) - parameters[2])
            slopes = np.concatenate([slopes, np.ones_like(slopes[:1])])
            curvature = np.einsum("isn,jsn,sn->nij", slopes, slopes, mass) + STEP_RIDGE * np.eye(3)
            step = np.linalg.solve(curvature, np.einsum("isn,sn->ni", slopes, push)[..., None])
            fraction, subclone, offset = parameters[:3] + step[..., 0].T
            fraction = np.clip(fraction, *FRACTION_RANGE)
            subclone = fraction * np.clip(subclone / fraction, *PREVALENCE_RANGE)
            parameters = np.array([fraction, subclone, offset, scale])
        return parameters

    def _path(self, chains: Chains, data: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        return chains.viterbi(_log_density(self._residuals(data, parameters)[1]))

    def _doses(self) -> np.ndarray:
        """What a unit of tumour, and of subclone, adds to each state's relative coverage."""
        return (np.array([~SUBCLONAL, SUBCLONAL]) * (COPIES - 2) / 2)[:, : self._states]

    def _levels(self, parameters: np.ndarray) -> np.ndarray:
        return np.log1p(self._doses().T @ parameters[:2]) + parameters[2]

    def _residuals(self, data: np.ndarray, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distance to each state's level, and 1 + distance² / (degrees × variance)."""
        residual = data[0] - self._levels(parameters).astype(np.float32)[:, None]
        excess = np.square(residual)
        excess *= data[1] / (DEGREES * parameters[3] ** 2).astype(np.float32)
        excess += 1
        return residual, excess


def _packed(chains: Chains, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Values and weights, each positions × samples. A missing cell has no weight."""
    both = np.where(np.isnan(values), 0, np.broadcast_arrays(values, weights))
    return np.ascontiguousarray(both.transpose(0, 2, 1)[:, chains.order], np.float32)


def _commonest_level(windows: np.ndarray) -> np.ndarray:
    """The middle of the narrowest range that holds a quarter of each row."""
    levels = []
    for row in windows:
        row = np.sort(row[~np.isnan(row)])
        span = len(row) // 4
        levels.append(row[(row[span:] - row[: len(row) - span]).argmin() + span // 2])
    return np.array(levels)


def _starts(flat: np.ndarray, copies: int) -> np.ndarray:
    """Parameters at each starting fraction, which take the flat level for so many copies."""
    starts, fraction = np.repeat(flat[None], len(START_FRACTIONS), axis=0), START_FRACTIONS[:, None]
    starts[:, 0], starts[:, 1] = fraction, fraction / 2
    starts[:, 2] -= np.log1p(fraction * (copies - 2) / 2)
    return starts


def _chosen(candidates: np.ndarray, choice: np.ndarray) -> np.ndarray:
    return np.take_along_axis(candidates, choice[None, None], axis=0)[0]


def _log_density(excess: np.ndarray) -> np.ndarray:
    logs = np.log(excess)
    logs *= np.float32(-(DEGREES + 1) / 2)
    return logs


def _normaliser(data: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    return -np.count_nonzero(data[1], axis=0) * np.log(parameters[3])


def _scale(squares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.maximum(np.sqrt(squares / np.count_nonzero(weights, axis=0)), MIN_NOISE)
