"""Carrying GC content, mappability and blacklists onto a table's bins."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..errors import InputError
from ..numerics.robust import positive_or_nan
from . import genome
from .features import Features, require_same_build

MOST_UNKNOWN = 0.5  # gaps in the genome leave some bins without a value; a wrong track leaves most
FINER_BELOW = 0.6  # of the table's bin width: half as wide is finer, even with a base to spare


def values_on(features: Features, track: pd.Series, what: str) -> np.ndarray:
    """The track's value in each bin; NaN where unknown. A finer track is averaged."""
    if not isinstance(track, pd.Series):
        raise InputError(f"{what} is not a Series indexed by bin. Read it with read_annotation.")
    values = pd.to_numeric(track, errors="coerce").to_numpy(float)
    values = np.where((values < 0) | np.isinf(values), np.nan, values)  # tools write -1 for unknown
    theirs = Features(track.index)
    require_same_build(features.build, theirs.build, "The table", what)
    if _is_finer(theirs, features):
        assert features.bins is not None and theirs.bins is not None
        result = _averaged(features.bins, theirs.bins.assign(value=values).dropna())
    else:
        result = np.append(values, np.nan)[features.locate(theirs, "The table", what)]
    if np.isnan(result).mean() > MOST_UNKNOWN:
        raise InputError(
            f"{what} has no value for most bins, such as '{features.names[0]}'; its own first bin "
            f"is '{theirs.names[0]}'. Give annotation for the table's genome and bin grid."
        )
    return result


def blacklisted(features: Features, regions: pd.DataFrame) -> np.ndarray:
    """Which bins overlap a region. `regions` starts with chromosome, start and end, as BED does."""
    if not isinstance(regions, pd.DataFrame) or regions.shape[1] < 3:
        raise InputError("The blacklist is not a table of regions. Read it with read_blacklist.")
    if (bins := features.bins) is None:
        raise InputError("A blacklist needs features named as bins, such as chr1:1-1000000.")
    regions = regions.iloc[:, :3].set_axis(bins.columns, axis=1).astype({"chromosome": str})
    names = regions["chromosome"].map(genome.chromosome_names(regions["chromosome"].unique()))
    regions = regions.assign(chromosome=names)[names.isin(features.chromosomes)]
    # A start such as 1000001 counts from 1, and BED counts from 0.
    counts_from_1 = bins["start"] % 10 == 1
    return genome.overlapping(bins.assign(start=bins["start"] - counts_from_1), regions)


def _is_finer(track: Features, table: Features) -> bool:
    if track.bins is None or table.bins is None:
        return False
    fine, coarse = ((bins["end"] - bins["start"]).median() for bins in (track.bins, table.bins))
    return bool(fine < FINER_BELOW * coarse)


def _averaged(bins: pd.DataFrame, track: pd.DataFrame) -> np.ndarray:
    """Over those of the track's bins whose middle lies in each; NaN where there are none."""
    edges, spans = genome.on_one_line(bins, track)
    values = track["value"].set_axis(spans.mean(axis=0)).sort_index()
    first, last = np.searchsorted(values.index, edges)
    total = np.append(0, values.cumsum())
    return (total[last] - total[first]) / positive_or_nan(last - first)
