"""From coverage to calls: one noise model, one segmentation and one two-copy level per sample.

1. Noise. A bin's weight w is its precision among the controls, drawn toward what its reads and
   length would give. A library's noise s comes from the steps between its neighbouring bins. A
   stretch's variance is s² / Σw, plus the excess that its arm shows in held-out controls. The
   excess is drawn toward the other arms' by 10 controls' worth, and widened as for Student's t. It
   grows for part of an arm, for a rough library, and for a strong library bias.
2. Segments. Each arm of the autosomes and X is cut by optimal partitioning (Jackson et al. 2005),
   with a penalty of 3 ln(bins). An arm of over 31 bins is first thinned to its 30 likeliest cuts.
3. A tumour. As in ichorCNA, c copies at fraction f lie at 1 + f (c − 2) / 2 times the two-copy
   level. Segments have 0 to 6 copies, Student t noise of 6 degrees of freedom, and a scatter of 0.1
   copy. Two kinds of tumour are averaged, with 15% and 45% of the genome altered. 2% of segments
   may be lone events, and one under 50 Mb counts for less. `subclones` adds the states 1.5 and 2.5.
4. The call. A tumour must beat a flat profile by 3 nats. The flat one may be up to 4 times as rough
   as the controls, as far as they differ among themselves. The interval holds every fraction within
   2.5 nats of the best.
5. The two-copy level is the robust mean of the segments with two copies. A z-score is a region's
   distance from it, over that SD. X and Y are scored against the sample's own sex, and controls of
   both sexes set the norm for X. Y is read whole.
6. Findings. A segment is named beyond |z| = 4.5, or beyond 2 where the tumour's state is altered.
   So is a chromosome beyond 4.5 whose segments agree.
7. The limits. With σ the SD of the library's typical arm, the calling threshold is 4σ. The
   detection limit is 6σ exp(1.3 τ), where τ is the SD of the logarithm of the controls' roughness.
   That formula was fitted to simulated tumours, and is checked on real libraries.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from ... import progress
from ...numerics.robust import positive_or_nan
from ..parts import joined
from .baseline import Denoised
from .block import Block
from .calls import CopyNumber
from .changes import stretches
from .gaps import not_assessed
from .panel import Panel
from .regions import NAMED_Z, SHOWS_Z, TRISOMIES, Z_LIMIT
from .z_scores import Dosage

BLOCK_CELLS, BLOCK_SAMPLES = 1_500_000, 128  # bound the memory
# Of its fraction: what a tumour's shortest changes add to the noise, at most, in 9 of 10 real ones.
TUMOUR_NOISE = 0.04
LEADING_PATTERNS = 3  # of library bias: those of GC content, which a change of pipeline moves


@dataclass(frozen=True, eq=False)
class Called:
    copy_number: CopyNumber | None
    dosage: Dosage
    denoised: pd.DataFrame


def call(
    denoise: Callable[[slice], Denoised],
    stated: pd.DataFrame,
    panel: Panel,
    subclones: bool,
    only_z: bool = False,
) -> Called:
    """`denoise` gives some of the samples, and `stated` is from `sheet.stated`. Naming the changes
    takes as long as all the rest, which `only_z` saves."""
    step, parts = int(np.clip(BLOCK_CELLS // len(panel.grid.bins), 1, BLOCK_SAMPLES)), []
    for start in progress.steps(range(0, len(stated), step), "Calling copy number"):
        rows = slice(start, start + step)
        block = Block(denoise(rows), stated.iloc[rows], panel, subclones)
        ratios, bins = block.denoised.ratios, panel.grid.bins.index
        denoised = pd.DataFrame(ratios, block.stated.index, bins, np.float32)
        parts.append(Called(None if only_z else _calls(block), block.dosage, denoised))
    return joined(parts, stated.index)


def _calls(block: Block) -> CopyNumber:
    grid, ids, ratios = block.panel.grid, block.stated.index, block.denoised.ratios
    log_ratios = np.log2(ratios[:, grid.autosomes] / block.tumours.level[:, None])
    table, estimates = _stretches(block), _estimates(block)
    if block.subclones:
        estimates["subclone_prevalence"] = _prevalence(block, table)
    return CopyNumber(
        estimates=estimates,
        sex=block.sex,
        stretches=table.set_axis(ids[table.pop("sample")]),
        log_ratios=pd.DataFrame(log_ratios, ids, grid.autosomal_bins.index, np.float32),
        failed=estimates["tumour_fraction"].isna().rename("failed"),
        bins=grid.autosomal_bins,
    )


def _estimates(block: Block) -> pd.DataFrame:
    """A row per sample: what was found, and what could have been."""
    panel, tumours, noise = block.panel, block.tumours, block.denoised.noise
    # The library's own noise, which a tumour cannot have lowered below the controls'.
    by_tumour = TUMOUR_NOISE * np.nan_to_num(tumours.fraction)
    own_noise = np.sqrt(np.fmax(noise**2 - by_tumour**2, np.fmin(noise, panel.norms.noise) ** 2))
    variance = block.region_variance(block.whole_weight, 1, own_noise)
    limit = panel.detection_limit(variance)

    is_read = ~np.isnan(block.denoised.ratios) & ((panel.baseline.precision > 0) | panel.grid.on_y)
    is_read[np.ix_(block.sex["normal_x"].isna(), panel.grid.on_x)] = False
    screened = block.dosage.unit.reindex(columns=TRISOMIES)
    strongest = np.abs(block.denoised.strengths[:, :LEADING_PATTERNS]).max(axis=1, initial=0)
    columns = {
        "tumour_fraction": tumours.fraction,
        "tumour_fraction_low": tumours.low,
        "tumour_fraction_high": np.maximum(tumours.high, limit * (tumours.fraction == 0)),
        "detection_limit": limit,
        "calling_threshold": panel.calling_threshold(variance),
        "not_assessed": not_assessed(is_read, panel.grid),
        # A trisomy adds its fetal fraction, in copies.
        "smallest_fetal_fraction": SHOWS_Z * screened.max(axis=1),
        "unscreened": [" and ".join(compress(TRISOMIES, x)) for x in screened.isna().to_numpy()],
        "bin_noise": noise,
        "leverage": block.denoised.leverage,
        # Over the controls', as far as a tumour cannot explain them.
        "noise": noise / np.hypot(panel.norms.noise, by_tumour),
        "library_bias": strongest / panel.norms.strength,
    }
    return pd.DataFrame(columns, block.stated.index)


def _stretches(block: Block) -> pd.DataFrame:
    segments, sample, names = block.segments, block.segments.sample, block.regions.names
    chromosome = names[block.chromosome]
    on_x = chromosome == "X"
    normal = np.where(on_x, block.sex["normal_x"].to_numpy()[sample] / 2, 1)
    doubt = np.where(on_x, block.sex["normal_x_sd"].to_numpy()[sample] / 2, 0)
    variance = block.segment_variance(normal) + block.tumours.level_variance[sample]
    unit = np.hypot(np.sqrt(variance), doubt)
    z = (block.ratio - normal) / unit

    whole = block.region_ratio[sample, block.chromosome]
    whole_unit = block.dosage.unit.to_numpy()[sample, block.chromosome] / 2
    whole_z = (whole - normal) / np.hypot(whole_unit, doubt)
    is_screened = on_x | (np.isin(chromosome, TRISOMIES) & (whole_z > 0))
    limit = np.where(block.is_pregnant & is_screened, Z_LIMIT, NAMED_Z)
    columns = segments._asdict() | {
        "chromosome": chromosome,
        "arm": names[block.arm],
        "normal": 2 * normal,
        "ratio": block.ratio / normal,
        "total": segments.weight * block.ratio / normal,
        "z": z,
        "unit": unit / normal,
        "pull": z / unit,
        "precision": unit**-2,
        "copies": block.copies,
        "broad": block.is_broad,
        "counts": block.counts,
        "maternal": block.is_maternal,
        "whole_ratio": whole / normal,
        "whole_side": np.where(np.abs(whole_z) > limit, np.sign(whole_z), 0),
    }
    table = stretches(pd.DataFrame(columns)[~np.isnan(z)], block.regions.longest_focal)
    return _with_copy_numbers(block, table)


def _with_copy_numbers(block: Block, table: pd.DataFrame) -> pd.DataFrame:
    """A change is the tumour's, or without one in every cell. One that is too small for that
    is in only some of them: subclonal."""
    fraction = block.tumours.fraction[table["sample"]]
    measured = (table["ratio"] - 1) * table["normal"] / np.where(fraction > 0, fraction, 1)
    change = (table["copies"] - 2).where(table["copies"] != 2, measured.round())
    normal, bins = table["normal"].round(), block.panel.grid.bins
    table = table.assign(
        start=bins["start"].to_numpy()[table["first"]],
        end=bins["end"].to_numpy()[table["last"]],
        measured=measured,
        subclonal=(table["side"] != 0) & (change.abs() < 1),
        copy_number=(normal + table["side"] * np.maximum(change.abs(), 1)).clip(0).astype(int),
    )
    return table.drop(columns=["unit", "pull", "precision", "whole_ratio", "whole_side"])


def _prevalence(block: Block, table: pd.DataFrame) -> np.ndarray:
    """The share of the tumour that carries its subclonal changes."""
    weight = table["weight"] * (table["copies"] % 1 > 0)
    total, size = (
        np.bincount(table["sample"], x, block.count)
        for x in (weight * table["measured"].abs(), weight)
    )
    return total / positive_or_nan(size)
