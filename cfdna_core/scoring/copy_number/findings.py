"""A sample's calls as a geneticist would say them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .calls import NO_CALL, CopyNumber
from .regions import TRISOMIES
from .sex import WHOLE_COPY

# Methods of measuring a fetal fraction differ by up to about a third.
FRACTIONS_DISAGREE = 1.5
MOST_IN_A_FETUS = 2  # chromosomes: a double trisomy, or an unbalanced translocation
NOTHING = "no finding"
KARYOTYPES = {(1, 0): "45,X", (3, 0): "47,XXX", (2, 1): "47,XXY", (1, 2): "47,XYY"}
# By the chromosome, the direction of its change, and whether the fetus has a Y.
FETAL_KARYOTYPES = {
    ("X", -1, False): "45,X",
    ("X", 1, False): "47,XXX",
    ("X", 1, True): "47,XXY",
    ("Y", 1, True): "47,XYY",
}


class Change(NamedTuple):
    """`place` is a chromosome, an arm, or coordinates."""

    side: int
    place: str
    chromosome: str
    focal: bool = False
    maternal: bool = False
    ratio: float = np.nan

    @classmethod
    def of(cls, stretch: Any) -> Change:
        """From a record of `CopyNumber.stretches`."""
        side, chromosome, focal = stretch["side"], stretch["chromosome"], bool(stretch["focal"])
        place = stretch["region"] or f"chr{chromosome}:{stretch['start']}-{stretch['end']}"
        ratio = stretch["ratio"] if focal else np.nan
        return cls(side, place, chromosome, focal, bool(stretch["maternal"]), ratio)

    def __str__(self) -> str:
        words = f"{'gain' if self.side > 0 else 'loss'} of {self.place}"
        words += f" (×{self.ratio:.2f})" * self.focal
        return words + ", in the mother: too large for a fetus" * self.maternal


def changes_of(calls: CopyNumber) -> dict[Any, list[Change]]:
    """By sample. Neighbouring stretches of one direction are named together."""
    rows = calls.stretches.rename_axis("sample").reset_index()
    alike = rows[["sample", "chromosome", "side", "focal", "maternal", "region"]]
    runs = (alike != alike.shift()).any(axis=1).cumsum()
    rows["end"] = rows["end"].groupby(runs).transform("last")
    found: dict[Any, list[Change]] = {sample: [] for sample in calls.failed.index}
    for row in rows[~runs.duplicated() & (rows["side"] != 0)].to_records():
        change, own = Change.of(row), found[row["sample"]]
        if not any(change[:5] == each[:5] for each in own):
            own.append(change)
    for sample, side in calls.sex["y_side"][calls.sex["y_side"] != 0].items():
        found[sample].append(Change(int(side), "Y", "Y"))
    return found


def findings(calls: CopyNumber, stated: pd.DataFrame) -> pd.DataFrame:
    """A row per sample. `is_called` and `is_named` say what its `finding` starts with."""
    facts = calls.sex.assign(
        tumour_fraction=calls.tumour_fraction,
        is_pregnant=stated["is_pregnant"],
        stated_fraction=stated["fetal_fraction"],
        least_fraction=calls.estimates["smallest_fetal_fraction"],
        unscreened=calls.estimates["unscreened"],
    )
    changes = changes_of(calls)
    table = pd.DataFrame([_row(x, changes[x.Index]) for x in facts.itertuples()], facts.index)
    # An empty list of changes would reassure.
    table.loc[calls.failed, ["finding", "gains_and_losses", "focal_events"]] = NO_CALL
    table.loc[calls.failed, ["is_called", "is_named"]] = False
    return table


def _row(sample: Any, changes: list[Change]) -> dict[str, Any]:
    broad = [change for change in changes if not change.focal]
    listed = [_with_karyotype(change, sample) for change in broad]
    focal = "; ".join(str(change) for change in changes if change.focal)
    row = {"sex": sample.sex, "gains_and_losses": "; ".join(listed), "focal_events": focal}
    if sample.is_pregnant:
        parts, prenatal = _prenatal(sample, broad)
        row |= prenatal
    else:
        has_tumour = sample.tumour_fraction > 0
        parts = [f"tumour fraction {sample.tumour_fraction:.1%}"] if has_tumour else listed
        row |= {"is_called": True, "is_named": bool(parts)}
    finding = "; ".join([*parts, f"focal {focal}"] if focal else parts) or NOTHING
    if not sample.is_pregnant and sample.male_dna > 0:
        finding += f" ({sample.male_dna:.0%} male DNA, as with a boy)"
    return {"finding": finding} | row


def _with_karyotype(change: Change, sample: Any) -> str:
    """Where X and Y are both read, and in whole copies."""
    copies = np.array([sample.x, sample.y])
    is_whole = change.place in ("X", "Y") and (np.abs(copies - copies.round()) < WHOLE_COPY).all()
    karyotype = is_whole and KARYOTYPES.get(tuple(copies.round()))
    return f"{change} ({karyotype})" if karyotype else str(change)


def _prenatal(sample: Any, changes: list[Change]) -> tuple[list[str], dict[str, Any]]:
    """The parts of the finding, and the columns of a pregnancy. A fetal aneuploidy comes first,
    then whatever keeps the rest from being normal, then other changes."""
    named = [(_aneuploidy(change, sample), change) for change in changes]
    aneuploidies = [name for name, _ in named if name]
    others = [_with_karyotype(change, sample) for name, change in named if not name]
    stated, least = sample.stated_fraction, sample.least_fraction
    fraction = np.fmin(stated, sample.male_dna)
    disagrees = max(stated / max(sample.male_dna, 1e-9), sample.male_dna / max(stated, 1e-9))

    no_call = ""
    if sample.sex == "male":
        no_call, aneuploidies = "this plasma is a man's", []
    elif sample.tumour_fraction > 0 and len({x.chromosome for x in changes}) > MOST_IN_A_FETUS:
        no_call, aneuploidies = "many gains and losses, as with a tumour in the mother", []
        others = list(map(str, changes))
    elif sample.unscreened:
        no_call = f"chromosome {sample.unscreened} could not be assessed"
    elif fraction < least:
        stated_as = f"{fraction:.1%}" if fraction else "too low to measure"
        no_call = f"the fetal fraction is {stated_as}, and it takes {least:.1%}"
    parts = [*aneuploidies, *([f"no call: {no_call}"] if no_call else []), *others]
    if np.isnan(fraction) and not (aneuploidies or no_call):
        nothing = "no other finding" if others else NOTHING
        parts.append(f"{nothing}, if the fetal fraction is at least {least:.1%}")
    if stated and disagrees > FRACTIONS_DISAGREE:
        remark = f"the sheet's fetal fraction is {stated:.1%}, but Y shows {sample.male_dna:.1%}"
        parts = [*(parts or [NOTHING]), remark]
    is_called = bool(aneuploidies) or not no_call
    return parts, {
        "is_called": is_called,
        "is_named": is_called and bool(changes),
        "fetal_sex": "" if np.isnan(sample.y) else "male" if sample.male_dna > 0 else "female",
        "fetal_fraction": fraction,
        "smallest_fetal_fraction": least,
    }


def _aneuploidy(change: Change, sample: Any) -> str | None:
    """The fetus's, by its name."""
    if change.maternal:
        return None
    if change.side > 0 and change.place in TRISOMIES:
        return f"trisomy {change.place}"
    key = change.place, change.side, sample.male_dna > 0
    return None if np.isnan(sample.y) else FETAL_KARYOTYPES.get(key)
