"""Copies of X and Y.

Everybody healthy lies on one line, x + y = 2: women at one end, men at the other, and a woman who
carries a boy as far along as her fetal fraction. The controls fix that line for their protocol.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...numerics.robust import median, robust_sd
from .baseline import ONE_X_BELOW
from .regions import NAMED_Z, Z_LIMIT

# The coverage of one copy, where no control shows it, and its relative error. Three errors either
# way span a Y that maps better than the autosomes, and one that maps under half as well.
WHOLE_Y, UNKNOWN_Y_ERROR = 0.42, 0.18
LIBRARY_Y_ERROR = 0.05  # relative: Y is not denoised, and library bias moves it by a few percent
MOST_BACKGROUND = 0.015  # stray coverage on Y in women; a boy at 3% fetal fraction gives this
BACKGROUND_RANGE = 0.008  # within which women lie together: a boy at 1.6%
MIN_Y_SPREAD = 0.005  # with less, boys' fetal fractions vary too little to show the line's slope
EMPTY_SHARE = 0.25  # of a well-covered Y bin: under it a bin is unmappable
STRAY_RATIO = 4.0  # times the typical bin: a bin that attracts reads from elsewhere
LEAST_Y_SPREAD = 1e-4  # where women have no stray reads at all: a boy at 0.02%
WHOLE_COPY = 0.2  # this near a whole number of copies, a change is in every cell
MOST_FETAL = 0.5  # copies: a larger change is the mother's own
BRIDGES_SEXES = 0.25  # a tumour of this fraction with two more X takes a man half way to a woman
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


def is_male(x: np.ndarray, y: np.ndarray, tumour: np.ndarray | float = 0) -> np.ndarray:
    """From copies of both, so that 45,X is female and XXY male. Either may be NaN. A tumour can
    lose Y only in its own share of the DNA."""
    has_one_x, own_y = x < ONE_X_BELOW, y / np.maximum(1 - tumour, SOME_Y)
    return np.where(np.isnan(y), has_one_x, (own_y > MOST_OF_Y) | (has_one_x & (own_y > SOME_Y)))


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
        scatter = robust_sd(levels / whole - 1)
        error = float(np.sqrt((len(levels) * scatter**2 + LIBRARY_Y_ERROR**2) / len(levels)))
    elif (
        boys.any() and not np.isnan(x_level[others]).any() and y_level[others].std() > MIN_Y_SPREAD
    ):
        whole, error = _slope(
            x_level[others], y_level[others] - background, strengths[others], prior
        )
    line = SexLine(background, whole, max(spread, LEAST_Y_SPREAD), error)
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


def read_sex(
    x: np.ndarray,
    y: np.ndarray,
    x_sd: np.ndarray,
    y_sd: np.ndarray,
    tumour: np.ndarray,
    stated: pd.DataFrame,
    line: SexLine,
) -> pd.DataFrame:
    """Each sample's `sex`, and what X and Y should then be: `normal_x` copies, give or take
    `normal_x_sd`, since male DNA in a woman takes its share from X.

    `x` and `y` are each sample's copies, NaN without such bins, and their SDs are those in a woman.
    """
    from_x, is_pregnant = 2 - x, stated["is_pregnant"].to_numpy()
    # Without Y, a man's tumour that gained X looks like a woman's that lost it.
    is_between = np.abs(x - ONE_X_BELOW) < 0.5 - WHOLE_COPY
    is_open = np.isnan(y) & (np.isnan(x) | (is_between & (tumour > BRIDGES_SEXES)))
    sex = np.where(is_male(x, y, tumour), "male", "female")
    sex = np.where(is_open, stated["sex"].where(~np.isnan(x), ""), sex)
    is_man = sex == "male"

    has_boy = ~is_man & (y > NAMED_Z * y_sd)
    y_error = np.hypot(y_sd, line.whole_error * np.fmin(from_x, y).clip(0))
    margin = Z_LIMIT * np.hypot(y_error, x_sd)  # within which X and Y tell of the same male DNA
    # XXY takes nothing from X, and XYY half of what it adds to Y.
    has_two_y = has_boy & (from_x > y / 4) & (y - from_x > margin)
    # Without Y, a boy and 45,X look alike.
    unseen = np.where(is_pregnant, from_x.clip(0, MOST_FETAL), 0)
    male_dna = np.select([is_man, has_two_y, np.isnan(y)], [1, from_x, unseen], y)
    trust_x = np.nan_to_num(y_error**2 / (y_error**2 + x_sd**2))
    agrees = np.abs(from_x - male_dna) < margin
    fraction = male_dna + np.where(agrees, trust_x * (from_x - male_dna), 0)
    man_z = np.where(is_man, (y - 1) / line.whole_error, 0)
    columns = {
        "sex": sex,
        "x": x,
        "y": y,
        "normal_x": np.where(sex == "", np.nan, 2 - male_dna),
        "normal_x_sd": np.where(is_man | np.isnan(y), 0, y_error),
        "y_side": np.where(np.abs(man_z) > NAMED_Z, np.sign(man_z), has_two_y),
        "male_dna": np.where(has_boy, fraction, np.nan),
    }
    return pd.DataFrame(columns, stated.index)


def fetal_fractions(sex: pd.DataFrame) -> pd.DataFrame:
    """A boy's share of the DNA by each chromosome; NaN where no male DNA shows in a woman."""
    shares = pd.DataFrame({"from_x": 2 - sex["x"], "from_y": sex["y"]})
    return shares.where(sex["male_dna"].notna(), axis=0)
