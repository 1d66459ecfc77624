"""Writing one sample's bins as a wig or a BED file."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...data import genome
from ...data.features import Features
from ...errors import InputError
from .delimited import number_texts

LEAST_MEDIAN = 1000  # of scaled depths: rounding then moves a typical bin by 0.05% at most


def rounded(values: np.ndarray) -> np.ndarray:
    """Whole numbers, of which only a true zero is 0, since HMMcopy discards a bin without reads."""
    return np.where(values > 0, np.maximum(values.round(), 1), values)


def as_whole_counts(depths: pd.Series) -> pd.Series:
    """HMMcopy cuts off decimals, so depths are scaled by a power of ten and rounded."""
    if not (depths % 1 > 0).any():
        return depths
    power = max(np.ceil(np.log10(LEAST_MEDIAN / depths[depths > 0].median())), 0)
    return pd.Series(rounded(depths.to_numpy() * 10**power), depths.index)


def bed_bytes(series: pd.Series) -> bytes:
    """Chromosome, start, end and value, 0-based as BED is."""
    lines = (f"{name}\t{start}\t{end}\t{text}\n" for name, start, end, text in _rows(series))
    return "".join(lines).encode()


def wig_bytes(series: pd.Series) -> bytes:
    """fixedStep sections as readCounter writes them: one per chromosome on a regular grid."""
    lines, expected, step = [], None, 0
    for chromosome, start, end, text in _rows(series):
        # readCounter gives a chromosome's last bin the full step, though it is shorter.
        is_last = end - start < step and any(end in x.values() for x in genome.LENGTHS.values())
        if (chromosome, start) != expected or not (end - start == step or is_last):
            step = end - start
            lines.append(f"fixedStep chrom={chromosome} start={start + 1} step={step} span={step}")
        lines.append(text)
        expected = (chromosome, start + step)
    return "".join(f"{line}\n" for line in lines).encode()


def _rows(series: pd.Series) -> list[tuple[str, int, int, str]]:
    """Each bin as a half-open, 0-based interval with its value."""
    features = Features(series.index)
    if (bins := features.written_bins) is None:
        raise InputError(
            "wig and BED files need features named as bins, such as chr1:1-1000000. "
            "Download these profiles as a table."
        )
    starts, ends = (bins[edge].to_numpy() for edge in ("start", "end"))
    # Names do not say how they count, but round numbers do: 1-1000, 0-1000 or 0-999.
    if (starts % 10 == 1).mean() > 0.5 and starts.min() > 0:
        starts = starts - 1
    elif (ends % 10 == 9).mean() > 0.5:
        ends = np.where(ends % 10 == 9, ends + 1, ends)
    texts = number_texts(series.to_numpy(float, na_value=np.nan), missing="NaN").to_pylist()
    rows = list(zip(bins["chromosome"], starts.tolist(), ends.tolist(), texts))
    return [rows[position] for position in _order(features, bins)]


def _order(features: Features, bins: pd.DataFrame) -> np.ndarray:
    """HMMcopy joins GC by position, so the chromosomes keep the order that they came in."""
    place = pd.factorize(bins["chromosome"])[0]
    if (np.diff(place) < 0).any():  # shuffled rows, as from deepTools, have no order to keep
        return features.natural_order()
    return np.lexsort((bins["end"], bins["start"], place))
