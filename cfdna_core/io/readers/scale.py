"""Settling whether a file's values are log2 or linear, and what follows from that."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...data.kinds import is_signed
from ...data.questions import LINEAR, LOG2, SCALES, question
from ...errors import InputError
from . import vocabulary
from .file_profiles import FileProfiles

QDNASEQ, DAGIP = "QDNAseq bins", "DAGIP per-sample table"  # the formats with rules of their own
MASKED = -1  # as DAGIP and HMMcopy mark a bin without a value
RATIOS_BELOW = 2  # the median of ratios is near 1, and near 0 in log2; that of counts is higher
LOG2_COUNTS_BELOW = 40  # no bin holds 2⁴⁰ reads
# Counts have a variance of at least their mean. Their logarithms have far less than this share.
QUIETER_THAN_COUNTS = 0.1
SD_PER_MAD = 1.4826  # of a normal distribution


def with_scale(file: FileProfiles, answer: str | None) -> FileProfiles:
    """The user's answer overrides the format. Without either, the scale stays open."""
    if answer == LINEAR:
        file = _unmasked(replace(file, log2=False))
        return replace(file, kind="real") if is_signed(file.values) else file
    if answer == LOG2 or (file.format == QDNASEQ and _is_qdnaseq_log2(file)):
        return _in_log2(file)
    return _unmasked(file) if file.format == DAGIP else file


def _unmasked(file: FileProfiles) -> FileProfiles:
    negative = file.values < 0
    if not negative.any() or (file.values[negative] != MASKED).any():
        return file
    note = "Cells of −1 mark masked bins, and are missing values."
    return replace(file, values=np.where(negative, np.nan, file.values), notes=(*file.notes, note))


def _in_log2(file: FileProfiles) -> FileProfiles:
    level = _level(file.values)
    family = vocabulary.family(file.features[:5].to_pylist())
    if family in ("lengths", "motifs") or (file.values > LOG2_COUNTS_BELOW).any():
        raise InputError(f"'{file.name}' does not hold log2 of coverage. Choose the linear scale.")
    if level < RATIOS_BELOW:
        return replace(file, kind="coverage", log2=True, gc_corrected=True)
    # As counts, they can be corrected for GC and written as a wig. Ratios can be neither.
    counts = np.where(file.values < -LOG2_COUNTS_BELOW, 0, np.exp2(file.values))
    notes = (*file.notes, "The values were log2 of counts, and were turned back into counts.")
    return replace(file, kind="coverage", log2=False, values=counts, notes=notes)


def _is_qdnaseq_log2(file: FileProfiles) -> bool:
    """`exportBins` writes counts or ratios, in log2 unless told not to, all under one header."""
    values = file.values[np.isfinite(file.values)]
    if (values < 0).any():
        return True
    level = _level(values)
    if level < RATIOS_BELOW or values.max() > LOG2_COUNTS_BELOW or not (values % 1).any():
        return False
    first = file.values[np.isfinite(file.values).sum(axis=1).argmax()]
    spread = SD_PER_MAD * _level(np.abs(first - _level(first)))
    if spread**2 < QUIETER_THAN_COUNTS * level:
        return True
    doubt = f"'{file.name}' has values near {level:.3g}, which may be counts or their logarithms."
    raise question(doubt, "scale", SCALES)


def _level(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if known.size else 0.0
