"""Adding a domain to a saved model, which no longer has the samples that it was fitted on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ..correction.corrector import Corrector, cohort_of
from ..correction.linking import Twins, offset_from_controls
from ..data.cross_fit import OWN_FOLDS, CrossFit
from ..data.folds import dealt
from ..data.joining import domain_labels, in_use, split_by_domain
from ..data.lens import MIN_ANONYMOUS, centre_of, widely_measured
from ..data.matching import summarised, summarised_controls
from ..data.profiles import TableLike, as_profiles
from ..data.screening import screen_or_refuse
from ..data.space import Arrays
from ..data.study import Correct, Study, new_samples, unchanged
from ..errors import InputError, counted, listing
from ..methods import nmf
from ..numerics.influence import headcount
from ..numerics.robust import at_least_typical
from ..scoring.copy_number.panel import Panel
from ..scoring.copy_number.panel_fit import fit_panels, widened
from ..scoring.libraries import least_reads
from ..scoring.ruler import extended_limits
from .calibration import Calibration
from .model_file import Description
from .verdict import unchecked

# A pair has two libraries' noise and a control has one, but a pair needs no comparable people.
CONTROLS_PER_PAIR = 2

Tables = TableLike | Mapping[str, TableLike]


def with_domain(
    corrector: Corrector,
    description: Description,
    calibration: Calibration,
    tables: Tables,
    domain: str,
    samples: pd.DataFrame | None,
) -> tuple[Corrector, Description, Calibration]:
    """The parts of a model that also knows `domain`."""
    inputs, samples = in_use(_by_domain(tables, domain, samples, list(corrector.centres)), samples)
    whole = new_samples(corrector.lens.preparation, inputs, samples, domain, description.control)
    screening = screen_or_refuse(whole, [domain])
    least = least_reads(screening.study, domain, summarised(screening.study, domain))
    calibration = replace(calibration, least_reads=calibration.least_reads | {domain: least})
    batch = _Batch(screening.study, corrector, calibration, description.reference)
    if batch.is_from_pairs:
        corrector, note = batch.through_pairs()
    elif corrector.method.has_signatures:
        corrector, note, is_verified = batch.through_filter()
        if not is_verified:
            description = replace(description, unverified=(*description.unverified, domain))
    else:
        corrector, note = batch.through_controls()
    if domain not in description.unverified:
        calibration = batch.calibrated(corrector)
        if not (batch.is_from_pairs or (whole.has_conditions and whole.is_control(domain).any())):
            description = replace(description, assumed=(*description.assumed, domain))
        elif (score := calibration.cancer_score) and whole.has_conditions and batch.has_controls:
            score = score.with_domain(screening.study, corrector, domain)
            calibration = replace(calibration, cancer_score=score)
    if screening.set_aside:  # a model holds no id
        note += f" It did not learn from {counted(len(screening.set_aside), 'odd sample')}."
    reason = f"It joined the saved model, and was not checked on unseen samples. {note}"
    verdict = unchecked(reason, domain not in description.unverified)
    description = replace(description, by_domain=description.by_domain | {domain: verdict})
    fitted = replace(corrector.fitted, notes=(*corrector.fitted.notes, f"'{domain}': {note}"))
    return replace(corrector, fitted=fitted), description, calibration


def _by_domain(
    tables: Tables, domain: str, samples: pd.DataFrame | None, known: list[str]
) -> Mapping[str, TableLike]:
    """One table may hold the twins too, if the sheet gives them to domains of the model."""
    if domain in known:
        raise InputError(f"The model already has the domain '{domain}'. Give this one a new name.")
    if not isinstance(tables, Mapping):
        profiles = as_profiles(tables, "The table")
        labels = domain_labels(profiles, samples)
        has_twins = domain in labels and not labels.isdisjoint(known)
        tables = split_by_domain(profiles, samples) if has_twins else {domain: profiles}
    if domain not in tables or set(tables) - {domain, *known}:
        raise InputError(
            f"The tables are of {listing(tables, 20)}. Give one of '{domain}', and its twins under "
            f"domains of the model: {listing(known, 20)}."
        )
    return tables


class _Batch:
    """The new domain's screened samples, against what the model has saved of its reference."""

    def __init__(
        self, study: Study, corrector: Corrector, calibration: Calibration, reference: str
    ) -> None:
        self.study, self.corrector, self.calibration = study, corrector, calibration
        self.domain, self.reference, self.lens = study.reference, reference, corrector.lens
        self.centre = centre_of(study, self.domain, fallback=corrector.centres[reference])
        self.twins = Twins.of(study, self.domain, study.sources, corrector)
        self.pairs = headcount(self.twins.people)
        rows = summarised_controls(study, self.domain)
        self.controls, self.people = (
            study.tables[self.domain][rows],
            study.people[self.domain][rows],
        )
        self.headcount = headcount(self.people)
        self.has_controls = self.headcount >= MIN_ANONYMOUS

    @property
    def is_from_pairs(self) -> bool:
        is_plain_nmf = self.corrector.method.has_signatures and not self.corrector.method.corrects
        # Without conditions, nothing says that the others are controls.
        controls = self.headcount if self.study.has_conditions else 0
        return not is_plain_nmf and self.pairs >= max(MIN_ANONYMOUS, controls / CONTROLS_PER_PAIR)

    def through_pairs(self) -> tuple[Corrector, str]:
        corrector = self.corrector.linked_by(self.domain, self.centre, self.twins)
        return corrector, f"Its offset is from {counted(self.pairs, 'replicate pair')}."

    def through_controls(self) -> tuple[Corrector, str]:
        target = self.calibration.centre.get(self.reference)
        if target is None or not self.has_controls:
            lacking = "The model's reference" if target is None else f"'{self.domain}'"
            raise InputError(
                f"{lacking} has under {MIN_ANONYMOUS} controls, so the protocol cannot be told "
                f"from the people. Give {MIN_ANONYMOUS} or more controls of '{self.domain}', or "
                "as many replicate pairs with a domain of the model."
            )
        offset = offset_from_controls(
            self.lens.see(self.controls, self.centre),
            self.people,
            self.lens.see(pd.DataFrame([target]), self.corrector.centres[self.reference])[0],
            self.lens.space,
        )
        note = f"Its offset is from {counted(self.headcount, 'control')}."
        if not self.study.has_conditions:
            note += " None were named, so everybody was taken for one."
        return self.corrector.with_offset(self.domain, self.centre, offset), note

    def through_filter(self) -> tuple[Corrector, str, bool]:
        """Signatures stay as they are."""
        corrector, study = self.corrector, self.study
        cohort = cohort_of(study, self.domain, self.lens, self.centre)
        name, shared = corrector.method.name, corrector.fitted.shared
        new = nmf.new_batch(name, shared, cohort, self.lens.space, study.has_conditions)
        return (
            corrector.with_correction(self.domain, self.centre, new.correction),
            new.note,
            new.verified,
        )

    def calibrated(self, corrector: Corrector) -> Calibration:
        """The model's calibration, with this domain's centre, spread, panel and QC limits."""
        calibration, domain = self.calibration, self.domain
        if self.reference in calibration.qc_domains and (self.has_controls or self.is_from_pairs):
            limits = self._qc_limits(corrector)
            domains = [*calibration.qc_domains, domain]
            calibration = replace(calibration, qc_domains=domains, qc_limits=limits)
        if self.has_controls:
            centre, spread, panel = self._of_controls(corrector(self.controls, domain))
        elif self.is_from_pairs and self.reference in calibration.centre:
            centre, spread, panel = self._of_reference(corrector)
        else:
            return calibration
        return replace(
            calibration,
            centre=calibration.centre | {domain: centre},
            spread=calibration.spread | {domain: spread},
            panels=calibration.panels | ({domain: panel} if panel else {}),
        )

    def _of_controls(self, corrected: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, Panel | None]:
        """A few controls tell how much noisier their protocol is, and the reference tells where."""
        known = widely_measured(corrected.to_numpy(), self.people)
        centre, variance = (np.where(known, x, np.nan) for x in (corrected.mean(), corrected.var()))
        if (theirs := self.calibration.spread.get(self.reference)) is not None:
            variance = _moderated(variance, at_least_typical(theirs) ** 2, self.headcount - 1)
        spread = np.sqrt(variance * (1 + 1 / self.headcount))
        if (lender := self.calibration.panels.get(self.reference)) is None:
            return centre, spread, None
        people = {self.domain: self.people}
        as_they_are = CrossFit[Correct](dealt(people, OWN_FOLDS), lambda fold: unchanged)
        panels = fit_panels(as_they_are, {self.domain: corrected}, people, lender.grid, lender)
        return centre, spread, panels.whole[self.domain]

    def _of_reference(self, corrector: Corrector) -> tuple[np.ndarray, np.ndarray, Panel | None]:
        """The reference's, widened as far as the pairs disagree in their z-scores."""
        calibration, reference = self.calibration, self.reference
        own = corrector(pd.DataFrame(self.twins.own), self.domain)
        sides = own, pd.DataFrame(self.twins.corrected)
        spread = calibration.spread[reference]
        spread = spread * _widening(*(side.to_numpy() / at_least_typical(spread) for side in sides))
        if (panel := calibration.panels.get(reference)) is not None:
            mine, theirs = map(panel.grid.values, sides)
            panel = widened(panel, mine, theirs, self.twins.people)
        return calibration.centre[reference], spread, panel

    def _qc_limits(self, corrector: Corrector) -> Arrays:
        limits, space = self.calibration.qc_limits, self.lens.space
        like = self.calibration.qc_domains.index(self.reference)
        if self.has_controls:
            view = self.lens.see(self.controls, self.centre)
            return extended_limits(limits, like, view, self.people, space)
        # As this protocol would have measured the reference's typical profile, and the twins.
        own, twins = self.twins.views(self.lens, self.centre)
        theirs = np.vstack([limits["typical_profile"][like], twins])
        offset = corrector.fitted.corrections[self.domain]["offset"]
        expected = space.kind.project(space.kind.shift(theirs, offset))
        return extended_limits(
            limits, like, own, self.twins.people, space, (expected[0], expected[1:])
        )


def _moderated(variance: np.ndarray, shape: np.ndarray, freedom: int) -> np.ndarray:
    """Variances, drawn toward a multiple of `shape` as far as chance explains how they differ."""
    ratios = (variance / shape)[variance > 0]
    if len(ratios) < 2:
        return variance
    # The median of such variances lies this far under their mean, after Wilson and Hilferty.
    expected = shape * np.median(ratios) / (1 - 2 / (9 * freedom)) ** 3
    # The logarithm of the variance of n Gaussian values has a variance of about 2 / (n - 2).
    chance = min(2 / max(freedom - 1, 1) / max(np.log(ratios).var(), 1e-12), 1)
    # A feature that nobody shows has no spread to speak of.
    return np.where(variance > 0, chance * expected + (1 - chance) * variance, variance)


def _widening(own: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """By column: how much more the new protocol's z-scores scatter than their twins'.

    The variance of a difference, d, is both sides' technical noise. The twins' share of it is
    unknown, so the new variance lies between 1 and 1 + d, and is at least d - 1.
    """
    scatter = pd.DataFrame(own - twins).var()
    # Where the pairs say nothing, they are taken to disagree as elsewhere, or as strangers would.
    known = scatter.fillna(scatter.median()).fillna(2).to_numpy()
    disagreement = _moderated(known, np.ones(len(known)), len(own) - 1)
    variance = np.maximum(1 + disagreement / 2, disagreement - 1)
    return np.sqrt(variance + disagreement / len(own))  # with the offset's own error
