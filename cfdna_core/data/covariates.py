"""Keeping age, sex and the like out of what is learned as protocol."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError
from .folds import by_domain
from .sheet import UNKNOWN, sexes, stage_numbers
from .study import Study

MOST_LEVELS = 20  # more labels than this name people or runs, not a trait
# Two domains overlap if this share of either's controls lies within the other's range.
LEAST_OVERLAP = 0.1
LEAST_FREEDOM = 4  # left after the covariates; with less, their slopes would be noise
# What is compared between domains, the difference worth a remark, and how it is written.
MAKE_UP = (
    ("The share of women among controls", 0.2, "{:.0%}"),
    ("The controls' median age", 8, "{:.0f}"),
    ("The share of stage III and IV among cases", 0.2, "{:.0%}"),
)
NUMBER = r"(-?\d+(?:[.,]\d+)?)"


def values_of(study: Study, name: str) -> pd.Series:
    """Of every control, by domain and row: numbers, or labels. NaN is unknown."""
    texts = pd.concat(
        {d: pd.Series(study.column(d, name), dtype=str)[study.is_control(d)] for d in study.tables}
    )
    if name == "sex":
        known = sexes(texts.to_numpy(object))
        texts = texts if (known == "").all() else pd.Series(known, texts.index, str)
    texts = texts.str.casefold().replace(list(UNKNOWN), np.nan)
    # An age may be written "45 y" or ">89".
    digits = texts.str.extract(NUMBER)[0] if name == "age" else texts
    numbers = pd.to_numeric(digits.str.replace(",", "."), errors="coerce")
    if numbers.count() > texts.count() / 2:
        return numbers.where(np.isfinite(numbers))
    if texts.nunique() > MOST_LEVELS:
        raise InputError(
            f"The covariate '{name}' has {texts.nunique():,} different labels; the limit is "
            f"{MOST_LEVELS}. Group them, or leave it out."
        )
    return texts


def apart(study: Study) -> dict[str, tuple[str, ...]]:
    """By domain, the covariates in which its controls and the reference's do not overlap."""
    found: dict[str, tuple[str, ...]] = {}
    for name in study.covariates:
        known = dict(list(values_of(study, name).dropna().groupby(level=0)))
        for domain in known.keys() - {study.reference} if study.reference in known else ():
            sides = known[domain], known[study.reference]
            if max(_share_within(*sides), _share_within(*sides[::-1])) < LEAST_OVERLAP:
                found[domain] = (*found.get(domain, ()), name)
    return found


def make_up(study: Study, names: Sequence[str]) -> pd.DataFrame:
    """Domains × covariates: the controls' range, or their labels."""

    def described(values: pd.Series) -> str:
        if pd.api.types.is_numeric_dtype(values):
            return f"{values.min():g} to {values.max():g}"
        return ", ".join(f"{count} {label}" for label, count in values.value_counts().items())

    columns = {
        n: values_of(study, n).dropna().groupby(level=0, sort=False).agg(described) for n in names
    }
    return pd.DataFrame(columns).rename_axis("domain")


def design(study: Study) -> tuple[list[str], dict[str, np.ndarray]]:
    """The covariates whose effect can be measured within the domains, and their columns: by
    domain, a row per sample, relative to the reference's controls. Only controls' rows count."""
    names, blocks = [], []
    for name in study.covariates:
        values = values_of(study, name)
        if pd.api.types.is_numeric_dtype(values):
            block = values.to_frame()
        else:
            block = pd.get_dummies(values, drop_first=True, dtype=float).where(
                values.notna(), axis=0
            )
        means = block.groupby(level=0).transform("mean")
        varies = (block - means).abs().max() > 0
        is_apart = any(name in each for each in study.apart.values())
        known_in = values.dropna().index.unique(0)
        if varies.any() and not is_apart and study.reference in known_in and len(known_in) > 1:
            block = block.fillna(means).loc[:, varies]
            blocks.append((block - block.loc[study.reference].mean()).fillna(0))
            names.append(name)
    people = sum(max(study.headcount(d, study.is_control(d)) - 1, 0) for d in study.tables)
    if not blocks or people - (stacked := np.hstack(blocks)).shape[1] < LEAST_FREEDOM:
        return [], by_domain(np.empty((study.size, 0)), study.tables)
    columns = np.zeros((study.size, stacked.shape[1]))
    columns[study.pooled(study.is_control)] = stacked
    return names, by_domain(columns, study.tables)


def adjusted(
    study: Study, floor: np.ndarray, fitted: np.ndarray
) -> tuple[Study, dict[str, np.ndarray]]:
    """The study with every control as if she were the reference's average one, and `design`'s
    columns. The effects are measured within domains, where the protocol plays no part."""
    names, columns = design(study)
    if not names:
        return study, columns
    kind, gram, moments = study.preparation.kind, 0.0, 0.0
    controls = {d: rows for d in study.tables if (rows := study.is_control(d)).any()}
    for domain, rows in controls.items():
        centred = columns[domain][rows] - columns[domain][rows].mean(axis=0)
        free = kind.to_free(study.tables[domain].to_numpy()[np.ix_(rows, fitted)], floor)
        mean = pd.DataFrame(free, copy=False).mean().to_numpy()
        gram, moments = gram + centred.T @ centred, moments + centred.T @ np.nan_to_num(free - mean)
    effects = np.zeros((columns[study.reference].shape[1], len(fitted)))
    effects[:, fitted] = np.linalg.pinv(gram) @ moments

    tables = dict(study.tables)
    for domain in controls:
        table = tables[domain]
        values = study.preparation.normalise(
            kind.shift(table.to_numpy(), -columns[domain] @ effects)
        )
        tables[domain] = pd.DataFrame(values, table.index, table.columns, copy=False)
    return replace(study, tables=tables), columns


def _share_within(values: pd.Series, others: pd.Series) -> float:
    if pd.api.types.is_numeric_dtype(values):
        return float(values.between(others.min(), others.max()).mean())
    return float(values.isin(others).mean())


def imbalances(study: Study) -> list[str]:
    """Differences in sex, age or stage, which a correction could mistake for the protocol."""
    reference = _shares(study, study.reference)
    return [
        f"{what} is {form.format(ours)} in '{domain}' and {form.format(theirs)} in "
        f"'{study.reference}'."
        for domain in study.sources
        for (what, limit, form), ours, theirs in zip(MAKE_UP, _shares(study, domain), reference)
        if abs(ours - theirs) >= limit
    ]


def _shares(study: Study, domain: str) -> list[float]:
    is_control = study.is_control(domain)
    sex = pd.Series(sexes(study.column(domain, "sex"))[is_control])
    age = pd.to_numeric(pd.Series(study.column(domain, "age")[is_control]), errors="coerce")
    stage = pd.Series(stage_numbers(study.column(domain, "stage")))
    return [
        (sex[sex != ""] == "female").mean(),
        age.dropna().median(),
        (stage[stage > 0] >= 3).mean(),
    ]
