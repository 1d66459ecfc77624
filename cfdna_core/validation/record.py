"""The validation record, and the public `validate`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from threading import Event
from typing import Any

import numpy as np
import pandas as pd

from ..data.profiles import TableLike, as_profiles
from ..errors import InputError
from ..fitting.fit import fit
from ..fitting.study_model import StudyModel
from ..io.container import read_bytes
from ..io.readers.files import InputFile
from ..model.validated import PASS, overall
from ..numerics.intervals import Estimate
from ..progress import Report, steps, watched
from . import agreement, known_truth, old_controls
from .bench import Bench
from .criteria import Limits, Measured, checked_limits, judged
from .dilution import limit_ratio
from .learning import learning_curve
from .plan import Terms, ValidationPlan, checked_particulars, read_plan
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
    known_truth: pd.DataFrame  # each option's results by expected fraction
    terms: Terms

    @property
    def result(self) -> str:
        """`fail` if a criterion fails, `pass` if all judged ones pass, or else `inconclusive`."""
        return overall(self.criteria["result"])

    @property
    def passed(self) -> bool:
        return self.result == PASS


TABLES = ("criteria", "pairs", "figures", "dilution", "learning", "known_truth", "points")


def validate(
    tables: Mapping[str, TableLike],
    reference: str | None = None,
    method: str = "auto",
    *,
    criteria: Limits | pd.DataFrame | None = None,
    plan: ValidationPlan | str | os.PathLike[str] | None = None,
    particulars: Mapping[str, str] | None = None,
    progress: Report | None = None,
    cancel: Event | None = None,
    **options: Any,
) -> Validation:
    """Fit a correction, and judge whether each domain then gives the reference's results.

    Parameters
    ----------
    criteria : dict or DataFrame, optional
        The limits that differ from the plan's or the defaults, by name. None turns one off.
    plan : ValidationPlan or path, optional
        From `make_plan`. The record lists every departure from it.
    particulars : dict, optional
        For the record's first page: those of `make_plan`, `intended_use` and `deviations`.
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
    if plan is not None and not isinstance(plan, ValidationPlan):
        plan = read_plan(InputFile(str(plan), read_bytes(plan)))
    stated = checked_particulars(particulars or {})
    with watched(progress, cancel):
        model = fit(tables, reference, method, **options)
        given = {str(x) for each in tables.values() for x in as_profiles(each, "").table.index}
        used = {str(x) for each in model.study.tables.values() for x in each.index}
        return validation_of(model, Terms(limits, plan, stated, sorted(given - used)))


def validation_of(model: StudyModel, terms: Terms) -> Validation:
    if not model.study.sources:
        raise InputError("A validation compares two protocols. Add the new one as a second domain.")
    model.complete()
    limits = terms.limits(model.kind)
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
    return Validation(model, **tables, terms=terms)


def _tables(model: StudyModel, domain: str, limits: Limits) -> dict[str, pd.DataFrame]:
    bench = Bench(model, domain)
    pairs = bench.pairs(BRIDGED)
    figures = {
        name: dict([*agreement.figures(bench, name), *old_controls.figures(bench, name)])
        | known_truth.figures(bench, name)
        | _limits(bench, name)
        for name in bench.options
    }
    figures[BRIDGED] |= _of_profiles(bench)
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
        "known_truth": pd.concat(
            known_truth.levels(bench, name).assign(option=name) for name in (OLD, BRIDGED)
        ),
        "points": pd.concat(points) if points else pd.DataFrame(columns=["old", "new", "measure"]),
    }


def _limits(bench: Bench, option: str) -> dict[str, Measured]:
    def limit_of(name: str) -> Measured:
        if (dilution := bench.dilutions[name]) is None:
            domain = bench.options[name].domain
            return Measured(
                Estimate(), bench.study.headcount(domain, bench.controls(domain)), "control"
            )
        return Measured(dilution.limit, len(np.unique(dilution.people)), "control")

    own, old = limit_of(option), limit_of(OLD)
    if option == OLD:
        return {"detection_limit": own}
    ratio = Measured(
        limit_ratio(own.estimate, old.estimate), min(own.people, old.people), "control"
    )
    return {"detection_limit": own, "detection_limit_ratio": ratio}


def _of_profiles(bench: Bench) -> dict[str, Measured]:
    """From the folds behind the verdict, joined by whoever was set aside and has a result."""
    model, study, domain = bench.model, bench.study, bench.domain
    trial, evidence = model.trial, model.evidence.get(domain)
    if evidence and trial.screening.set_aside:
        rows = dict(trial.screening.rows)
        for option in (OLD, BRIDGED):
            own = bench.options[option].domain
            scored = study.tables[own].index.get_indexer(bench.scores[option].ids)
            rows[own] = np.append(
                rows[own], np.setdiff1d(scored[bench.with_result(option, scored)], rows[own])
            )
        evidence = trial.evidence_on(model.recipe, study.subset(rows), domain)
    match = trial.matches.get(domain)
    people = trial.study.headcount(domain, match.source) if match else 0
    offset, kept = (evidence.offset_in_sds, evidence.least_kept) if evidence else [Estimate()] * 2
    people = evidence.people if evidence else people
    unit = "pair" if len(study.pairs(domain)[0]) >= max(people, 1) else "control"
    return {
        "remaining_offset": Measured(offset, people, unit),
        "signal_kept": Measured(kept, people, unit),
    }
