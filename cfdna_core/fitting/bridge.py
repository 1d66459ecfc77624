"""The correction as a step of a scikit-learn pipeline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from ..data.cross_fit import Rows
from ..errors import InputError
from ..model.calibration import Calibration
from ..model.model import Model
from ..options import CONTROL
from .fit import fit


class Bridge(TransformerMixin, BaseEstimator):
    """Corrects profiles inside a pipeline, so that each fold learns its own correction.

    A table that was corrected beforehand holds its controls' labels, and cross-validating on it
    finds a signal where there is none.

    Parameters
    ----------
    reference : optional
        The domain to correct toward. By default the first in sorted order.
    control : default 0
        The value of `y`, or a list of them, that marks controls. Without `y`, everybody is one.
    method, kind, confounded, seed
        As for `fit`.
    domain : str, default "domain"
        The column of `X` that holds each sample's domain.
    labels : list of str
        Further columns of `X` that belong in the sample sheet, such as `donor` or `specimen`.
    settings : dict, optional
        The method's settings, and any other keywords of `fit`. A grid sets one as `settings__NAME`.

    Attributes
    ----------
    model_ : Model
        The correction alone: it has no verdict, and scores no sample.

    Examples
    --------
    >>> simulated = cfdna_core.simulate("positive")
    >>> X = pd.concat(table.assign(domain=name) for name, table in simulated.tables.items())
    >>> y = simulated.samples.loc[X.index, "condition"] != "control"
    >>> "domain" in cfdna_core.Bridge(reference="old").fit_transform(X, y)
    False
    """

    def __init__(
        self,
        reference: Any = None,
        control: Any = 0,
        method: str = "auto",
        domain: str = "domain",
        *,
        labels: Sequence[str] = (),
        kind: str | None = None,
        confounded: str = "stop",
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.reference, self.control, self.method, self.domain = reference, control, method, domain
        self.labels, self.kind, self.confounded, self.seed = labels, kind, confounded, seed
        self.settings = settings

    def fit(self, X: pd.DataFrame, y: Any = None) -> Bridge:
        """Learn the correction from the rows of `X` whose `y` marks a control."""
        table, domains = self._parts(X, reset=True)
        sheet = X[self._labels].reset_index(drop=True)
        if y is not None:
            check_consistent_length(X, y)
            labels = pd.Series(np.ravel(y))
            is_control = labels.isin(np.atleast_1d(self.control).tolist())
            if not is_control.any():
                raise InputError(
                    f"No value of y is {self.control!r}. Set control= to the controls'."
                )
            # A case's own label stays, since some methods match cases by their condition.
            sheet["condition"] = (
                ("case: " + labels.astype(str)).fillna("").mask(is_control, CONTROL)
            )
        fitted = fit(
            {domain: table[rows] for domain, rows in domains.items()},
            None if self.reference is None else str(self.reference),
            self.method,
            samples=sheet if len(sheet.columns) else None,
            kind=self.kind,
            confounded=self.confounded,
            seed=self.seed,
            **(self.settings or {}),
        )
        self.model_ = Model(fitted.corrector, fitted.description, Calibration())
        self._names = fitted.prepare(table.head(1)).columns
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """The corrected profiles, without the domain, the labels and the dropped features."""
        check_is_fitted(self)
        table, domains = self._parts(X, reset=False)
        parts = [self.model_.apply(table[rows], domain) for domain, rows in domains.items()]
        return pd.concat(parts).sort_index().set_axis(X.index)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The columns that `transform` gives."""
        check_is_fitted(self)
        return self._names.to_numpy(object)

    def set_params(self, **params: Any) -> Bridge:
        """As for any estimator; `settings__NAME` is one entry of the settings."""
        nested = [name for name in params if name.startswith("settings__")]
        entries = {name.removeprefix("settings__"): params.pop(name) for name in nested}
        super().set_params(**params)
        if entries:
            self.settings = {**(self.settings or {}), **entries}
        return self

    @property
    def _labels(self) -> list[str]:
        return [self.labels] if isinstance(self.labels, str) else list(self.labels)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _parts(self, X: pd.DataFrame, reset: bool) -> tuple[pd.DataFrame, Rows]:
        """The profiles by position, since a resample repeats ids; and each domain's rows."""
        if not isinstance(X, pd.DataFrame) or self.domain not in X or X[self.domain].isna().any():
            raise InputError(f"X must be a DataFrame that gives every sample's '{self.domain}'.")
        validate_data(self, X.rename(columns=str), reset=reset, skip_check_array=True)
        domains = X[self.domain].astype(str).to_numpy()
        table = (
            X.drop(columns=[self.domain, *self._labels]).rename(columns=str).reset_index(drop=True)
        )
        return table, {domain: domains == domain for domain in sorted(set(domains))}
