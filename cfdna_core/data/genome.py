"""Facts about the human genome builds: chromosome lengths and centromeres."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

AUTOSOMES = tuple(str(number) for number in range(1, 23))
CHROMOSOMES = (*AUTOSOMES, "X", "Y")
OTHER = "neither hg19 nor hg38"  # such as T2T, or another species
# RefSeq's names of GRCh37 and GRCh38, those of T2T, and GenBank's, without their versions.
ACCESSIONS = {"NC_012920": "MT"} | {
    f"{prefix}{first + number:06d}": name
    for prefix, first in (("NC_", 1), ("NC_", 60925), ("CM", 663))
    for number, name in enumerate(CHROMOSOMES)
}

# fmt: off
# In bp, of the GRCh37 and GRCh38 assemblies.
LENGTHS = {
    "hg19": dict(zip(CHROMOSOMES, (
        249250621, 243199373, 198022430, 191154276, 180915260, 171115067, 159138663, 146364022,
        141213431, 135534747, 135006516, 133851895, 115169878, 107349540, 102531392, 90354753,
        81195210, 78077248, 59128983, 63025520, 48129895, 51304566, 155270560, 59373566))),
    "hg38": dict(zip(CHROMOSOMES, (
        248956422, 242193529, 198295559, 190214555, 181538259, 170805979, 159345973, 145138636,
        138394717, 133797422, 135086622, 133275309, 114364328, 107043718, 101991189, 90338345,
        83257441, 80373285, 58617616, 64444167, 46709983, 50818468, 156040895, 57227415))),
}
# The boundary between the p and q cytobands.
CENTROMERES_MB = {
    "hg19": dict(zip(CHROMOSOMES, (
        125.0, 93.3, 91.0, 50.4, 48.4, 61.0, 59.9, 45.6, 49.0, 40.2, 53.7, 35.8,
        17.9, 17.6, 19.0, 36.6, 24.0, 17.2, 26.5, 27.5, 13.2, 14.7, 60.6, 12.5))),
    "hg38": dict(zip(CHROMOSOMES, (
        123.4, 93.9, 90.9, 50.0, 48.8, 59.8, 60.1, 45.2, 43.0, 39.8, 53.4, 35.5,
        17.7, 17.2, 19.0, 36.8, 25.1, 18.5, 26.2, 28.1, 12.0, 15.0, 61.0, 10.4))),
}
# fmt: on
# On X, in whichever build reaches further: where the first such region ends, and the second starts.
PSEUDO_AUTOSOMAL = 2_781_479, 154_931_044
FAR_APART = 100_000_000_000  # bp: longer than any species' chromosome


def chromosome_names(texts: Iterable[str]) -> dict[str, str]:
    """One spelling for `chr1`, `1` and `NC_000001.10`. Some tools number X and Y as 23 and 24, but
    so does a genome with more chromosomes."""
    names = {text: text.upper().removeprefix("CHR").lstrip(" 0") for text in texts}
    names = {text: ACCESSIONS.get(name.partition(".")[0], name) for text, name in names.items()}
    has_more = {"X", "23"} <= set(names.values()) or "27" in names.values()  # PLINK goes on to 26
    aliases = {"M": "MT"} if has_more else {"M": "MT", "23": "X", "24": "Y"}
    return {text: aliases.get(name, name) for text, name in names.items()}


def build_of(bins: pd.DataFrame) -> tuple[str, str] | None:
    """The build of these bins and a bin that shows it, if they reach a chromosome's end."""
    impossible = {
        build: bins["start"] > bins["chromosome"].map(lengths) for build, lengths in LENGTHS.items()
    }
    is_foreign = (impossible["hg19"] & impossible["hg38"]) | bins["chromosome"].isin(["23", "27"])
    if is_foreign.any():
        return OTHER, str(is_foreign.idxmax())
    for build, other in (("hg19", "hg38"), ("hg38", "hg19")):
        evidence = impossible[other] | (bins["end"] == bins["chromosome"].map(LENGTHS[build]))
        if evidence.any() and not impossible[build].any():
            return build, str(evidence.idxmax())
    return None


def on_one_line(*tables: pd.DataFrame) -> list[np.ndarray]:
    """Each table's starts and ends, as if all chromosomes lay on one line, far from each other."""
    known = pd.Index(tables[0]["chromosome"]).unique()
    return [
        FAR_APART * known.get_indexer(x["chromosome"]) + x[["start", "end"]].to_numpy(np.int64).T
        for x in tables
    ]


def overlapping(bins: pd.DataFrame, regions: pd.DataFrame) -> np.ndarray:
    """A mask of the bins that start before the end of some region, and end after its start."""
    (start, end), (first, last) = on_one_line(bins, regions)
    order = first.argsort()
    reach = np.append(np.maximum.accumulate(last[order]), -1)
    return reach[np.searchsorted(first[order], end) - 1] > start


def arms(bins: pd.DataFrame, build: str | None) -> pd.Series:
    """Each bin's arm, such as `8q`. Without a build, the two builds' centromeres are averaged."""
    centromeres = pd.DataFrame(CENTROMERES_MB)
    position = bins["chromosome"].map(
        centromeres[build] if build in LENGTHS else centromeres.mean(axis=1)
    )
    is_short_arm = (bins["start"] + bins["end"]) / 2e6 < position
    return bins["chromosome"] + np.where(is_short_arm, "p", "q")
