"""Settling whether a file's values are log2 or linear, and what follows from that."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...data.kinds import is_signed
from ...data.profiles import Profiles
from ...data.questions import LOG2, SCALES, question
from ...errors import InputError
from ...numerics.robust import MAD_PER_SD, median

MASKED = -1  # as DAGIP, Control-FREEC and HMMcopy mark a bin without a value
RATIOS_BELOW = 2  # the median of ratios is near 1, and near 0 in log2; that of counts is higher
LOG2_COUNTS_BELOW = 40  # no bin holds 2⁴⁰ reads
# Counts have a variance of at least their mean. Their logarithms have far less than this share.
QUIETER_THAN_COUNTS = 0.1
# Of bins that equal the one before. Measured values seldom do, and calls or segments nearly always.
MOST_REPEATED, FEWEST_BINS = 0.7, 10


def on_scale(file: Profiles, scale: str) -> Profiles:
    """The user's answer overrides the format."""
    if scale != LOG2:
        file = unmasked(replace(file, log2=False))
        return replace(file, kind="real") if is_signed(file.values) else file
    if file.features.noun in ("length", "motif") or (file.values > LOG2_COUNTS_BELOW).any():
        raise InputError(
            f"'{file.source.name}' does not hold log2 of coverage. Choose the linear scale."
        )
    if not median(file.values.ravel()) >= RATIOS_BELOW:
        return replace(file, kind="coverage", log2=True, gc_corrected=True)
    # As counts, they can be corrected for GC and written as a wig. Ratios can be neither.
    counts = np.exp2(file.table).mask(file.table < -LOG2_COUNTS_BELOW, 0)
    notes = (*file.notes, "The values were log2 of counts, and were turned back into counts.")
    return replace(file, table=counts, kind="coverage", log2=False, notes=notes)


def unmasked(file: Profiles) -> Profiles:
    negative = file.values < 0
    if not negative.any() or (file.values[negative] != MASKED).any():
        return file
    note = "Cells of −1 mark masked bins, and are missing values."
    return replace(file, table=file.table.mask(negative), notes=(*file.notes, note))


def qdnaseq_scale(file: Profiles) -> Profiles:
    """`exportBins` writes counts, ratios, segments or calls, all under one header, and the first
    three in log2 unless told not to."""
    name, first = file.source.name, file.values[np.isfinite(file.values).sum(axis=1).argmax()]
    first = first[np.isfinite(first)]
    if len(first) > FEWEST_BINS and np.mean(np.diff(first) == 0) > MOST_REPEATED:
        raise InputError(
            f"'{name}' holds QDNAseq's calls or segments, not coverage. Export it again with "
            'exportBins, as the type "copynumber", or export the read counts.'
        )
    if (file.values < 0).any():
        return on_scale(file, LOG2)
    level = median(file.values.ravel())
    if not level >= RATIOS_BELOW or first.max() > LOG2_COUNTS_BELOW or not (first % 1).any():
        return file
    spread = median(np.abs(first - median(first))) / MAD_PER_SD
    if spread**2 < QUIETER_THAN_COUNTS * level:
        return on_scale(file, LOG2)
    doubt = f"'{name}' has values near {level:.3g}, which may be counts or their logarithms."
    raise question(doubt, "scale", SCALES)
