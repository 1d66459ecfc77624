"""A check that a method keeps the promises in docs/choosing.md, by the public API alone."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd

from .data.kinds import KINDS
from .fitting.fit import fit
from .methods import METHODS
from .methods.base import Method
from .model.model import Model
from .parameters import Settings
from .simulation import Site, simulate

# The awkward features and cells that are put into the simulated tables, by position.
CONSTANT, ONLY_IN_NEW, GAP, ZERO = 3, 5, (2, 7), (4, 9)


def check_method(
    method: Method | str, kinds: Iterable[str] | None = None, settings: Settings | None = None
) -> dict[str, Model]:
    """Check on simulated data that a method keeps what every method promises.

    Parameters
    ----------
    method : Method or str
        A method, registered or not, or the name of one. It stands in `METHODS` while it is checked.
    kinds : iterable of str, optional
        The kinds of profile to check. By default, all that the method accepts.
    settings : dict, optional
        The method's settings. By default, its defaults.

    Returns
    -------
    dict of str to Model
        The model that was checked for each kind, for further checks of your own. It corrects the
        domain "new" toward "old".

    Raises
    ------
    AssertionError
        If a promise is broken. The message names the method, the kind and the promise.

    Examples
    --------
    >>> import cfdna_core
    >>> cfdna_core.check_method("combat", kinds=["lengths"])
    {'lengths': <Model: combat for lengths, toward 'old'>}
    """
    if isinstance(method, str):
        accepted = METHODS[method].kinds if method in METHODS else KINDS
        return {kind: _checked(method, kind, settings or {}) for kind in kinds or accepted}
    displaced = METHODS.get(method.name)
    METHODS[method.name] = method
    try:
        return check_method(method.name, kinds, settings)
    finally:
        if displaced is None:
            del METHODS[method.name]
        else:
            METHODS[method.name] = displaced


def _checked(method: str, kind: str, settings: Settings) -> Model:
    def require(is_kept: object, promise: str) -> None:
        if not is_kept:  # `python -O` would skip an assert statement
            raise AssertionError(f"On '{kind}', '{method}' breaks the promise that {promise}.")

    sites = {"old": Site(20, 4, bias=0), "new": Site(20, 4)}
    study = simulate(kind, sites, bin_size=20_000_000)
    old, new = study.tables.values()
    constant = 0 if KINDS[kind].level else 0.25  # only 0 is still constant once rows are scaled
    old.iloc[:, CONSTANT] = new.iloc[:, CONSTANT] = constant
    new.iloc[GAP], new.iloc[ZERO] = np.nan, 0
    dropped = new.columns[ONLY_IN_NEW]
    old = old.drop(columns=dropped)

    def fitted(old: pd.DataFrame, new: pd.DataFrame) -> Model:
        tables = {"old": old, "new": new}
        return fit(tables, "old", method, kind=kind, samples=study.samples, **settings)

    model = fitted(old, new)
    correct = partial(model.apply, domain="new")
    corrected, given = correct(new), new.drop(columns=dropped)

    require(list(model.dropped) == [dropped], "dropped features are listed")
    require(_has_labels(corrected, given), "the output has the input's ids, spelling and order")
    require(
        np.isfinite(corrected).equals(given.notna()) and corrected.isna().equals(given.isna()),
        "missing cells stay missing, and the others finite",
    )
    require((corrected.iloc[:, CONSTANT] == constant).all(), "constant features stay constant")
    if KINDS[kind].link == "log":
        require((corrected > 0).equals(given > 0), "a zero stays zero, and a positive positive")

    for row in (0, GAP[0], -1):
        alone = correct(new.iloc[[row]])
        require(_is_close(alone, corrected.iloc[[row]]), "a sample depends on no other row")
    shuffled = new.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=1)
    expected = corrected.loc[shuffled.index, shuffled.columns.drop(dropped)]
    require(_is_close(correct(shuffled), expected), "a sample depends on no order")
    strangers = new.set_axis(new.index[::-1]).assign(condition="cancer")
    require(
        correct(strangers).set_axis(new.index).equals(corrected),
        "a sample depends on neither its id nor its condition",
    )

    if model.method != "robust_pca":  # which denoises them
        require(
            _is_close(model.apply(old, "old"), model.prepare(old)),
            "reference samples are only prepared",
        )

    again = fitted(old.iloc[:, ::-1], new.iloc[:, ::-1])
    require(_is_close(again.apply(new, "new"), corrected), "the same seed gives the same result")
    saved = Model.from_bytes(model.to_bytes(), method)
    require(saved.apply(new, "new").equals(corrected), "a saved model gives the same result")

    if not METHODS[model.method].learns_from_cases(model.settings):
        controls = old[study.samples.loc[old.index, "condition"] == "control"]
        without_cases = fitted(controls, new).apply(new, "new")
        require(
            _is_close(without_cases, corrected, rtol=1e-3, atol=1e-6),
            "it learns from controls and pairs only",
        )
    return model


def _has_labels(found: pd.DataFrame, expected: pd.DataFrame) -> bool:
    return found.index.equals(expected.index) and found.columns.equals(expected.columns)


def _is_close(
    found: pd.DataFrame, expected: pd.DataFrame, rtol: float = 1e-6, atol: float = 1e-12
) -> bool:
    return _has_labels(found, expected) and np.allclose(found, expected, rtol, atol, equal_nan=True)
