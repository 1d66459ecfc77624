"""The validation record, and the public `validate`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from threading import Event
from typing import Any

import numpy as np
import pandas as pd

from ..data.profiles import TableLike
from ..errors import InputError
from ..fitting.fit import fit
from ..fitting.study_model import StudyModel
from ..model.validated import PASS, overall
from ..numerics.intervals import Estimate
from ..progress import Report, steps, watched
from . import agreement
from .bench import Bench
from .criteria import Limits, Measured, checked_limits, default_limits, judged
from .dilution import limit_ratio
from .learning import learning_curve
from .ways import BRIDGED, OLD

MOST_POINTS = 2000  # of a measure, for its plots; the figures use all


@dataclass(frozen=True, eq=False)
class Validation:
    """Every table has a `domain` column, which names the new protocol."""

    model: StudyModel  # it carries the criteria's results when it is saved
    criteria: pd.DataFrame
    pairs: pd.DataFrame
    figures: pd.DataFrame  # each figure of each option, with its 95% interval
    dilution: pd.DataFrame
    learning: pd.DataFrame
    points: pd.DataFrame  # the pairs' values behind the plots of agreement

    @property
    def result(self) -> str:
        """`fail` if a criterion fails, `pass` if all judged ones pass, or else `inconclusive`."""
        return overall(self.criteria["result"])

    @property
    def passed(self) -> bool:
        return self.result == PASS


TABLES = ("criteria", "pairs", "figures", "dilution", "learning", "points")


def validate(
    tables: Mapping[str, TableLike],
    reference: str | None = None,
    method: str = "auto",
    *,
    criteria: Limits | pd.DataFrame | None = None,
    progress: Report | None = None,
    cancel: Event | None = None,
    **options: Any,
) -> Validation:
    """Fit a correction, and judge whether each domain then gives the reference's results.

    Parameters
    ----------
    criteria : dict or DataFrame, optional
        The limits that differ from the defaults, by name. None turns a criterion off.
    tables, reference, method, progress, cancel, **options
        As for `fit`.

    Returns
    -------
    Validation
        With `result`, `passed`, the `model`, and the tables of the record.

    Examples
    --------
    >>> simulated = cfdna_core.simulate("positive", population=cfdna_core.Population(replicates=20))
    >>> validation = cfdna_core.validate(simulated.tables, samples=simulated.samples)
    >>> len(validation.pairs)
    20
    """
    limits = checked_limits({} if criteria is None else criteria)
    with watched(progress, cancel):
        return validation_of(fit(tables, reference, method, **options), limits)


def validation_of(model: StudyModel, limits: Limits) -> Validation:
    if not model.study.sources:
        raise InputError("A validation compares two protocols. Add the new one as a second domain.")
    model.complete()
    limits = default_limits(model.kind) | dict(limits)
    by_domain = {
        domain: _tables(model, domain, limits)
        for domain in steps(model.study.sources, "Validating")
    }
    tables = {
        name: pd.concat(
            [each[name].assign(domain=domain) for domain, each in by_domain.items()],
            ignore_index=True,
        )
        for name in TABLES
    }
    # Weeks that it scored before it was validated stay its own.
    earlier = model.description.extends or (model.checksum,)
    model.description = replace(model.description, criteria=tables["criteria"], extends=earlier)
    return Validation(model, **tables)


def _tables(model: StudyModel, domain: str, limits: Limits) -> dict[str, pd.DataFrame]:
    bench = Bench(model, domain)
    pairs = bench.pairs(BRIDGED)
    figures = {
        name: dict(agreement.figures(bench, name)) | _limits(bench, name) for name in bench.options
    }
    figures[BRIDGED] |= _of_profiles(model, domain)
    figures[BRIDGED].setdefault("z_agreement", Measured(Estimate(), 0, "pair"))
    rows = [
        (option, name, *each.estimate, each.people)
        for option, own in figures.items()
        for name, each in own.items()
    ]
    curves = [each.curve().assign(option=name) for name, each in bench.dilutions.items() if each]
    dilution = pd.concat(curves) if curves else pd.DataFrame(columns=["option"])
    if series := bench.series:
        words = {"of": series.signal.name, "amount": series.amount, "score": series.score_name}
        dilution = dilution.assign(**words)
    points = [
        values.iloc[:: len(values) // MOST_POINTS + 1]
        .drop(columns="person")
        .assign(measure=measure)
        for measure, values in agreement.paired_values(bench, BRIDGED, pairs).items()
    ]
    return {
        "criteria": judged(figures[BRIDGED], limits),
        "pairs": agreement.pair_table(bench, pairs),
        "figures": pd.DataFrame(
            rows, columns=["option", "figure", "value", "low", "high", "count"]
        ),
        "dilution": dilution,
        "learning": learning_curve(bench),
        "points": pd.concat(points) if points else pd.DataFrame(columns=["old", "new", "measure"]),
    }


def _limits(bench: Bench, option: str) -> dict[str, Measured]:
    def limit_of(name: str) -> Measured:
        if (dilution := bench.dilutions[name]) is None:
            return Measured(Estimate(), 0, "control")
        return Measured(dilution.limit, len(np.unique(dilution.people)), "control")

    own, old = limit_of(option), limit_of(OLD)
    if option == OLD:
        return {"detection_limit": own}
    ratio = Measured(
        limit_ratio(own.estimate, old.estimate), min(own.people, old.people), "control"
    )
    return {"detection_limit": own, "detection_limit_ratio": ratio}


def _of_profiles(model: StudyModel, domain: str) -> dict[str, Measured]:
    """From the folds behind the verdict."""
    if (evidence := model.evidence.get(domain)) is None:
        return dict.fromkeys(
            ("remaining_offset", "signal_kept"), Measured(Estimate(), 0, "control")
        )
    unit = "pair" if evidence.pairs >= evidence.people else "control"
    return {
        "remaining_offset": Measured(evidence.offset_in_sds, evidence.people, unit),
        "signal_kept": Measured(evidence.least_kept, evidence.people, unit),
    }
