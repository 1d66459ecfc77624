"""Copies of X and Y.

Everybody healthy lies on one line, x + y = 2: women at one end, men at the other, and a woman who
carries a boy as far along as her fetal fraction. The controls fix that line for their protocol.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...numerics.robust import MAD_PER_SD, median

WHOLE_Y = 0.5  # the coverage of one copy, if its bins map as well as the autosomes'
UNKNOWN_Y_ERROR = 0.5  # relative: Y's bins can map half as well as that
LIBRARY_Y_ERROR = 0.05  # relative: Y is not denoised, and library bias moves it by a few percent
MOST_BACKGROUND = 0.015  # stray coverage on Y in women; a boy at 3% fetal fraction gives this
BACKGROUND_RANGE = 0.008  # within which women lie together: a boy at 1.6%
MIN_Y_SPREAD = 0.005  # with less, boys' fetal fractions vary too little to show the line's slope
EMPTY_SHARE = 0.25  # of a well-covered Y bin: under it a bin is unmappable
STRAY_RATIO = 4.0  # times the typical bin: a bin that attracts reads from elsewhere
ONE_X_BELOW = 1.5  # copies
SOME_Y, MOST_OF_Y = 0.15, 0.5  # copies: a man who lost most of Y; more than any fetus gives


@dataclass(frozen=True)
class SexLine:
    """Y's coverage is `background` + copies × `whole`."""

    background: float = 0.0
    whole: float = WHOLE_Y
    background_spread: float = BACKGROUND_RANGE / 3
    whole_error: float = UNKNOWN_Y_ERROR  # relative

    def copies(self, y_level: np.ndarray) -> np.ndarray:
        return (y_level - self.background) / self.whole


def is_male(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """From copies of both, so that 45,X is female and XXY male. Either may be NaN."""
    has_one_x = x < ONE_X_BELOW
    return np.where(np.isnan(y), has_one_x, (y > MOST_OF_Y) | (has_one_x & (y > SOME_Y)))


def usable_y_bins(values: np.ndarray) -> np.ndarray:
    """Of the controls' Y bins, those that show a Y when there is one, and not otherwise."""
    if not values.size:
        return np.zeros(values.shape[1], bool)
    values = np.nan_to_num(values)
    mean, least = values.mean(axis=0), np.quantile(values, 0.1, axis=0)
    is_stray = least > max(STRAY_RATIO * np.quantile(least, 0.75), MOST_BACKGROUND)
    return ~is_stray & (mean >= EMPTY_SHARE * np.quantile(mean[~is_stray], 0.75))


def fit_sex_line(
    x_level: np.ndarray, y_level: np.ndarray, strengths: np.ndarray, prior: SexLine
) -> tuple[SexLine, np.ndarray]:
    """The line, and each control's share of male DNA. Levels are relative to the autosomes."""
    men = is_male(2 * x_level, prior.copies(y_level))
    others = ~men & ~np.isnan(y_level)
    lowest = np.quantile(y_level[others], 0.1) if others.any() else np.inf
    women = others & (y_level < lowest + BACKGROUND_RANGE) & (lowest < MOST_BACKGROUND or men.any())
    boys = others & ~women

    background, spread = prior.background, prior.background_spread
    if women.any():
        background = float(y_level[women].mean())
    if women.sum() > 2:
        # Widened as for Student's t, since a few women can agree by chance.
        spread = float(np.std(y_level[women], ddof=1) * (1 + 4 / (women.sum() - 2)))

    whole, error = prior.whole, max(prior.whole_error, 2 * LIBRARY_Y_ERROR)
    if (measured := men & ~np.isnan(y_level)).any():
        levels = y_level[measured] - background
        whole = float(median(levels))
        scatter = median(np.abs(levels / whole - 1)) / MAD_PER_SD
        error = float(np.sqrt((len(levels) * scatter**2 + LIBRARY_Y_ERROR**2) / len(levels)))
    elif (
        boys.any() and not np.isnan(x_level[others]).any() and y_level[others].std() > MIN_Y_SPREAD
    ):
        whole, error = _slope(
            x_level[others], y_level[others] - background, strengths[others], prior
        )
    line = SexLine(background, whole, spread, error)
    return line, np.where(men, 1, np.where(boys, line.copies(y_level), 0))


def _slope(
    x: np.ndarray, y: np.ndarray, strengths: np.ndarray, prior: SexLine
) -> tuple[float, float]:
    """A whole Y's coverage and its relative error, from how X falls as Y rises in pregnancies."""
    design = np.column_stack([np.ones(len(x)), y, strengths[:, : (len(x) - 2) // 3]])
    if (freedom := len(x) - design.shape[1]) < 2:
        return prior.whole, prior.whole_error
    inverse = np.linalg.pinv(design)
    two_copies, fall, *_ = fit = inverse @ x
    variance = ((x - design @ fit) ** 2).sum() / freedom * (inverse[1] @ inverse[1]) / two_copies**2
    expected = 1 / (2 * prior.whole)
    trust = 1 / (1 + variance / (expected * prior.whole_error) ** 2)
    slope = max(trust * -fall / two_copies + (1 - trust) * expected, expected / 4)
    return 1 / (2 * slope), float(np.hypot(np.sqrt(trust * variance) / slope, LIBRARY_Y_ERROR))
