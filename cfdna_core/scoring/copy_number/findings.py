"""A sample's numbers as a geneticist would say them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .calling import NO_CALL, CopyNumber
from .regions import Z_LIMIT
from .z_scores import Dosage

# Of 63 chromosomes and arms, a healthy sample has one beyond this 4 times in 1,000. The few that
# prenatal screening is for keep the limit of 3.
NAMED_Z = 4.0
TRISOMIES = ("13", "18", "21")
SHOWS_Z = Z_LIMIT + 1.645  # a change this large passes the limit 95% of the time
WHOLE_COPY = 0.2  # this near a whole number of copies, a change is in every cell
MOST_FETAL = 0.5  # copies: a larger change is the mother's own
NOTHING = "no finding"
KARYOTYPES = {(1, 0): "45,X", (3, 0): "47,XXX", (2, 1): "47,XXY", (1, 2): "47,XYY"}


def findings(calls: CopyNumber, dosage: Dosage, fetal_fraction: pd.Series | None) -> pd.DataFrame:
    """A row per sample. `fetal_fraction` holds the pregnancies, with NaN where it is unknown."""
    ids = dosage.z.index
    is_pregnant = ids.isin([] if fetal_fraction is None else fetal_fraction.index)
    balance = _sex_balance(calls, dosage)
    changes = _autosomal_changes(calls, dosage)
    words = [[*own, *_sex_changes(sample)] for own, sample in zip(changes, balance.itertuples())]
    is_known = dosage.sex[["x", "y"]].notna().any(axis=1)
    table = pd.DataFrame(
        {
            "sex": dosage.sex["is_male"].map({True: "male", False: "female"}).where(is_known, ""),
            "gains_and_losses": ["; ".join(each) for each in words],
            "focal_events": _focal_events(calls.focal).reindex(ids, fill_value=""),
            "aneuploidy_score": aneuploidy_score(dosage.z),
        },
        ids,
    )
    finding = _summed_up(calls, table, balance)
    if fetal_fraction is not None and is_pregnant.any():
        prenatal = _prenatal(dosage, balance, changes, fetal_fraction.reindex(ids))[is_pregnant]
        finding = finding.mask(is_pregnant, prenatal.pop("finding"))
        table = table.join(prenatal)
    focal = table["focal_events"]
    finding = finding.mask(
        focal != "", ("focal " + focal).where(finding == NOTHING, finding + "; focal " + focal)
    )
    # An empty list of changes would reassure.
    withheld = ["gains_and_losses", "focal_events"]
    table[withheld] = table[withheld].mask(calls.failed, NO_CALL, axis=0)
    return table.assign(finding=finding.mask(calls.failed, NO_CALL))


def aneuploidy_score(z_scores: pd.DataFrame) -> pd.Series:
    """The autosomal arms' mean squared z: about 1 when healthy, and rising with the square of a
    tumour's fraction, also under the detection limit."""
    return (z_scores.loc[:, z_scores.columns.str.fullmatch(r"\d+[pq]")] ** 2).mean(axis=1)


def autosomal_chromosomes(z_scores: pd.DataFrame) -> pd.DataFrame:
    return z_scores.loc[:, z_scores.columns.str.isdigit()]


def fetal_fractions(dosage: Dosage) -> pd.DataFrame:
    """A boy's share of the DNA by each chromosome; NaN where no male DNA shows in a woman."""
    sex = dosage.sex
    has_boy = ~sex["is_male"] & (_column(dosage.z, "Y") > NAMED_Z)
    return pd.DataFrame({"from_x": 2 - sex["x"], "from_y": sex["y"]}).where(has_boy, axis=0)


def _column(table: pd.DataFrame, region: str) -> pd.Series:
    return table.reindex(columns=[region])[region]


def _autosomal_changes(calls: CopyNumber, dosage: Dosage) -> list[list[str]]:
    """In a tumour the segments say which arms changed. Otherwise the z-scores do."""
    arms = [name for name in dosage.at("arm") if name[0].isdigit()]
    parents = [arm[:-1] for arm in arms]
    z, whole_z = dosage.z[arms].to_numpy(), dosage.z[parents].to_numpy()
    gap = np.abs(dosage.change[arms].to_numpy() - dosage.change[parents].to_numpy())
    agrees = pd.DataFrame(~(gap > Z_LIMIT * dosage.unit[arms].to_numpy()).T, parents)
    is_whole = (np.abs(whole_z) > NAMED_Z) & agrees.groupby(level=0).transform("all").T.to_numpy()
    direction = np.where(is_whole, np.sign(whole_z), np.where(np.abs(z) > NAMED_Z, np.sign(z), 0))
    has_tumour = (calls.tumour_fraction > calls.detection_limit).to_numpy()
    if has_tumour.any():
        states = np.sign(calls.states[has_tumour] - 2).T.groupby(calls.arms).mean().T
        direction[has_tumour] = states[arms].round()

    changes: list[list[str]] = [[] for _ in direction]
    for row in np.flatnonzero(direction.any(axis=1)):
        by_chromosome: dict[str, dict[str, float]] = {}
        for arm, parent, sign in zip(arms, parents, direction[row]):
            by_chromosome.setdefault(parent, {})[arm] = sign
        for parent, signs in by_chromosome.items():
            named = {parent: next(iter(signs.values()))} if len(set(signs.values())) == 1 else signs
            changes[row] += [_change(name, sign) for name, sign in named.items() if sign]
    return changes


def _change(region: str, sign: float) -> str:
    return f"{'gain' if sign > 0 else 'loss'} of {region}"


def _sex_balance(calls: CopyNumber, dosage: Dosage) -> pd.DataFrame:
    """X's and Y's changes in copies, or 0 where they are not clear. In a woman, X is measured
    against what her share of male DNA leaves of it."""
    sex, x_unit = dosage.sex, _column(dosage.unit, "X")
    male_dna = fetal_fractions(dosage)["from_y"]
    x_change = _column(dosage.change, "X") + male_dna.fillna(0)
    x_unit = np.hypot(x_unit, sex["y_error"].where(male_dna.notna(), 0))
    y_change = _column(dosage.change, "Y").where(sex["is_male"])
    # A tumour shifts what passes for two copies, so it takes half of one of its own copies.
    least = calls.tumour_fraction.where(~calls.below_detection, 0) / 2
    return sex.assign(
        male_dna=male_dna,
        x_change=x_change,
        x_z=(x_change / x_unit).where(x_change.abs() > least, 0),
        y_z=(y_change / _column(dosage.unit, "Y")).where(y_change.abs() > least, 0),
    )


def _sex_changes(sample: Any) -> list[str]:
    words = [
        _change(name, z) for name, z in (("X", sample.x_z), ("Y", sample.y_z)) if abs(z) > NAMED_Z
    ]
    copies = np.nan_to_num([sample.x, sample.y])
    karyotype = KARYOTYPES.get(tuple(copies.round().astype(int)))
    if words and karyotype and np.abs(copies - copies.round()).max() < WHOLE_COPY:
        words[-1] += f" ({karyotype})"
    return words


def _focal_events(events: pd.DataFrame) -> pd.Series:
    words = [
        f"{each.call} of chr{each.chromosome}:{each.start}-{each.end} (×{each.ratio:.2f})"
        for each in events.itertuples()
    ]
    return pd.Series(words, events.index, dtype=str).groupby(level=0).agg("; ".join)


def _summed_up(calls: CopyNumber, table: pd.DataFrame, balance: pd.DataFrame) -> pd.Series:
    lines = []
    for fraction, changes, male_dna in zip(
        calls.tumour_fraction, table["gains_and_losses"], balance["male_dna"]
    ):
        has_tumour = fraction > calls.detection_limit
        line = f"tumour fraction {fraction:.1%}" if has_tumour else changes or NOTHING
        lines.append(
            line if np.isnan(male_dna) else f"{line} ({male_dna:.0%} male DNA, as with a boy)"
        )
    return pd.Series(lines, table.index)


def _prenatal(
    dosage: Dosage, balance: pd.DataFrame, changes: list[list[str]], stated: pd.Series
) -> pd.DataFrame:
    screened = dosage.z.columns.intersection(TRISOMIES)
    smallest = SHOWS_Z * dosage.unit[screened].max(axis=1)  # a trisomy adds its fraction in copies
    rows = []
    for sample, others, z, given, least, x_unit in zip(
        balance.itertuples(),
        changes,
        dosage.z[screened].to_numpy(),
        stated,
        smallest,
        _column(dosage.unit, "X"),
    ):
        trisomies = list(screened[z > Z_LIMIT])
        words = [f"trisomy {name}" for name in trisomies]
        words += [each for each in others if each not in [_change(name, 1) for name in trisomies]]
        aneuploidy, measured = _fetal_sex_chromosomes(sample, x_unit)
        fraction = measured if np.isnan(given) else given
        if not (words := [*words, *aneuploidy]):
            if np.isnan(fraction):
                words = [f"{NOTHING}, if the fetal fraction is at least {least:.1%}"]
            elif not fraction >= least:
                words = [f"no call: the fetal fraction is {fraction:.1%}, and it takes {least:.1%}"]
        fetal_sex = "" if np.isnan(sample.y) else "female" if np.isnan(sample.male_dna) else "male"
        rows.append(("; ".join(words) or NOTHING, fetal_sex, fraction, least))
    columns = ["finding", "fetal_sex", "fetal_fraction", "smallest_fetal_fraction"]
    return pd.DataFrame(rows, balance.index, columns)


def _fetal_sex_chromosomes(sample: Any, x_unit: float) -> tuple[list[str], float]:
    """Any aneuploidy of X and Y, and the fetal fraction if they show it."""
    from_x, from_y = 2 - sample.x, sample.male_dna
    if sample.is_male:
        return ["no call: this plasma is a man's"], np.nan
    if abs(sample.x_change) > MOST_FETAL:
        return [f"{each}, in the mother" for each in _sex_changes(sample)], from_y
    if np.isnan(sample.y):  # without Y, a boy and 45,X look alike
        return (["47,XXX"] if sample.x_z > Z_LIMIT else []), np.nan
    if not abs(sample.x_z) > Z_LIMIT:
        trust = sample.y_error**2 / (sample.y_error**2 + x_unit**2)
        return [], from_y if np.isnan(from_x) else trust * from_x + (1 - trust) * from_y
    if np.isnan(from_y):
        return ["47,XXX" if sample.x_z > 0 else "45,X"], abs(from_x)
    if sample.x_z < 0:
        return ["loss of X, in a boy or his mother"], from_y
    # XXY takes nothing from X, and XYY half of what it adds to Y.
    return (["47,XXY"], from_y) if from_x < from_y / 4 else (["47,XYY"], from_x)
