"""Holding people out: fits that each go with the rows that they never saw."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from threading import Lock
from typing import Generic, TypeVar

import numpy as np

from .. import parallel

Rows = dict[str, np.ndarray]  # a boolean mask per domain
Folds = dict[str, np.ndarray]  # by domain, the number of each row's fold
Fit = TypeVar("Fit", covariant=True)
Found = TypeVar("Found")

UNSEEN = -1  # in place of a fold, for a row that not even the whole fit learned from
OWN_FOLDS = 5  # where nothing else decides: each fit then keeps 80% of the people


class CrossFit(Generic[Fit]):
    """The whole fit, and the same without each fold. Each is made once, when it is first used.

    A fit is whatever is learned from people: a correction, a panel, or an entire model.
    `fit_without` gets a fold's number, or `UNSEEN` for the whole. With `at_once`, it may be called
    from several threads.
    """

    def __init__(
        self, fold_of: Folds, fit_without: Callable[[int], Fit], at_once: bool = True
    ) -> None:
        self.fold_of, self.at_once, self._fit_without = fold_of, at_once, fit_without
        self._fits: dict[int, Fit] = {}
        self._locks: dict[int, Lock] = {}

    @classmethod
    def of(cls, fold_of: Folds, fit: Callable[[Rows], Fit], at_once: bool = True) -> CrossFit[Fit]:
        """From a function of the rows to learn from."""
        return cls(fold_of, lambda fold: fit(outside(fold_of, fold)), at_once)

    def __iter__(self) -> Iterator[tuple[Fit, Rows]]:
        """Each fit, with the rows that it never saw. Every row comes once."""
        return iter(self.map(lambda fit, rows: (fit, rows), "Fitting without each fold"))

    @property
    def folds(self) -> list[int]:
        return np.unique(np.concatenate(list(self.fold_of.values()))).tolist()

    @property
    def whole(self) -> Fit:
        return self.without(UNSEEN)

    def without(self, fold: int) -> Fit:
        with self._locks.setdefault(fold, Lock()):
            if fold not in self._fits:
                self._fits[fold] = self._fit_without(fold)
            return self._fits[fold]

    def map(self, work: Callable[[Fit, Rows], Found], message: str) -> list[Found]:
        """`work` on each fit and the rows that it never saw, on several cores."""

        def in_fold(fold: int) -> Found:
            return work(self.without(fold), {d: own == fold for d, own in self.fold_of.items()})

        return parallel.each(in_fold, self.folds, message, self.at_once)

    def then(self, adapt: Callable[[Fit, int], Found]) -> CrossFit[Found]:
        """Other fits on the same folds, each made from the fold's own and its number."""
        return CrossFit(self.fold_of, lambda fold: adapt(self.without(fold), fold), self.at_once)

    def on(self, fold_of: Folds) -> CrossFit[Fit]:
        """The same fits, for other rows."""
        return CrossFit(fold_of, self.without, self.at_once)

    def among(self, rows: Mapping[str, np.ndarray]) -> CrossFit[Fit]:
        """The same fits, for these of the rows: masks or positions."""
        return self.on({domain: self.fold_of[domain][some] for domain, some in rows.items()})

    def for_people(self, own: Folds, others: Folds, otherwise: int = UNSEEN) -> CrossFit[Fit]:
        """The same fits, for other rows of the same people. Both hold a person's code per row.
        Strangers get the fold `otherwise`."""
        known = {p: fold for d in own for p, fold in zip(own[d], self.fold_of[d])}
        return self.on(
            {d: np.array([known.get(p, otherwise) for p in row], int) for d, row in others.items()}
        )


def outside(fold_of: Folds, fold: int) -> Rows:
    return {domain: own != fold for domain, own in fold_of.items()}
