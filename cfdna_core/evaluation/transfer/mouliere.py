"""The hand-picked fragment length features of Mouliere et al. 2018, as a baseline."""

from __future__ import annotations

import numpy as np
import pandas as pd

# As the batch-NMF paper lists them: shares of a range of lengths, and ratios of two shares.
SHARES = ((20, 150), (100, 150), (160, 180), (180, 220), (250, 320))
RATIOS = (((20, 150), (160, 180)), ((100, 150), (163, 169)), ((20, 150), (180, 220)))
SHORTEST = 50  # so few fragments are shorter that a histogram from here supplies 20 to 150 bp
AMPLITUDE = "10-bp amplitude"
PERIOD = 10.4  # bp per turn of the DNA helix
WAVY = (75, 150)  # the lengths below the main peak, where the wave shows
WAVY_NEEDED = (110, 150)  # about four turns, to tell the wave from the trend under it


def mouliere_features(shares: np.ndarray, lengths: np.ndarray) -> tuple[pd.DataFrame, list[str]]:
    """The features that these lengths can supply, and the names of those that they cannot."""
    shares, width = np.nan_to_num(shares), np.median(np.diff(lengths))

    def inside(low: int, high: int) -> np.ndarray:
        return (lengths >= low) & (lengths <= high)

    def covered(low: int, high: int) -> bool:
        reaches = lengths[0] - width < max(low, SHORTEST) and lengths[-1] + width > high
        return bool(reaches and inside(low, high).any())

    columns, missing = {}, []
    for ranges in [*([bounds] for bounds in SHARES), *RATIOS]:
        name = " / ".join(f"P({low}–{high})" for low, high in ranges)
        if all(covered(*bounds) for bounds in ranges):
            share, *divisor = (shares @ inside(*bounds) for bounds in ranges)
            columns[name] = share / np.maximum(divisor[0], 1e-6) if divisor else share
        else:
            missing.append(name)
    if covered(*WAVY_NEEDED) and width <= PERIOD / 4:
        columns[AMPLITUDE] = _amplitude(shares[:, inside(*WAVY)], lengths[inside(*WAVY)])
    else:
        missing.append(AMPLITUDE)
    return pd.DataFrame(columns), missing


def _amplitude(shares: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The height of a wave with DNA's helical period, fitted on top of a cubic trend."""
    phase = 2 * np.pi * lengths / PERIOD
    trend = np.vander((lengths - lengths.mean()) / lengths.std(), 4)
    design = np.column_stack([np.cos(phase), np.sin(phase), trend])
    return np.hypot(*(np.linalg.pinv(design)[:2] @ shares.T))
