"""The validation record, and the public `validate`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np
import pandas as pd

from ..data.profiles import TableLike
from ..errors import InputError
from ..fitting.fit import fit
from ..fitting.study_model import FittedModel
from ..numerics.intervals import Estimate
from ..progress import SILENT, Progress, Report
from . import agreement
from .bench import Bench
from .criteria import PASS, Limits, Measured, checked_limits, default_limits, judged, overall
from .dilution import limit_ratio
from .learning import learning_curve
from .options import BRIDGED, OLD

MOST_POINTS = 2000  # of a measure, for its plots; the figures use all


@dataclass(frozen=True, eq=False)
class Validation:
    """Every table has a `domain` column, which names the new protocol."""

    model: FittedModel  # it carries the criteria's results when it is saved
    criteria: pd.DataFrame
    pairs: pd.DataFrame
    figures: pd.DataFrame  # each figure of each option, with its 95% interval
    dilution: pd.DataFrame
    learning: pd.DataFrame
    points: pd.DataFrame  # the pairs' values behind the plots of agreement

    @property
    def result(self) -> str:
        """`fail` if a criterion fails, `pass` if all pass, and otherwise `inconclusive`."""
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

    `criteria` holds the limits that differ from the defaults, by name; None turns one off. The
    other arguments are those of `fit`.
    """
    limits, whole = checked_limits({} if criteria is None else criteria), Progress(progress, cancel)
    model = fit(tables, reference, method, progress=whole.part(0, 0.2), cancel=cancel, **options)
    return validation_of(model, limits, whole.part(0.2, 1))


def validation_of(model: FittedModel, limits: Limits, progress: Progress) -> Validation:
    if not model.study.sources:
        raise InputError("A validation compares two protocols. Add the new one as a second domain.")
    model.calibration(progress.part(0, 0.1))
    limits = default_limits(model.kind) | dict(limits)
    by_domain = {
        domain: _tables(model, domain, limits, part)
        for domain, part in progress.part(0.1, 1).each(model.study.sources, "Validating")
    }
    tables = {
        name: pd.concat(
            [each[name].assign(domain=domain) for domain, each in by_domain.items()],
            ignore_index=True,
        )
        for name in TABLES
    }
    model.record_criteria(tables["criteria"])
    return Validation(model, **tables)


def _tables(
    model: FittedModel, domain: str, limits: Limits, progress: Progress
) -> dict[str, pd.DataFrame]:
    bench = Bench.run(model, domain, progress.part(0, 0.7))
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
    curves = [
        x.dilution.curve().assign(option=name) for name, x in bench.scored.items() if x.dilution
    ]
    dilution = pd.concat(curves) if curves else pd.DataFrame(columns=["option"])
    if signal := bench.signal:
        dilution = dilution.assign(of=signal.name, amount=signal.amount, score=signal.score_name)
    points = [
        values.iloc[:: len(values) // MOST_POINTS + 1]
        .drop(columns="person")
        .assign(measure=measure)
        for measure, values in agreement.paired_values(bench, BRIDGED).items()
    ]
    return {
        "criteria": judged(figures[BRIDGED], limits),
        "pairs": agreement.pair_table(bench),
        "figures": pd.DataFrame(
            rows, columns=["option", "figure", "value", "low", "high", "count"]
        ),
        "dilution": dilution,
        "learning": learning_curve(bench, progress.part(0.75, 1)),
        "points": pd.concat(points) if points else pd.DataFrame(columns=["old", "new", "measure"]),
    }


def _limits(bench: Bench, option: str) -> dict[str, Measured]:
    def limit_of(name: str) -> Measured:
        if (dilution := bench.scored[name].dilution) is None:
            return Measured(Estimate(), 0, "control")
        return Measured(dilution.limit, len(np.unique(dilution.people)), "control")

    own, old = limit_of(option), limit_of(OLD)
    if option == OLD:
        return {"detection_limit": own}
    ratio = Measured(
        limit_ratio(own.estimate, old.estimate), min(own.people, old.people), "control"
    )
    return {"detection_limit": own, "detection_limit_ratio": ratio}


def _of_profiles(model: FittedModel, domain: str) -> dict[str, Measured]:
    """From the folds behind the verdict."""
    if domain in model.corrector.fitted.corrections:
        evidence = model.fits.tried(model.recipe, [domain], SILENT, thorough=False).get(domain)
    else:
        evidence = model.fits.trial.uncorrected.get(domain)
    if evidence is None:
        return dict.fromkeys(
            ("remaining_offset", "signal_kept"), Measured(Estimate(), 0, "control")
        )
    unit = "pair" if evidence.pairs >= evidence.people else "control"
    return {
        "remaining_offset": Measured(evidence.offset_in_sds, evidence.people, unit),
        "signal_kept": Measured(evidence.least_kept, evidence.people, unit),
    }
